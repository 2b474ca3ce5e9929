"""Counting the things in a scan's bouts."""

import logging
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from whenwhere.core.results import Answer, Moment, Region
from whenwhere.core.sample import Sample
from whenwhere.pipeline.scanning import Scan
from whenwhere.pipeline.tubes import TubeFinder

log = logging.getLogger(__name__)


def with_instances(scan: Scan, finder: TubeFinder, region: Region | None) -> Scan:
    """The scan with a tube for each instance of each sentence's subject that enters the region during its bouts."""
    answers = []
    for sentence in scan.sentences:
        tubes = []
        for video, bouts in groupby((bout for bout in scan.bouts if bout.query == sentence), lambda bout: bout.video):
            if Path(video).exists():
                moments = [Moment(video, bout.start, bout.end, bout.score) for bout in bouts]
                tubes += finder.instances(moments, Sample(video, sentence, Path(video), region=region))
            else:
                log.warning("%s is offline, so the instances of %r in it are not counted.", video, sentence)
        answers.append(Answer(sentence, bool(tubes), tuple(tubes)))
    return replace(scan, instances=answers)

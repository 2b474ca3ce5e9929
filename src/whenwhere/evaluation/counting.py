"""A scan of labelled videos, scored against their labels."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from whenwhere.core.errors import InputError
from whenwhere.core.sample import Sample
from whenwhere.core.spans import Span
from whenwhere.metrics.counting import counting_scores
from whenwhere.pipeline.answers import Finder
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.scanning import MAX_SENTENCES, scan_files
from whenwhere.pipeline.tubes import TubeFinder


def score_counting(finder: Finder, samples: Sequence[Sample]) -> dict[str, float]:
    """Every video is scanned for every sentence, so the labels must hold all the occurrences."""
    moments = finder.moments if isinstance(finder, TubeFinder) else finder
    paths, sentences = sorted({row.path for row in samples}), sorted({row.query for row in samples})
    if not isinstance(moments, MomentFinder) or len(sentences) > MAX_SENTENCES:
        raise InputError(
            f"--count needs a model of the default preset, and at most {MAX_SENTENCES} different sentences."
        )
    true, found = defaultdict[tuple[str, str], set[Span]](set), defaultdict[tuple[str, str], set[Span]](set)
    for row in samples:
        true[str(row.path), row.query].update(() if row.absent else row.windows)
    for bout in scan_files(paths, None, moments, sentences, []).bouts:
        found[bout.video, bout.query].add((bout.start, bout.end))
    cases = list(product(map(str, paths), sentences))
    return counting_scores([sorted(true[case]) for case in cases], [sorted(found[case]) for case in cases])

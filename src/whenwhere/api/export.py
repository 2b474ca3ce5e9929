"""Taking results away."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from whenwhere.api.arguments import new_file, optional_path, path
from whenwhere.api.inputs import RowsLike, rows_path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, staged_together
from whenwhere.core.paths import is_features
from whenwhere.core.results import Answer

log = logging.getLogger(__name__)

FORMATS = (".mp4", ".jpg", ".png", ".csv", ".vtt", ".txt", ".otio", ".edl", ".xml")
_OF_ONE_VIDEO = (".vtt", ".txt")
_MAX_PAD_SECONDS = 3600
"""More is surely a mistake of units."""
_STEM_LETTERS = 100
"""How much of a video's name goes into an export's, to stay within the 255 that file systems allow."""


class Export:
    """A checked destination: a file, whose extension is its format, or with no extension a folder of clips.

    It replaces none of the `inputs`, nor any video that the answers name.
    """

    def __init__(self, out: StrPath, pad: float, follow: bool, overwrite: bool, *inputs: Path) -> None:
        self.out, self.pad, self.follow, self.overwrite, self.inputs = path(out), pad, follow, overwrite, inputs
        self.format = "" if self.out.is_dir() else self.out.suffix.lower()
        if self.format:
            if self.format not in FORMATS:
                raise InputError(
                    f"{out} has no known format. End it in {', '.join(FORMATS)}, or name a folder for clips."
                )
            new_file(out, overwrite, *inputs)
        elif self.out.is_file():
            raise InputError(f"{out} is a file. Name a folder for clips, or end the name in a format's extension.")
        if not 0 <= pad <= _MAX_PAD_SECONDS:
            raise InputError(f"--pad is {pad}. Give 0 to {_MAX_PAD_SECONDS} seconds.")

    def write(self, answers: Sequence[Answer], media: Path | None = None) -> list[Path]:
        """Write all of the files or none, so that a run that was stopped can be repeated."""
        from whenwhere.reports import clips, sheets, tables, timelines
        from whenwhere.reports.selects import Select

        selects = [Select(a.query, m, (media or Path()) / path(m.video)) for a in answers for m in a.moments]
        inputs = {*self.inputs, *(select.path for select in selects)}
        if not selects:
            raise InputError("There are no moments to export.")
        if needs_tubes := self.follow or self.format == ".txt":
            if not (seen := [select for select in selects if select.moment.subject_found is not False]):
                raise InputError("This export needs tubes, but the subject was not found. Describe it another way.")
            if unseen := len(selects) - len(seen):
                log.warning("%d moments are left out, since the subject was not found in them.", unseen)
            selects = seen
        others = []
        if self.format == ".mp4":  # The first moment, or if it is one instance among several, all of its video's.
            first, *rest = selects
            others = [s.moment for s in rest if s.path == first.path and s.moment.track and first.moment.track]
            selects = [first]
        if needs_tubes and not all(select.moment.boxes for select in selects):
            raise InputError("This export needs tubes. Find or search with --boxes.")
        sources = list(dict.fromkeys(select.path for select in selects))
        if self.format not in (".csv", ".vtt") and (features := list(filter(is_features, sources))):
            raise InputError(f"{features[0]} holds features, but this export needs the video itself.")

        names = [self.out]
        if not self.format:
            stems = (f"{n:03} {s.path.stem[:_STEM_LETTERS]} {s.moment.start:.1f}s" for n, s in enumerate(selects, 1))
            names = [self.out / f"{stem}.mp4" for stem in stems]
        elif self.format in _OF_ONE_VIDEO and len(sources) > 1:
            stems = (f"{self.out.stem} {n} {source.stem[:_STEM_LETTERS]}" for n, source in enumerate(sources, 1))
            names = [self.out.with_stem(stem) for stem in stems]
        files = [new_file(name, self.overwrite, *inputs) for name in names]

        with staged_together(files) as drafts:
            if self.format in ("", ".mp4"):
                for select, draft in zip(selects, drafts, strict=True):
                    clips.save_clip(select.video, select.moment, draft, pad=self.pad, follow=self.follow, others=others)
            elif self.format in _OF_ONE_VIDEO:
                for source, draft in zip(sources, drafts, strict=True):
                    own = [select for select in selects if select.path == source]
                    (tables.write_webvtt if self.format == ".vtt" else tables.write_mot)(own, draft)
            elif self.format == ".csv":
                tables.write_moments(selects, drafts[0])
            elif self.format in timelines.WRITERS:
                timelines.write_timeline(selects, drafts[0], self.pad)
            else:
                sheets.write_sheet(selects, drafts[0])
        return files


def export(
    answers: Answer | Sequence[Answer] | RowsLike,
    out: StrPath,
    *,
    pad: float = 0,
    follow: bool = False,
    media: StrPath | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write answers, or a file or table of them, in the format that `out`'s extension names. Returns the files written.

    `pad` adds seconds to each end of clips and timeline events. `follow` crops clips to follow the subject.
    Relative video paths are looked for under `media`.
    """
    if isinstance(answers, Answer):
        answers = [answers]
    if isinstance(answers, Sequence) and answers != "" and all(isinstance(answer, Answer) for answer in answers):
        return Export(out, pad, follow, overwrite).write(cast(Sequence[Answer], answers), optional_path(media))
    from whenwhere.datasets.predictions import read_answers

    file = rows_path(answers, media)
    return Export(out, pad, follow, overwrite, file).write(read_answers(file), optional_path(media))


def to_html(answer: Answer) -> str:
    """The answer as an HTML table with stills, which is how a notebook shows it."""
    from whenwhere.reports.notebook import answer_html

    return answer_html(answer)

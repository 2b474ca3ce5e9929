"""Taking results away."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from whenwhere.api.arguments import new_file, optional_path, path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.paths import is_features
from whenwhere.core.results import Answer

FORMATS = (".mp4", ".jpg", ".png", ".csv", ".vtt", ".txt", ".otio", ".edl", ".xml")
_OF_ONE_VIDEO = (".vtt", ".txt")


class Export:
    """A checked destination: a file, whose extension is its format, or with no extension a folder of clips."""

    def __init__(self, out: StrPath, pad: float, follow: bool, overwrite: bool) -> None:
        self.out, self.pad, self.follow, self.overwrite = path(out), pad, follow, overwrite
        self.format = "" if self.out.is_dir() else self.out.suffix.lower()
        if self.format:
            if self.format not in FORMATS:
                raise InputError(
                    f"{out} has no known format. End it in {', '.join(FORMATS)}, or name a folder for clips."
                )
            new_file(out, overwrite)
        if not 0 <= pad <= 3600:
            raise InputError(f"--pad is {pad}. Give 0 to 3600 seconds.")

    def write(self, answers: Sequence[Answer], media: Path | None = None) -> list[Path]:
        from whenwhere.reports import clips, sheets, tables, timelines
        from whenwhere.reports.selects import Select

        selects = [Select(a.query, m, (media or Path()) / path(m.video)) for a in answers for m in a.moments]
        selects = selects[: 1 if self.format == ".mp4" else None]
        if not selects:
            raise InputError("There are no moments to export.")
        if (self.follow or self.format == ".txt") and not all(select.moment.boxes for select in selects):
            raise InputError("This export needs tubes. Find or search with --boxes.")
        sources = list(dict.fromkeys(select.path for select in selects))
        if self.format not in (".csv", ".vtt") and (features := list(filter(is_features, sources))):
            raise InputError(f"{features[0]} holds features, but this export needs the video itself.")

        if self.format in ("", ".mp4"):
            names = [
                self.out / f"{n:03} {s.path.stem[:100]} {s.moment.start:.1f}s.mp4" for n, s in enumerate(selects, 1)
            ]
            files = self._checked([self.out] if self.format else names, sources)
            for select, file in zip(selects, files, strict=True):
                clips.save_clip(select.video, select.moment, file, pad=self.pad, follow=self.follow)
        elif self.format in _OF_ONE_VIDEO:
            names = [self.out.with_stem(f"{self.out.stem} {n} {s.stem[:100]}") for n, s in enumerate(sources, 1)]
            files = self._checked(names if len(sources) > 1 else [self.out], sources)
            for source, file in zip(sources, files, strict=True):
                own = [select for select in selects if select.path == source]
                (tables.write_webvtt if self.format == ".vtt" else tables.write_mot)(own, file)
        else:
            files = self._checked([self.out], sources)
            if self.format == ".csv":
                tables.write_moments(selects, self.out)
            elif self.format in timelines.WRITERS:
                timelines.write_timeline(selects, self.out, self.pad)
            else:
                sheets.write_sheet(selects, self.out)
        return files

    def _checked(self, files: list[Path], sources: list[Path]) -> list[Path]:
        return [new_file(file, self.overwrite, *sources) for file in files]


def export(
    answers: Answer | Sequence[Answer] | StrPath,
    out: StrPath,
    *,
    pad: float = 0,
    follow: bool = False,
    media: StrPath | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write answers, or a file of them, in the format that `out`'s extension names. Returns the files written.

    `pad` adds seconds to each end of clips and timeline events. `follow` crops clips to follow the subject.
    Relative video paths are looked for under `media`.
    """
    destination = Export(out, pad, follow, overwrite)
    if isinstance(answers, str | PathLike):
        from whenwhere.datasets.predictions import read_answers

        return destination.write(read_answers(path(answers)), optional_path(media))
    return destination.write([answers] if isinstance(answers, Answer) else answers, optional_path(media))

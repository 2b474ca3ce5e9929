"""The moments that a user has kept or labelled in the page, and their export."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from whenwhere.api.catalogue import Catalogue, Entry, State, Unavailable, VideoId, listed, moment_in, printable
from whenwhere.api.export import export
from whenwhere.core.results import Answer, Box, Moment, Region
from whenwhere.core.sample import clean_sentence
from whenwhere.store.library import Library
from whenwhere.store.library_kept import Kept, add_kept, read_kept, remove_kept, update_kept
from whenwhere.store.library_labels import Label, change_labels, new_label, read_labels

Undo = Callable[[], object]
_PADDED_BY_EXPORT = ("mp4", "otio", "edl", "xml")
"""`export` pads these. The page pads the other formats' moments itself, so that its one setting holds for all."""


class Selection(NamedTuple):
    video: VideoId
    start: float
    end: float
    query: str = ""
    name: str = ""
    """What to call the video if the library does not have it."""
    score: float = 0
    boxes: tuple[Box, ...] = ()
    region: Region | None = None

    def moment(self, entry: Entry) -> Moment:
        return replace(moment_in(entry, self.start, self.end), score=self.score, boxes=self.boxes)


@dataclass(frozen=True)
class Item:
    """A label or a kept moment."""

    id: int
    digest: str
    name: str
    state: State
    query: str
    start: float
    end: float
    score: float = 0
    region: Region | None = None
    verdict: str | None = None


def labels(library: Library) -> list[Item]:
    locate = _locator(library)
    return [
        Item(
            s.id,
            s.digest,
            *locate(s.digest, s.video),
            s.query,
            s.start,
            s.end,
            verdict="wrong" if s.absent else "right",
        )
        for s in read_labels(library)
    ]


def kept(library: Library) -> list[Item]:
    locate = _locator(library)
    return [
        Item(k.id, k.digest, *locate(k.digest, k.video), k.query, k.start, k.end, k.score, k.region)
        for k in read_kept(library)
    ]


def _locator(library: Library) -> Callable[[str, str], tuple[str, State]]:
    catalogue = Catalogue(library)

    @cache
    def locate(digest: str, earlier_path: str) -> tuple[str, State]:
        entry = catalogue.find(digest)
        path = entry.path if entry else Path(earlier_path)
        return catalogue.name(path), catalogue.state(entry) if entry else "removed"

    return locate


def add_label(library: Library, chosen: Selection, absent: bool) -> Undo:
    moment = chosen.moment(entry := Catalogue(library).known(chosen.video, chosen.name))
    return _changed(library, [new_label(entry, clean_sentence(chosen.query), (moment.start, moment.end), absent)])


def relabel(library: Library, verdicts: dict[int, bool | None]) -> Undo:
    """Set whether each label, by id, is absent. None removes it."""
    stored = {label.id: label for label in read_labels(library)}
    if unknown := sorted(set(verdicts) - set(stored)):
        raise Unavailable(f"The library has no label {unknown[0]}. It may have been replaced or removed.")
    flipped = [replace(stored[number], absent=absent) for number, absent in verdicts.items() if absent is not None]
    return _changed(library, flipped, [*verdicts])


def _changed(library: Library, add: Sequence[Label], remove: Sequence[int] = ()) -> Undo:
    added, removed = change_labels(library, add, remove)
    # By value, since undoing a later change may have given the added labels new ids.
    spans = [replace(label, id=0, video="") for label in added]
    return lambda: change_labels(
        library, removed, [label.id for label in read_labels(library) if replace(label, id=0, video="") in spans]
    )


def keep(library: Library, chosen: Selection) -> int:
    """Returns the kept moment's id."""
    moment = chosen.moment(entry := Catalogue(library).known(chosen.video, chosen.name))
    about = printable(" ".join(chosen.query.split())), moment.start, moment.end, chosen.score, chosen.region
    return add_kept(library, Kept(0, 0, entry.digest, moment.video, *about)).id


def trim_kept(library: Library, number: int, start: float, end: float) -> None:
    one = _kept(library, number)
    moment = moment_in(Catalogue(library).known(one.digest, printable(Path(one.video).name)), start, end)
    update_kept(library, replace(one, start=moment.start, end=moment.end))


def move_kept(library: Library, number: int, index: int) -> None:
    """Put a kept moment at this index of the list."""
    one = _kept(library, number)
    if others := [other.position for other in read_kept(library) if other.id != number]:
        positions, index = [others[0] - 2, *others, others[-1] + 2], min(index, len(others))
        update_kept(library, replace(one, position=(positions[index] + positions[index + 1]) / 2))


def drop_kept(library: Library, number: int) -> Undo:
    remove_kept(library, one := _kept(library, number))
    return lambda: add_kept(library, one)


def _kept(library: Library, number: int) -> Kept:
    if one := next((one for one in read_kept(library) if one.id == number), None):
        return one
    raise Unavailable("That moment is no longer kept.")


def export_selections(
    library: Library, selections: Sequence[Selection], format: str, pad: float, follow: bool, folder: Path
) -> Path:
    """One file in the folder, which is a ZIP archive if the export makes several. Refuses footage that is not there."""
    catalogue, answers, problems = Catalogue(library), [], []
    ready = cache(catalogue.ready)
    for chosen in selections:
        try:
            moment = chosen.moment(entry := ready(chosen.video, chosen.name))
        except Unavailable as error:
            problems.append(str(error).removesuffix("."))
            continue
        if format not in _PADDED_BY_EXPORT and pad > 0:
            padded = moment_in(entry, max(0, moment.start - pad), moment.end + pad)
            moment = replace(moment, start=padded.start, end=padded.end)
        answers.append(Answer(chosen.query, True, (moment,)))
    if problems:
        raise Unavailable(f"Nothing was exported: {listed([*dict.fromkeys(problems)])}.")
    folder = folder / "selects"
    files = export(answers, folder if format == "mp4" else folder / f"selects.{format}", pad=pad, follow=follow)
    return files[0] if len(files) == 1 else Path(shutil.make_archive(str(folder), "zip", folder))

"""Counting events."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import cast

from whenwhere.api.arguments import check_exists, chosen_options, chosen_region, new_file, optional_path, path
from whenwhere.api.inputs import SentencesLike, VideoLike, listed_sentences, sentences_path, video_path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.results import FOUND
from whenwhere.datasets.media import list_media
from whenwhere.datasets.rows import read_sentences
from whenwhere.pipeline.answers import load_finder
from whenwhere.pipeline.clock_time import Period, When, file_recordings, given_start, library_recordings
from whenwhere.pipeline.instances import with_instances
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.scanning import MAX_SENTENCES, Scan, scan_files, scan_library
from whenwhere.pipeline.tubes import TubeFinder
from whenwhere.store.library import Library, is_library
from whenwhere.store.library_view import LibraryView

_FILES = ("bouts.csv", "per-video.csv", "per-hour.csv", "timeline.png")
_BOX_FILES = ("instances.csv", "tubes.jsonl")


def scan(
    footage: VideoLike,
    sentences: SentencesLike,
    out: StrPath | None = None,
    *,
    none: Sequence[str] = (),
    boxes: bool = False,
    threshold: float = FOUND,
    thorough: bool = False,
    fast: bool = False,
    folder: StrPath | None = None,
    after: When | None = None,
    before: When | None = None,
    start: When | None = None,
    fps: float | None = None,
    region: Sequence[float] | None = None,
    model: StrPath | None = None,
    encoder: str | None = None,
    detector: str | None = None,
    overwrite: bool = False,
) -> Scan:
    """Every bout of each sentence in a library, a folder or one video.

    `sentences` is a list, or a file with one a line. `none` describes what the footage shows when nothing
    happens. With `out`, tables and a timeline are written in that folder. `boxes` also counts the instances
    of each sentence's subject in its bouts, with a tube for each. `after` and `before` keep it to a period.
    """
    file = sentences_path(sentences) if isinstance(sentences, str | PathLike) or hasattr(sentences, "read") else None
    listed = list(dict.fromkeys(read_sentences(file) if file else listed_sentences(cast(Iterable[str], sentences))))
    if not 1 <= len(listed) <= MAX_SENTENCES:
        raise InputError(f"There are {len(listed)} sentences. Give 1 to {MAX_SENTENCES}.")
    crop, options = chosen_region(region), chosen_options(threshold, thorough, fast)
    period, given = Period.between(after, before), given_start(start)
    check_exists(place := video_path(footage, fps, encoder))
    library = Library(place) if is_library(place) else None
    place = place / folder if folder and not library else place
    paths = [] if library else list_media(place) if place.is_dir() else [place]
    if given and len(paths) != 1:
        raise InputError("--start is for one video. For several, put the time in each name: cam_20250601_213000.mp4.")
    inputs = [*paths, *filter(None, [file])]
    files = (
        [] if out is None else [new_file(path(out) / name, overwrite, *inputs) for name in _FILES + _BOX_FILES * boxes]
    )
    fixed = {str(place): library.encoder if library else None}
    loaded = load_finder(optional_path(model), encoder, paths, boxes, detector, fixed, options)
    finder = loaded.moments if boxes and isinstance(loaded, TubeFinder) else loaded
    if not isinstance(finder, MomentFinder):
        raise InputError(f"{model} cannot scan. Use a model of the default preset, with --boxes for a tube model.")

    empty = listed_sentences([none] if isinstance(none, str) else none)
    view = LibraryView(library, crop) if library else None
    entries = view.entries(optional_path(folder)) if view else []
    recordings = (
        {e.path: own for e, own in library_recordings(library, entries).items()}
        if library
        else file_recordings(paths, given)
    )
    spans = period.select(recordings) if period else None
    if spans == {}:
        raise InputError("None of the footage is from between --after and --before. Check the times.")
    if view:
        result = scan_library(view, [e for e in entries if not spans or e.path in spans], finder, listed, empty)
    else:
        result = scan_files(list(spans or paths), crop, finder, listed, empty)
    starts = {str(video): began for video, began, _ in recordings.values() if began and str(video) in result.durations}
    result = replace(
        result.within({str(video): own for video, own in spans.items()}) if spans else result, starts=starts
    )
    if isinstance(loaded, TubeFinder):
        result = with_instances(result, loaded, crop)
    if files:
        from whenwhere.reports.scans import write_instances, write_scan

        write_scan(result, *files[: len(_FILES)])
        if result.instances:
            write_instances(result.instances, *files[len(_FILES) :])
    return result

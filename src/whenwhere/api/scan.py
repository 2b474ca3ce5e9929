"""Counting events."""

from collections.abc import Sequence

from whenwhere.api.arguments import check_exists, chosen_options, chosen_region, new_file, optional_path, path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.core.results import FOUND
from whenwhere.core.sample import clean_sentence
from whenwhere.datasets.media import list_media
from whenwhere.datasets.rows import read_sentences
from whenwhere.pipeline.answers import load_finder
from whenwhere.pipeline.instances import with_instances
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.scanning import MAX_SENTENCES, Scan, scan_files, scan_library
from whenwhere.pipeline.tubes import TubeFinder
from whenwhere.store.library import Library, is_library
from whenwhere.store.library_view import LibraryView

_FILES = ("bouts.csv", "per-video.csv", "per-hour.csv", "timeline.png")
_BOX_FILES = ("instances.csv", "tubes.jsonl")


def scan(
    footage: StrPath,
    sentences: StrPath | list[str],
    out: StrPath | None = None,
    *,
    none: Sequence[str] = (),
    boxes: bool = False,
    threshold: float = FOUND,
    thorough: bool = False,
    fast: bool = False,
    folder: StrPath | None = None,
    region: Sequence[float] | None = None,
    model: StrPath | None = None,
    encoder: str | None = None,
    detector: str | None = None,
    overwrite: bool = False,
) -> Scan:
    """Every bout of each sentence in a library, a folder or one video.

    `sentences` is a list, or a file with one a line. `none` describes what the footage shows when nothing
    happens. With `out`, tables and a timeline are written in that folder. `boxes` also counts the instances
    of each sentence's subject in its bouts, with a tube for each.
    """
    listed = list(
        dict.fromkeys(
            map(clean_sentence, sentences) if isinstance(sentences, list) else read_sentences(path(sentences))
        )
    )
    if not 1 <= len(listed) <= MAX_SENTENCES:
        raise InputError(f"There are {len(listed)} sentences. Give 1 to {MAX_SENTENCES}.")
    place, crop, options = path(footage), chosen_region(region), chosen_options(threshold, thorough, fast)
    check_exists(place)
    library = Library(place) if is_library(place) else None
    place = place / folder if folder and not library else place
    paths = [] if library else list_media(place) if place.is_dir() else [place]
    inputs = [*paths, *([] if isinstance(sentences, list) else [path(sentences)])]
    files = (
        [] if out is None else [new_file(path(out) / name, overwrite, *inputs) for name in _FILES + _BOX_FILES * boxes]
    )
    fixed = {str(place): library.encoder if library else None}
    loaded = load_finder(optional_path(model), encoder, paths, boxes, detector, fixed, options)
    finder = loaded.moments if boxes and isinstance(loaded, TubeFinder) else loaded
    if not isinstance(finder, MomentFinder):
        raise InputError(f"{model} cannot scan. Use a model of the default preset, with --boxes for a tube model.")

    empty = [clean_sentence(sentence) for sentence in none]
    if library:
        view = LibraryView(library, crop)
        result = scan_library(view, view.entries(optional_path(folder)), finder, listed, empty)
    else:
        result = scan_files(paths, crop, finder, listed, empty)
    if isinstance(loaded, TubeFinder):
        result = with_instances(result, loaded, crop)
    if files:
        from whenwhere.reports.scans import write_instances, write_scan

        write_scan(result, *files[: len(_FILES)])
        if result.instances:
            write_instances(result.instances, *files[len(_FILES) :])
    return result

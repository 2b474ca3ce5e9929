"""Counting events."""

from collections.abc import Iterator, Sequence

from whenwhere.api.arguments import check_exists, chosen_region, new_file, optional_path, path
from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.core.files import StrPath
from whenwhere.core.progress import track
from whenwhere.core.sample import clean_sentence
from whenwhere.datasets.media import list_media
from whenwhere.datasets.rows import read_sentences
from whenwhere.pipeline.answers import load_finder
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.scanning import Scan, scan_videos
from whenwhere.store.library import Library, is_library
from whenwhere.store.library_view import LibraryView

MAX_SENTENCES = 200
_FILES = ("bouts.csv", "per-video.csv", "per-hour.csv", "timeline.png")


def scan(
    footage: StrPath,
    sentences: StrPath | list[str],
    out: StrPath | None = None,
    *,
    none: Sequence[str] = (),
    folder: StrPath | None = None,
    region: Sequence[float] | None = None,
    model: StrPath | None = None,
    encoder: str | None = None,
    overwrite: bool = False,
) -> Scan:
    """Every bout of each sentence in a library, a folder or one video.

    `sentences` is a list, or a file with one a line. `none` describes what the footage shows when nothing
    happens. With `out`, tables and a timeline are written in that folder.
    """
    listed = list(
        dict.fromkeys(
            map(clean_sentence, sentences) if isinstance(sentences, list) else read_sentences(path(sentences))
        )
    )
    if not 1 <= len(listed) <= MAX_SENTENCES:
        raise InputError(f"There are {len(listed)} sentences. Give 1 to {MAX_SENTENCES}.")
    files = [] if out is None else [new_file(path(out) / name, overwrite) for name in _FILES]
    place, crop = path(footage), chosen_region(region)
    check_exists(place)
    library = Library(place) if is_library(place) else None
    place = place / folder if folder and not library else place
    paths = [] if library else list_media(place) if place.is_dir() else [place]
    finder = load_finder(optional_path(model), encoder, paths, fixed={str(place): library.encoder if library else None})
    if not isinstance(finder, MomentFinder):
        raise InputError(f"{model} cannot scan. Use a moment model of the default preset, or none.")

    def videos(finder: MomentFinder) -> Iterator[tuple[str, VideoFeatures]]:
        if library:
            view = LibraryView(library, crop)
            entries = library.under(path(folder)) if folder else library.entries()
            current = [entry for entry in entries if not view.is_stale(entry)]
            yield from ((str(entry.path), features) for entry, features in view.each(current, thorough=True))
        for file in track(paths, "Scanning", len(paths)):
            yield str(file), finder.features(file, None, None, crop)

    result = scan_videos(videos(finder), finder, listed, [clean_sentence(sentence) for sentence in none])
    if files:
        from whenwhere.reports.scans import write_scan

        write_scan(result, *files)
    return result

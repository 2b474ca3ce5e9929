"""Making and keeping a library."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

from whenwhere.api.arguments import optional_path, path
from whenwhere.api.selections import relabel
from whenwhere.api.speech import speech_settings
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath
from whenwhere.encoders.dual import load_encoder
from whenwhere.encoders.names import choose_encoder
from whenwhere.indexing.labels import retime_labels
from whenwhere.indexing.speech import index_speech
from whenwhere.indexing.tasks import connected
from whenwhere.indexing.update import Indexed, index_folders
from whenwhere.models.moment.bank import bank_vectors
from whenwhere.store.library import Library, is_library, writing
from whenwhere.store.library_labels import Label, read_labels, write_labels
from whenwhere.store.roots import Roots


@dataclass(frozen=True)
class LibraryVideo:
    id: int
    video: str
    duration: float
    online: bool


@dataclass(frozen=True)
class Contents:
    folder: str
    encoder: str
    roots: dict[str, bool]
    """Whether each is online."""
    videos: list[LibraryVideo]


def index(
    folder: StrPath | None,
    library: StrPath,
    *,
    thorough: bool = False,
    speech: bool = False,
    speech_model: str | None = None,
    language: str | None = None,
    cluster: str | Executor | None = None,
    encoder: str | None = None,
) -> Indexed:
    """Add a folder tree to a library, or bring it up to date. With no folder, every root is brought up to date.

    Subtitles are always taken in. `speech`, or a `speech_model`, transcribes the videos that have none.
    `cluster` is a Dask scheduler's address, or any executor, whose workers see the videos at the same paths.
    """
    home, tree = path(library), optional_path(folder)
    open_library = checked_library(tree, home, encoder)
    settings, speech = speech_settings(speech_model, language), speech or speech_model is not None
    if speech:
        settings.transcriber()
    with connected(cluster) as executor:
        opened = open_library()
        folders = [tree.resolve()] if tree else opened.roots()
        report = index_folders(opened, folders, thorough, executor)
        with writing(home):
            retime_labels(opened)
            report.transcripts, errors = index_speech(opened, folders, settings, speech, executor)
    report.unreadable |= errors
    return report


def checked_library(tree: Path | None, home: Path, encoder: str | None) -> Callable[[], Library]:
    """Check that a folder can be indexed with this encoder. Returns a function that opens or makes the library."""
    opened = Library(home) if is_library(home) or tree is None else None
    name = choose_encoder({"--encoder": encoder, f"the library {home}": opened.encoder if opened else None})
    if tree and not tree.is_dir() and not (opened and Roots(opened.roots()).of(tree.resolve())):
        raise InputError(f"{tree} is not a folder. Name the folder that holds the videos.")
    bank_vectors(load_encoder(name))  # Fail on a wrong encoder before a library records it.
    return lambda: opened or Library.create(home, name)


def contents(library: StrPath) -> Contents:
    """A library's roots and videos."""
    opened = Library(path(library))
    roots = Roots(opened.roots())
    videos = [LibraryVideo(e.id, str(e.path), e.duration, not roots.is_offline(e.path)) for e in opened.entries()]
    return Contents(
        str(opened.folder.resolve()),
        opened.encoder,
        {str(root): roots.is_online(root) for root in opened.roots()},
        videos,
    )


def labels(
    library: StrPath, *, right: Sequence[int] = (), wrong: Sequence[int] = (), remove: Sequence[int] = ()
) -> list[Label]:
    """A library's labels, oldest first, after any changes. A label whose verdict is changed gets a new id."""
    opened = Library(path(library))
    verdicts = dict.fromkeys(right, False) | dict.fromkeys(wrong, True) | dict.fromkeys(remove)
    if len(verdicts) < sum(len(set(ids)) for ids in (right, wrong, remove)):
        raise InputError("A label is named by more than one of --right, --wrong and --remove. Name it once.")
    if verdicts:
        relabel(opened, verdicts)
    return read_labels(opened)


def remove(what: StrPath, library: StrPath) -> int:
    """Take a video, a folder or a root out of a library. The footage itself is untouched. Returns the count."""
    opened, place = Library(path(library)), path(what)
    with writing(opened.folder):
        roots = [root for root in opened.roots() if root.is_relative_to(place.resolve())]
        gone = [e for e in opened.entries() if e.path.is_relative_to(place.resolve())] if roots else opened.under(place)
        opened.forget(gone, roots)
    return len(gone)


def relink(old: StrPath, new: StrPath, library: StrPath) -> int:
    """Say that a root, such as a drive, is now at another path. Returns how many videos moved with it."""
    opened, before, after = Library(path(library)), path(old).resolve(), path(new).resolve()
    with writing(opened.folder):
        if not any(root.is_relative_to(before) for root in opened.roots()):
            raise InputError(
                f"{before} is not a root of {library}. Its roots are: {', '.join(map(str, opened.roots()))}."
            )
        inside = (entry for entry in opened.entries() if entry.path.is_relative_to(before))
        if not any(entry._replace(path=after / entry.path.relative_to(before)).is_current() for entry in inside):
            raise InputError(f"{after} holds none of the videos that were in {before}. Check the path.")
        moved = opened.move(before, after)
    write_labels(opened)
    return moved

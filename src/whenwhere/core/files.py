"""Where the cache is, and how files are written so that a kill never leaves half of one."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path

from whenwhere.core.errors import InputError

StrPath = str | os.PathLike[str]

DRAFTS = f".{'[0-9a-f]' * 32}.part"
"""With a suffix after it, a glob pattern for the drafts of `staged`, which a kill leaves behind."""


def cache_root() -> Path:
    return Path(os.environ.get("WHENWHERE_CACHE") or user_cache_path("whenwhere")).expanduser()


def file_state(path: Path) -> tuple[int, ...]:
    """Size, modification time, `st_ctime` and inode: numbers that change when the file does.

    `st_ctime` shows a change whose modification time was put back, except on Windows, where it is the creation time.
    So neither time alone says how fresh a file is.
    """
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a file. Check the path.")
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@contextmanager
def staged(path: Path, durable: bool = False) -> Iterator[Path]:
    """A path at which to write a file or folder. It is renamed to `path` if the block succeeds.

    A file replaces an older one. A folder yields to one that is already there. A `durable` file is on the
    disk before it has its name, so that it is whole even after a power failure.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    try:
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        try:
            draft.replace(path)
        except OSError:
            if not (draft.is_dir() and path.is_dir()):  # Otherwise another process made the folder first.
                raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)


@contextmanager
def staged_together(files: Sequence[Path]) -> Iterator[list[Path]]:
    """Paths at which to write files of one folder. None gets its name until the block has succeeded.

    They are in a hidden folder, which is locked while in use. Those that killed runs left there are deleted.
    """
    from filelock import FileLock

    home = files[0].parent
    for lock in list(home.glob(f"{DRAFTS}/.lock")):
        with suppress(OSError):  # Its writer is alive, or is another user.
            with FileLock(lock, timeout=0):
                pass
            shutil.rmtree(lock.parent)
    (drafts := home / f".{uuid.uuid4().hex}.part").mkdir(parents=True)
    try:
        with FileLock(drafts / ".lock"):
            yield [drafts / file.name for file in files]
            for file in files:
                (drafts / file.name).replace(file)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(f"{line}\n" for line in lines)

"""Where the cache is, and how files are written so that a kill never leaves half of one."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

StrPath = str | os.PathLike[str]


def cache_root() -> Path:
    return Path(os.environ.get("WHENWHERE_CACHE") or user_cache_path("whenwhere")).expanduser()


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


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with staged(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(f"{line}\n" for line in lines)

"""The cache of converted models. Each part of one is a folder with a manifest of its files' sizes and checksums."""

import hashlib
import json
import os
import re
import shutil
import stat
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from whenwhere.core.files import cache_root, staged

_MANIFEST = "manifest.json"


def converted_folder(source: str) -> Path:
    """The cache folder for a hub name or a local folder. It changes when a local folder's files do."""
    state = source
    if Path(source).is_dir():
        state += str([(f.name, f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(Path(source).iterdir())])
    readable = re.sub(r"\W+", "-", Path(source).name)
    return cache_root() / "models" / f"{readable}-{hashlib.sha256(state.encode()).hexdigest()[:12]}"


def converted_folders() -> list[Path]:
    held = (cache_root() / "models").glob(f"*-{'[0-9a-f]' * 12}/*")
    return sorted({part.parent for part in held if part.name in ("vocabulary", "download")})


def ensure_part(folder: Path, write: Callable[[Path], None]) -> None:
    """Unless the part is intact, replace it with what `write` puts in an empty folder. Other processes wait."""
    if is_intact(folder):
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not is_intact(folder):
            with staged(folder) as draft:
                draft.mkdir()
                write(draft)
                _write_manifest(draft)
                remove_folder(folder)


def is_intact(folder: Path) -> bool:
    """Whether the files match the manifest. Checksums are read only for those modified since they were last checked."""
    manifest = folder / _MANIFEST
    try:
        listed, checked_ns = json.loads(manifest.read_bytes()), manifest.stat().st_mtime_ns
        if any((folder / name).stat().st_size != size for name, (size, _) in listed.items()):
            return False
        modified = [name for name in listed if (folder / name).stat().st_mtime_ns >= checked_ns]
        if any(_checksum(folder / name) != listed[name][1] for name in modified):
            return False
    except OSError, ValueError:
        return False
    if modified:
        with suppress(OSError):  # The cache may be read-only.
            os.utime(manifest)
    return True


def remove_folder(folder: Path) -> None:
    for file in folder.rglob("*.blob"):  # OpenVINO makes these read-only, and Windows refuses to delete such files.
        file.chmod(stat.S_IREAD | stat.S_IWRITE)
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def _write_manifest(folder: Path) -> None:
    for path in folder.iterdir():  # Otherwise a power failure could leave zeros under the right size and time.
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    listed = {path.name: [path.stat().st_size, _checksum(path)] for path in folder.iterdir()}
    (folder / _MANIFEST).write_text(json.dumps(listed))


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum

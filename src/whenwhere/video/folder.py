"""A folder of numbered pictures, read as a video."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from whenwhere.core.errors import InputError
from whenwhere.core.paths import PICTURE_SUFFIXES
from whenwhere.video.source import Size, Video, check_size

FRAMES_PER_SECOND = 25
_FORMATS = ["BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP"]


class FrameFolder(Video):
    def __init__(self, path: Path) -> None:
        self._files = pictures_in(path)
        if not self._files:
            raise InputError(f"{path} is a folder with no pictures. Name a video, or a folder of its frames.")
        times = np.arange(len(self._files)) / FRAMES_PER_SECOND
        super().__init__(path, read_picture(self._files[0]).size, times, len(times) / FRAMES_PER_SECOND)

    def _pictures(self, indices: np.ndarray, size: Size) -> Iterator[np.ndarray]:
        for index in indices:
            yield np.asarray(read_picture(self._files[index]).resize(size))


def pictures_in(folder: Path) -> list[Path]:
    """The folder's pictures in counting order: 1, 2, … 10."""
    files = [f for f in folder.iterdir() if f.suffix.lower() in PICTURE_SUFFIXES and f.name[0] != "."]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda run: run[0].zfill(20), file.name))


def read_picture(path: Path | IO[bytes]) -> Image.Image:
    """The picture, upright and in RGB."""
    name = path if isinstance(path, Path) else "The example"
    try:
        with Image.open(path, formats=_FORMATS) as picture:
            check_size(name, *picture.size)
            return ImageOps.exif_transpose(picture).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        cause = "it is not JPEG, PNG, WebP, GIF, BMP or TIFF" if isinstance(error, UnidentifiedImageError) else error
        raise InputError(f"{name} cannot be read as a picture ({cause}). Replace or remove it.") from error

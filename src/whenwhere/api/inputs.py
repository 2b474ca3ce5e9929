"""Inputs that are in memory, made into files that last until the process ends.

Features are cached by a file's contents, so the same pixels are still encoded only once.
"""

import hashlib
import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from whenwhere.api.arguments import path
from whenwhere.core.errors import InputError
from whenwhere.core.files import StrPath, write_lines
from whenwhere.core.sample import clean_sentence

type PictureLike = StrPath | IO[bytes] | bytes | np.ndarray | Image.Image
type VideoLike = StrPath | IO[bytes] | bytes | np.ndarray | Iterable[PictureLike]
type RowsLike = StrPath | IO[Any] | Iterable[Mapping[str, Any]]
type SentencesLike = StrPath | IO[Any] | Iterable[Any]

_FRAME_RATE, _FEATURE_RATE = 25, 1
"""Unless `fps` says otherwise: the rates of a folder of pictures, and of most feature files."""


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="whenwhere-", ignore_cleanup_errors=True)


def _new_file(name: str) -> Path:
    return Path(tempfile.mkdtemp(dir=_scratch().name)) / name


def _own_path(stream: Any) -> Path | None:
    """The file on disk that an open file reads as it is. An archive's member, or a gzip file, has none."""
    raw = getattr(getattr(stream, "buffer", stream), "raw", None)
    is_plain = isinstance(raw, io.FileIO) and isinstance(raw.name, str) and Path(raw.name).is_file()
    return Path(stream.name) if is_plain and not stream.writable() else None


def _copied(stream: Any, name: str) -> Path:
    if stream.seekable():
        stream.seek(0)
    with (file := _new_file(name)).open("wb") as copy:
        if isinstance(stream.read(0), str):
            copy.write(stream.read().encode(errors="replace"))
        else:
            shutil.copyfileobj(stream, copy)
    return file


def video_path(video: Any, fps: float | None = None, encoder: str | None = None) -> Path:
    """A path, an open file or its bytes, pictures in a list or a [T, H, W, 3] array, or [T, D] features."""
    if fps is not None and not 0.001 <= fps <= 1000:
        raise InputError(f"fps is {fps}. Give 0.001 to 1000 frames a second.")
    if isinstance(video, str | os.PathLike | bytes) or hasattr(video, "read"):
        if fps is not None:
            raise InputError("fps is for arrays and lists of pictures. A file has its own rate.")
        if isinstance(video, str | os.PathLike):
            return path(video)
        return _own_path(video) or _copied(io.BytesIO(video) if isinstance(video, bytes) else video, "video")
    if getattr(video, "ndim", 0) == 2:
        from whenwhere.encoders.names import choose_encoder

        np.save(file := _new_file("features.npy"), np.asarray(video))
        described = {"encoder": choose_encoder({"encoder": encoder}), "seconds_per_step": 1 / (fps or _FEATURE_RATE)}
        file.with_name("features.json").write_text(json.dumps(described))
        return file
    if isinstance(video, Image.Image):
        video = ImageSequence.Iterator(video)
    elif getattr(video, "ndim", 0) == 3 and video.shape[-1] in (3, 4):
        video = [video]
    if not isinstance(video, Iterable):
        raise InputError(f"A video cannot be {type(video).__name__}. Give a path, an open file, an array or pictures.")
    from whenwhere.video.lossless import write_lossless

    write_lossless(file := _new_file("frames.nut"), map(pixels, video), fps or _FRAME_RATE)
    return file


def pixels(picture: Any) -> np.ndarray:
    """[H, W, 3] uint8 RGB, of anything that is a `PictureLike`. Floats run from 0 to 1."""
    from whenwhere.video.folder import read_picture

    if isinstance(picture, str | os.PathLike):
        return np.asarray(read_picture(path(picture)))
    if isinstance(picture, bytes) or (hasattr(picture, "read") and not isinstance(picture, Image.Image)):
        return np.asarray(read_picture(io.BytesIO(picture) if isinstance(picture, bytes) else picture))
    if isinstance(picture, Image.Image):
        return np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
    array = np.asarray(picture)
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise InputError(f"A picture has the shape {array.shape}. Give height × width × 3, with the colours last.")
    top = 1 if array.dtype.kind in "fb" else 255
    if array.dtype.kind not in "fbiu" or not 0 <= array.min() <= array.max() <= top:
        raise InputError("A picture's values must be integers from 0 to 255, or floats from 0 to 1. Scale them.")
    array = np.atleast_3d(np.rint(array * 255.0) if top == 1 else array).astype(np.uint8)
    return array[..., :3] if array.shape[2] > 1 else array.repeat(3, 2)


def picture_file(picture: PictureLike | None) -> Path | IO[bytes] | None:
    if picture is None or isinstance(picture, str | os.PathLike):
        return None if picture is None else path(picture)
    Image.fromarray(pixels(picture)).save(file := io.BytesIO(), "BMP")
    file.seek(0)
    return file


def rows_path(rows: Any, media: StrPath | None = None) -> Path:
    """A path, an open file, a list of dicts, answers or bouts, or a pandas table.

    Unless they came from a file on disk, relative videos are under `media` or else the working folder.
    """
    if isinstance(rows, str | os.PathLike):
        return path(rows)
    if hasattr(rows, "read"):
        if own := _own_path(rows):
            return own
        from whenwhere.datasets.formats import read_objects

        rows = read_objects(_copied(rows, "rows"))
    elif hasattr(rows, "columns"):
        rows = json.loads(rows.to_json(orient="records"))
    if not isinstance(rows, Iterable) or isinstance(rows, Mapping):
        raise InputError(f"Rows cannot be {type(rows).__name__}. Give a path, an open file or a list of dicts.")
    text = "".join(f"{_row_json(row, number, media)}\n" for number, row in enumerate(rows, 1))
    (file := Path(_scratch().name) / f"rows-{hashlib.sha256(text.encode()).hexdigest()[:12]}.jsonl").write_text(text)
    return file


def optional_rows(rows: RowsLike | None, media: StrPath | None = None) -> Path | None:
    return None if rows is None else rows_path(rows, media)


def listed_sentences(sentences: Iterable[str]) -> list[str]:
    """Several sentences, where one may stand."""
    if isinstance(sentences, bytes) or not isinstance(sentences, Iterable):
        raise InputError(f"A sentence must be text, not {type(sentences).__name__}.")
    return [clean_sentence(sentence) for sentence in sentences]


def sentences_path(sentences: SentencesLike) -> Path:
    """A path, or an open file or a list with one sentence in each line or item."""
    if isinstance(sentences, str | os.PathLike):
        return path(sentences)
    if hasattr(sentences, "read"):
        return _own_path(sentences) or _copied(sentences, "sentences.txt")
    write_lines(file := _new_file("sentences.txt"), listed_sentences(sentences))
    return file


def _row_json(row: Any, number: int, media: StrPath | None) -> str:
    from whenwhere.datasets.formats import named_fields

    row = row._asdict() if hasattr(row, "_asdict") else row.to_dict() if hasattr(row, "to_dict") else row
    if not isinstance(row, Mapping):
        raise InputError(f"Row {number} is {type(row).__name__}. Give a dict, such as {{'video': …, 'query': …}}.")
    fields = dict(row)
    if "video" in (named := named_fields({str(name): value for name, value in row.items()})):
        fields, video = named, named["video"]
        if not isinstance(video, str | os.PathLike | int | None):
            fields["video"] = video_path(video, named.get("fps"))
        elif video and media is None:
            fields["video"] = path(str(video)).absolute()
    return json.dumps(fields, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))

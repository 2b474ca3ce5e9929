"""One stream of one video as a `.npy` file: its [T, D] vectors, then its [T + 1] edges as a second array.

Both are in one file so that one rename replaces both. Files of library formats 1 and 2 have no edges.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from whenwhere.core.features import VideoFeatures

_HEADER_BYTES = 128
"""NumPy pads the header of every two-dimensional array to this length."""


def write_stream(file: Path, features: VideoFeatures) -> None:
    with file.open("wb") as out:
        np.save(out, np.ascontiguousarray(features.vectors))
        np.save(out, np.asarray(features.edges, np.float64))


def read_stream(file: Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The memory-mapped vectors, and the edges if the file has them. Damage raises ValueError or EOFError."""
    vectors = np.load(file, mmap_mode="r")
    with file.open("rb") as source:
        source.seek(vectors.offset + vectors.nbytes)
        if not source.peek():
            return vectors, None
        edges = np.load(source)
    if edges.shape != (len(vectors) + 1,) or not (np.diff(edges) >= 0).all() or not edges[-1] > 0:
        raise ValueError("its edges do not fit its vectors")
    return vectors, edges


def read_steps(file: str, segments: Sequence[range], width: int) -> np.ndarray:
    """Some rows of float16 embeddings, end to end. A search reads hundreds of files, too many to memory-map."""
    row_bytes, parts = 2 * width, []
    with open(file, "rb", buffering=0) as source:  # noqa: PTH123
        for steps in segments:
            source.seek(_HEADER_BYTES + row_bytes * steps.start)
            parts.append(source.read(row_bytes * len(steps)))
            if len(parts[-1]) < row_bytes * len(steps):
                raise ValueError("it is cut short")
    data = b"".join(parts)
    vectors = np.frombuffer(data, np.float16).reshape(-1, width)
    return check_embeddings(vectors) if 0 in data[1::row_bytes] else vectors  # A quick test of each row's first value.


def check_embeddings(vectors: np.ndarray) -> np.ndarray:
    """Pass [T, D] embeddings through. No encoder gives a zero vector, so one means that the file was zero-filled."""
    firsts = np.asarray(vectors)[:, 0]
    if not firsts.all() and not vectors[firsts == 0].any(axis=1).all():
        raise ValueError("it is filled with zeros")
    return vectors

"""Features that users bring: .npy, .npz and HDF5, described by a `features.json` beside them."""

import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import BaseModel, PositiveFloat, ValidationError

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.core.paths import hdf5_file
from whenwhere.store.library import Library, is_library
from whenwhere.store.stream_files import read_stream
from whenwhere.video.source import check_duration

UNNAMED = "unnamed"
"""The encoder of features that nothing describes."""
_SLACK_STEPS, _SLACK_SHARE = 3, 0.1
"""How far features may fall short of a video, or overrun it: extractors drop or pad their last windows."""


class Description(BaseModel):
    encoder: str = UNNAMED
    seconds_per_step: PositiveFloat | None = None


def describe(path: Path) -> Description:
    file = (hdf5_file(path) or path).with_name("features.json")
    try:
        return Description.model_validate_json(file.read_text("utf-8-sig")) if file.exists() else Description()
    except (ValidationError, UnicodeError) as error:
        raise InputError(f'{file} should be like {{"encoder": "clip-b32", "seconds_per_step": 1.0}}.') from error


def read_features(path: Path, duration: float | None, encoder: str) -> VideoFeatures:
    """The file's features. With neither stored edges nor a step length, they are spread evenly over `duration`."""
    if is_library(home := path.parent.parent):
        library = Library(home)
        for entry in library.entries("digest = ?", path.stem):
            features = library.features(entry)  # Copied, since each memory map holds a file open.
            return VideoFeatures(np.array(features.vectors), features.edges, encoder, features.structure)
    try:
        vectors = _array(path)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as features ({error}). Give a [steps, width] array.") from error
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {vectors.dtype} {list(vectors.shape)}. Give a [steps, width] array.")
    if not np.isfinite(vectors).all():
        raise InputError(f"{path} holds NaN or infinite values. Extract these features again.")
    if path.suffix == ".npy" and path.is_file():  # It may have been copied from a library.
        with suppress(ValueError, EOFError):
            if (edges := read_stream(path)[1]) is not None:
                return VideoFeatures(vectors, edges, encoder)
    step = describe(path).seconds_per_step or (duration and duration / len(vectors))
    if not step:
        raise InputError(f"{path} has no timing. Give seconds_per_step in a features.json beside it.")
    covered = step * len(vectors)
    duration = duration or covered
    check_duration(path, duration)
    if abs(covered - duration) > max(_SLACK_STEPS * step, _SLACK_SHARE * duration):
        raise InputError(
            f"{path} has {len(vectors)} steps of {step:g} s, but the video lasts {duration:g} s. "
            "Correct seconds_per_step in features.json, or the row's duration."
        )
    steps = min(len(vectors), max(1, int(duration / step + 0.5)))
    return VideoFeatures(vectors[:steps], np.append(np.arange(steps) * step, duration), encoder)


def _array(path: Path) -> np.ndarray:
    if file := hdf5_file(path):
        import h5py

        with h5py.File(file) as archive:
            entry = archive[path.relative_to(file).as_posix()]
            if isinstance(entry, h5py.Group):
                entry = entry[_feature_key(list(entry))]
            return np.asarray(entry)
    loaded = np.load(path)
    if isinstance(loaded, np.ndarray):
        return loaded
    with loaded:
        return loaded[_feature_key(loaded.files)]


def _feature_key(keys: list[str]) -> str:
    likely = keys if len(keys) == 1 else [key for key in keys if key.endswith("features")]
    if len(likely) != 1:
        raise ValueError(f"it has {len(keys)} entries, and none is called 'features'")
    return likely[0]

"""Reading videos for a library, here or on a cluster's workers. Nothing here writes to the library."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from whenwhere.core.cache import Cache, settled_state
from whenwhere.core.errors import InputError, WhenwhereError
from whenwhere.core.features import VideoFeatures
from whenwhere.encoders.dual import load_encoder
from whenwhere.store.library import FRAMES
from whenwhere.store.sparse_features import SparseVideo
from whenwhere.store.video_features import SAMPLING, encode_video
from whenwhere.video.reader import check_header

_CONNECT_SECONDS = 10
"""A scheduler that is up answers at once, so a wrong address need not cost Dask's default of 30."""
_MEMORY_ADVICE = "Dask kills a worker that passes its memory limit: start the workers with `--memory-limit 0`."


class IndexTask(NamedTuple):
    file: Path
    encoder: str
    thorough: bool
    arrays: Path | None
    """A video whose frames are already in this folder is only hashed."""


class IndexResult(NamedTuple):
    state: str
    digest: str
    streams: dict[str, VideoFeatures]
    """By name. Empty if the video was only hashed."""
    is_sparse: bool = False
    sampling: str = ""
    """The `SAMPLING` of the process that read it."""


def read_video(task: IndexTask) -> IndexResult | str:
    """What was read, or why it could not be."""
    try:
        state, digest = settled_state(task.file), Cache().fingerprint(task.file, check_header)
        if task.arrays and (task.arrays / f"{digest}.npy").exists():
            return IndexResult(state, digest, {})
        encoder = load_encoder(task.encoder)
        sparse = None if task.thorough else SparseVideo.open(task.file, encoder)
        frames = sparse.features() if sparse else encode_video(task.file, encoder)
        return IndexResult(state, digest, {FRAMES: frames}, sparse is not None, SAMPLING)
    except (InputError, PermissionError, FileNotFoundError) as error:
        return str(error)


def read_videos(
    tasks: Sequence[IndexTask], executor: Executor | None
) -> Generator[tuple[IndexTask, IndexResult | str]]:
    """Each as soon as it is done."""

    def died(task: IndexTask) -> str:
        if executor and _killed_workers(executor.submit(_encode_blank, task.encoder)):
            raise WhenwhereError(f"The workers die while loading {task.encoder}. {_MEMORY_ADVICE}")
        return workers_died(task.file)

    return run_tasks(read_video, tasks, executor, died)


def workers_died(file: Path) -> str:
    return f"Every worker that tried {file} died. {_MEMORY_ADVICE}"


def run_tasks[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], executor: Executor | None, died: Callable[[Task], Result]
) -> Generator[tuple[Task, Result]]:
    """Each task with its result, as soon as it is done. `died` gives the result of one that killed its workers."""
    if executor is None:
        yield from ((task, work(task)) for task in tasks)
        return
    waiting = {executor.submit(work, task): task for task in tasks}
    try:
        for future in as_completed(waiting):
            task = waiting.pop(future)
            yield task, died(task) if _killed_workers(future) else future.result()
    finally:
        for future in waiting:
            future.cancel()


def _killed_workers(future: Future[Any]) -> bool:
    return type(future.exception()).__name__ == "KilledWorker"


def _encode_blank(name: str) -> None:
    """Run the encoder without a video, to tell whether a video is to blame."""
    encoder = load_encoder(name)
    list(encoder.encode_images([np.zeros((*encoder.size[::-1], 3), np.uint8)]))


@contextmanager
def connected(cluster: str | Executor | None) -> Iterator[Executor | None]:
    """The executor of the Dask scheduler at an address, or the one given."""
    if not isinstance(cluster, str):
        yield cluster
        return
    try:
        from distributed import Client

        client = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ImportError:
        raise InputError("--cluster needs Dask. Run `pip install 'whenwhere[cluster]'`.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster} ({error}). Give its tcp://HOST:PORT.") from error
    with client:
        yield client.get_executor(pure=False)

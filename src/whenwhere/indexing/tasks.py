"""Reading videos for a library, here or on a cluster's workers. Nothing here writes to the library."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from whenwhere.core.errors import InputError
from whenwhere.core.features import VideoFeatures
from whenwhere.encoders.dual import load_encoder
from whenwhere.store.cache import Cache, settled_state
from whenwhere.store.sparse_features import SparseVideo
from whenwhere.store.video_features import encode_video
from whenwhere.video.reader import check_header


class IndexTask(NamedTuple):
    file: Path
    encoder: str
    thorough: bool
    arrays: Path | None
    """A video whose features are already in this folder is not read."""


class IndexResult(NamedTuple):
    state: str
    digest: str
    features: VideoFeatures | None = None
    is_coarse: bool = False


def read_video(order: IndexTask) -> IndexResult | str:
    """What was read, or why it could not be."""
    try:
        known = IndexResult(settled_state(order.file), Cache().fingerprint(order.file, check_header))
        if order.arrays and (order.arrays / f"{known.digest}.npy").exists():
            return known
        encoder = load_encoder(order.encoder)
        coarse = None if order.thorough else SparseVideo.open(order.file, encoder)
        features = coarse.features() if coarse else encode_video(order.file, encoder)
        return known._replace(features=features, is_coarse=coarse is not None)
    except (InputError, PermissionError, FileNotFoundError) as error:
        return str(error)


def read_videos(
    orders: Sequence[IndexTask], executor: Executor | None
) -> Iterator[tuple[IndexTask, IndexResult | str]]:
    """Each as soon as it is done."""
    if executor is None:
        yield from ((order, read_video(order)) for order in orders)
        return
    waiting = {executor.submit(read_video, order): order for order in orders}
    try:
        for future in as_completed(waiting):
            order = waiting.pop(future)
            killed = type(future.exception()).__name__ == "KilledWorker"
            yield order, f"{order.file} stopped every worker that tried to read it." if killed else future.result()
    finally:
        for future in waiting:
            future.cancel()


@contextmanager
def connected(cluster: str | Executor | None) -> Iterator[Executor | None]:
    """The executor of the Dask scheduler at an address, or the one given."""
    if not isinstance(cluster, str):
        yield cluster
        return
    try:
        from distributed import Client

        client = Client(cluster, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("--cluster needs Dask. Run `pip install 'whenwhere[cluster]'`.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {cluster} ({error}). Give its tcp://HOST:PORT.") from error
    with client:
        yield client.get_executor(pure=False)

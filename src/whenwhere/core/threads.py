"""Work on other threads. Decoders and networks release the GIL, so they do run side by side.

The work keeps its caller's context, such as a `progress` block.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context

from whenwhere.core.progress import track

CORES = os.cpu_count() or 1
WORKERS = min(CORES, 4)
"""Each may hold a decoder's pictures, so more would cost much memory."""


def side_by_side[Item, Result](work: Callable[[Item], Result], items: Sequence[Item], label: str = "") -> list[Result]:
    """`work` on each item, several at a time. With a `label`, progress is reported."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(WORKERS) as pool:
        results = pool.map(lambda context, item: context.run(work, item), [copy_context() for _ in items], items)
        try:
            return list(track(results, label, len(items)) if label else results)
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def ahead[Item](items: Iterator[Item], count: int) -> Iterator[Iterator[Item]]:
    """The items, none of which is None. From now on another thread keeps up to `count` of them ready."""
    pool, context = ThreadPoolExecutor(1), copy_context()

    def ask() -> Future[Item | None]:
        return pool.submit(context.run, lambda: next(items, None))

    coming = deque(ask() for _ in range(count))

    def given() -> Iterator[Item]:
        while (item := coming.popleft().result()) is not None:
            coming.append(ask())
            yield item

    try:
        yield given()
    finally:
        pool.shutdown(cancel_futures=True)

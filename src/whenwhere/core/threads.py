"""Work on other threads. Decoders and networks release the GIL, so they do run side by side."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = os.cpu_count() or 1
WORKERS = min(CORES, 4)
"""Each may hold a decoder's pictures, so more would cost much memory."""


def side_by_side(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, several at a time. The caller's `progress` block holds in each."""
    if len(items) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(WORKERS) as pool:
        return list(pool.map(lambda context, item: context.run(work, item), [copy_context() for _ in items], items))


@contextmanager
def ahead(items: Iterator[Item], count: int) -> Iterator[Iterator[Item]]:
    """The items, none of which is None. From now on another thread keeps up to `count` of them ready."""
    pool = ThreadPoolExecutor(1)
    coming = deque(pool.submit(next, items, None) for _ in range(count))

    def given() -> Iterator[Item]:
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item

    try:
        yield given()
    finally:
        pool.shutdown(cancel_futures=True)

"""Progress of long work, which goes to standard error or to a caller's sink, and its cancellation."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

from whenwhere.core.errors import Cancelled

Sink = Callable[[str, int, int], object]
"""Called with a label, the number of items done, and their total."""

log = logging.getLogger("whenwhere")

_BAR_DELAY_SECONDS, _FIRST_LINE_SECONDS, _LINE_SECONDS = 1.0, 3.0, 10.0
"""Quick work shows nothing. Lines stay in a log, so they start later than a bar and come seldom."""

_listener: ContextVar[tuple[Sink | None, Event | None]] = ContextVar("listener", default=(None, None))


@contextmanager
def progress(sink: Sink | None = None, cancel: Event | None = None) -> Iterator[None]:
    """Within the block, and for this thread's or task's work only, send progress to `sink(label, done, total)`.

    Once `cancel` is set, from any thread, work raises `Cancelled` before its next item. What is not given is
    inherited from an enclosing block.
    """
    outer_sink, outer_cancel = _listener.get()
    token = _listener.set((outer_sink if sink is None else sink, cancel or outer_cancel))
    try:
        yield
    finally:
        _listener.reset(token)


def track[Item](items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Pass `items` through, reporting each when the caller is done with it. Any thread may consume them."""
    sink, cancel = _listener.get()

    def report(done: int) -> None:
        if sink is not None:
            sink(label, done, total)
        if cancel and cancel.is_set():
            raise Cancelled(f"Cancelled: {label}, after {done} of {total}.")

    def tracked() -> Iterator[Item]:
        report(0)
        for done, item in enumerate(_shown(items, label, total) if sink is None else items, 1):
            yield item
            report(done)

    return tracked()


def _shown[Item](items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """A bar on a terminal, and an occasional line elsewhere. Setting the `whenwhere` logger to ERROR hides both."""
    if not log.isEnabledFor(logging.WARNING):
        yield from items
    elif sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(items, label, total, leave=False, delay=_BAR_DELAY_SECONDS, dynamic_ncols=True)
    else:
        due = time.monotonic() + _FIRST_LINE_SECONDS
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() > due:
                print(f"{label}: {done} of {total}", file=sys.stderr)
                due = time.monotonic() + _LINE_SECONDS

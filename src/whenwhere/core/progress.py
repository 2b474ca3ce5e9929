"""Progress of long work, on standard error."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
log = logging.getLogger("whenwhere")

_QUIET_SECONDS = 1.0
_LINE_SECONDS = 10.0


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Pass `items` through, showing a bar on a terminal and an occasional line elsewhere.

    Quick work shows nothing. Setting the `whenwhere` logger to ERROR hides progress.
    """
    if not log.isEnabledFor(logging.WARNING):
        yield from items
    elif sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(items, label, total, leave=False, delay=_QUIET_SECONDS, dynamic_ncols=True)
    else:
        shown = time.monotonic() - _LINE_SECONDS + 3 * _QUIET_SECONDS
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() - shown > _LINE_SECONDS:
                print(f"{label}: {done} of {total}", file=sys.stderr)
                shown = time.monotonic()

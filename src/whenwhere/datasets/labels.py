"""Labelled rows made fit for use, with an account of every row that was changed or left out."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from whenwhere.core.errors import InputError
from whenwhere.core.sample import Sample
from whenwhere.datasets.media import exists

log = logging.getLogger(__name__)

_ROUNDING_SECONDS = 1e-3


@dataclass(frozen=True)
class RowCounts:
    read: int
    used: int
    clamped: int
    """Cut back to the video's length, and used."""
    dropped: int
    """Empty or backwards once clamped."""
    missing: int
    """Their video was not found."""


def with_footage(samples: list[Sample], file: Path) -> list[Sample]:
    """The samples whose video exists. The others are counted and named."""
    present = {path for path in {sample.path for sample in samples} if exists(path)}
    if not present:
        raise InputError(
            f"{file}, {samples[0].place}: {samples[0].path} does not exist, and nor does any other row's video. "
            "Paths are relative to the rows file, or to --media."
        )
    _announce(file, "were left out because their video is missing", [s for s in samples if s.path not in present])
    return [sample for sample in samples if sample.path in present]


def clean_labels(
    samples: list[Sample], file: Path, duration_of: Callable[[Sample], float] | None = None
) -> tuple[list[Sample], RowCounts]:
    """Clamp windows to the video, then drop empty ones.

    With `duration_of`, which measures footage, rows need their footage and gain a duration if they lack one.
    """
    available = with_footage(samples, file) if duration_of else samples
    kept, clamped, dropped = [], [], []
    for sample in available:
        duration = sample.duration or (duration_of(sample) if duration_of else None)
        limit = duration or float("inf")
        windows = tuple((max(a, 0.0), min(b, limit)) for a, b in sample.windows if max(a, 0) < min(b, limit))
        if not windows and not sample.absent:
            dropped.append(sample)
            continue
        if len(windows) < len(sample.windows) or any(a < 0 or b > limit + _ROUNDING_SECONDS for a, b in sample.windows):
            clamped.append(sample)
        kept.append(replace(sample, windows=windows, duration=duration))
    _announce(file, "were clamped to the length of their video", clamped)
    _announce(file, "were dropped because their span is empty, backwards or past the video's end", dropped)
    if not kept:
        raise InputError(f"{file} has no usable rows. Each start must come before its end, inside the video.")
    return kept, RowCounts(len(samples), len(kept), len(clamped), len(dropped), len(samples) - len(available))


def _announce(file: Path, what: str, samples: list[Sample]) -> None:
    if samples:
        names = [f"{sample.place} ({sample.video})" for sample in samples]
        more = f" and {len(names) - 5} more (--verbose lists them)" if len(names) > 5 else ""
        log.warning("%s: %d rows %s: %s%s.", file, len(names), what, ", ".join(names[:5]), more)
        log.debug("In full: %s.", ", ".join(names))

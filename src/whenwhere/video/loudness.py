"""Sound as a speech model takes it, cut into clips that leave out silence and steady noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from whenwhere.video.source import Video

STEP_SECONDS = 0.1
_SPEECH_HERTZ = (200, 4000)
_SILENCE_DB = -70
_RISE_DB, _NEARBY_STEPS = 4, 10
"""Speech rises this far above the quietest step within a second of it. Hum, hiss and wind from a fan do not."""
_MARGIN_STEPS = 3
_BREAK_STEPS = 40
"""A clip ends at a silence this long, after which Whisper tends to stop or to lose its place."""


def mono_samples(video: Video, start: float, end: float, rate: int) -> np.ndarray:
    """The default track between two times, as float32. Empty if there is none."""
    import av

    resampler = av.AudioResampler("flt", "mono", rate)
    frames = (mono for frame in video.sound(start, end) or () for mono in resampler.resample(frame))
    return np.nan_to_num(np.concatenate([np.zeros(0, np.float32), *(mono.to_ndarray()[0] for mono in frames)]))


def speech_levels(samples: np.ndarray, rate: int) -> np.ndarray:
    """The power of each step in the band of speech, in decibels below full scale."""
    size = round(rate * STEP_SECONDS)
    steps = np.pad(samples, (0, -len(samples) % size)).reshape(-1, size) * np.hanning(size).astype(np.float32)
    low, high = (round(hertz * STEP_SECONDS) for hertz in _SPEECH_HERTZ)
    return 10 * np.log10((np.abs(np.fft.rfft(steps)[:, low:high] / size) ** 2).sum(1) * 16 / 3 + 1e-12)


def active_steps(levels: np.ndarray) -> np.ndarray:
    """Whether each step may hold speech."""
    floor = _nearby(levels, _NEARBY_STEPS).min(1)
    return _nearby((levels > _SILENCE_DB) & (levels > floor + _RISE_DB), _MARGIN_STEPS).max(1)


def clip_spans(levels: np.ndarray, active: np.ndarray, longest: int) -> list[tuple[int, int]]:
    """Spans of at most `longest` steps that cover the active ones. Long sound is cut at its quietest place."""
    spans, steps, smooth = [], np.flatnonzero(active), _nearby(levels, 1).mean(1)
    for run in np.split(steps, np.flatnonzero(np.diff(steps) > _BREAK_STEPS) + 1):
        while len(run):
            first, last = int(run[0]), int(run[-1]) + 1
            if last - first > longest:
                earliest = first + 2 * longest // 3
                last = earliest + int(smooth[earliest : first + longest].argmin())
            spans.append((first, int(run[run < last][-1]) + 1))
            run = run[run >= last]
    return spans


def _nearby(values: np.ndarray, reach: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)

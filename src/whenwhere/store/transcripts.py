"""A video's transcript: from its subtitles, or by transcribing its sound a few minutes at a time, each cached."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whenwhere.core.cache import Cache
from whenwhere.core.errors import InputError
from whenwhere.core.progress import track
from whenwhere.core.transcript import Transcript, Word
from whenwhere.encoders.whisper import RATE, WINDOW_SECONDS, Transcriber, load_transcriber
from whenwhere.video.loudness import STEP_SECONDS, active_steps, clip_spans, mono_samples, speech_levels
from whenwhere.video.reader import check_header, open_video
from whenwhere.video.source import Video
from whenwhere.video.subtitles import embedded_subtitles, read_subtitles

log = logging.getLogger(__name__)

_VERSION = 2
_BLOCK_SECONDS = 200
"""About a batch of clips, and the most work that a kill can lose."""
_BATCH = 8
_CLIP_STEPS = round(WINDOW_SECONDS / STEP_SECONDS)
_UNHEARD_STEPS = 30
"""Whisper can stop early, so 3 s or more of sound after a clip's last word is decoded again."""


class SpeechSettings(NamedTuple):
    model: str | None = None
    """A Whisper model's name. None is the default."""
    language: str | None = None
    """A code such as `de`. None detects it."""

    def transcriber(self) -> Transcriber:
        """Raises `InputError` unless the model is at hand and knows the language."""
        transcriber = load_transcriber(self.model)
        known = transcriber.languages or ["en"]
        if self.language and self.language not in known:
            raise InputError(f"{transcriber.name} has no language {self.language!r}. Give one of {', '.join(known)}.")
        return transcriber


def subtitles(video: Path, files: Sequence[Path], language: str | None) -> Transcript | None:
    """From the first of the `files` that is of speech, or else from the video's own text track."""
    for number, file in enumerate(files, 1):
        if transcript := read_subtitles(file):
            if others := ", ".join(other.name for other in files[number:]):
                log.info("Reading %s, and not %s. --language chooses among them.", file, others)
            return transcript
    return embedded_subtitles(video, language) if video.is_file() else None


def transcribe(path: Path, settings: SpeechSettings) -> Transcript | None:
    """None if the video has no sound track."""
    cache, video, transcriber = Cache(), open_video(path), load_transcriber(settings.model)
    if not video.default_channels:
        return None
    key = f"{cache.fingerprint(path, check_header)}/speech/{_VERSION}/{transcriber.identity}/{settings.language}"
    words, start, count = [], 0.0, ceil(video.duration / _BLOCK_SECONDS)
    for number in track(range(count), f"Transcribing {path.name}", count):
        end = min(video.duration, (number + 1) * _BLOCK_SECONDS)
        block = cache.remember(f"{key}/{number}", partial(_block, video, start, end, settings))
        start, heard = json.loads(block.tobytes())
        words += [Word(*word) for word in heard]
    return Transcript(tuple(words), transcriber.name)


def _block(video: Video, start: float, end: float, settings: SpeechSettings) -> np.ndarray:
    """As the bytes of JSON: the time at which the next block starts, and the words before it."""
    samples, step = mono_samples(video, start, end, RATE), round(RATE * STEP_SECONDS)
    levels = speech_levels(samples, RATE)
    active = active_steps(levels)
    clips = clip_spans(levels, active, _CLIP_STEPS)
    is_cut = end < video.duration and clips and clips[-1][1] == len(levels)
    following = start + clips.pop()[0] * STEP_SECONDS if is_cut else end

    words: list[Word] = []
    while clips:
        batch, clips = clips[:_BATCH], clips[_BATCH:]
        heard = settings.transcriber().transcribe([samples[a * step : b * step] for a, b in batch], settings.language)
        for (first, last), own in zip(batch, heard, strict=True):
            origin = start + first * STEP_SECONDS
            words += [Word(text, round(origin + a, 2), round(origin + b, 2)) for text, a, b in own]
            if own and active[(rest := first + ceil(own[-1].end / STEP_SECONDS)) : last].sum() >= _UNHEARD_STEPS:
                clips.append((rest, last))
    words.sort(key=lambda word: word.start)
    return np.frombuffer(json.dumps([following, words]).encode(), np.uint8)

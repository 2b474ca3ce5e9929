"""Speech to timed words, with a Whisper model."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from whenwhere.core.errors import InputError
from whenwhere.core.transcript import Word, spoken_words, word_text
from whenwhere.encoders.converted import converted_folder, ensure_part
from whenwhere.encoders.hub import load_pretrained
from whenwhere.encoders.names import DEFAULT_TRANSCRIBER, TRANSCRIBERS, canonical
from whenwhere.encoders.pretrained import Pretrained
from whenwhere.encoders.runtime import Graph, Network
from whenwhere.encoders.word_times import token_spans

RATE, WINDOW_SECONDS = 16000, 30
_FFT, _HOP, _FRAME_SECONDS = 400, 160, 0.02
_MAX_TOKENS = 440
"""What the decoder's 448 positions leave after the prompt. Scripts with few tokens of their own need them."""
_LOOP_TOKENS, _LOOP_REPEATS = 12, 3
"""A text that ends in a phrase said this often, over at least this many tokens, is a decoding loop."""
_RELEASE_SECONDS = 0.15
"""Before a pause, attention moves on this long before the last sound has died away."""
_NO_SPEECH_WEIGHT, _LEAST_CONFIDENCE = 2.0, -1.5
"""A text is dropped if its mean log-probability, less this multiple of the chance of no speech, is under the bound."""


@dataclass
class Hypothesis:
    """The greedy decoding of one clip, with each token's log-probability and [heads, T] cross-attention."""

    no_speech: float
    tokens: list[int] = field(default_factory=list)
    log_probabilities: list[float] = field(default_factory=list)
    attention: list[np.ndarray] = field(default_factory=list)


class Transcriber(Pretrained):
    parts = ("vocabulary", "audio", "text")

    @property
    def languages(self) -> dict[str, int]:
        """The token of each language's code. Empty for an English-only model."""
        return self._shape["languages"]

    def transcribe(self, clips: Sequence[np.ndarray], language: str | None = None) -> list[list[Word]]:
        """The words of each clip of at most 30 s at 16 kHz, timed from its start. Clips are decoded as one batch."""
        audio = np.concatenate([self._encoder(log_mel_spectrogram(clip, self._filters)[None])[0] for clip in clips])
        decoded = self._decode(audio, language)
        return [self._words(found, len(clip) / RATE) for found, clip in zip(decoded, clips, strict=True)]

    def convert(self) -> None:
        self.transcribe([np.zeros(RATE, np.float32)])

    def _decode(self, audio: np.ndarray, language: str | None) -> list[Hypothesis]:
        """Unlike in Whisper's own decoding, "[Music]" and the like are allowed: barring them makes it invent words."""
        special: Callable[[str], Any] = self._tokenizer.token_to_id
        count = len(audio)
        end, rows = special("<|endoftext|>"), np.arange(count)
        past = np.zeros((self._shape["layers"], count, 0, audio.shape[-1]), np.float32)

        def step(tokens: Any) -> tuple[np.ndarray, np.ndarray]:
            nonlocal past
            logits, inputs, attention = self._decoder(
                np.full(len(rows), tokens), np.array([past.shape[2]]), past, audio
            )
            past = np.concatenate([past, inputs], 2)
            return logits, attention

        first = np.exp(_log_softmax(step(special("<|startoftranscript|>"))[0]))
        no_speech = first[:, special("<|nospeech|>") or special("<|nocaptions|>")]
        found = [Hypothesis(float(probability)) for probability in no_speech]
        if self.languages:
            ids = np.array([self.languages[language]] if language else list(self.languages.values()))
            step(ids[(first[:, ids] * first[:, ids].sum(0)).argmax(1)])  # The batch's languages are each clip's prior.
            step(special("<|transcribe|>"))
        tokens = np.full(count, special("<|notimestamps|>"))
        for _ in range(_MAX_TOKENS):
            logits, attention = step(tokens)
            scores = _log_softmax(logits[:, : end + 1])
            tokens, going = scores.argmax(1), np.ones(len(rows), bool)
            for n, row in enumerate(rows):
                found[row].tokens.append(int(tokens[n]))
                found[row].log_probabilities.append(float(scores[n, tokens[n]]))
                found[row].attention.append(attention[n])
                going[n] = tokens[n] != end and not _loop_start(found[row].tokens)
            if not going.any():
                break
            if not going.all():
                rows, tokens, past, audio = rows[going], tokens[going], past[:, going], audio[going]
        return found

    def _words(self, found: Hypothesis, seconds: float) -> list[Word]:
        tokens = found.tokens[: _loop_start(found.tokens) or None]
        stream = DecodeStream(skip_special_tokens=True)
        pieces = [stream.step(self._tokenizer, token) or "" for token in tokens]  # A letter may take several tokens.
        words = list(spoken_words("".join(pieces)))
        confidence = np.mean(found.log_probabilities[: len(tokens)]) - _NO_SPEECH_WEIGHT * found.no_speech
        if not words or confidence < _LEAST_CONFIDENCE:
            return []
        frames = max(1, round(seconds / _FRAME_SECONDS))
        spans = token_spans(np.stack(found.attention[: len(tokens)])[..., :frames]) * _FRAME_SECONDS
        ends = np.cumsum([len(piece) for piece in pieces])
        timed = []
        for word in words:
            letters = [word.start() + n for n, letter in enumerate(word[0]) if letter.isalnum()]
            first, last = np.searchsorted(ends, [letters[0], letters[-1]], "right")
            timed.append(Word(word_text(word), float(spans[first, 0]), float(spans[last, 1])))
        limits = [*(word.start for word in timed[1:]), seconds]
        return [
            word._replace(end=max(word.start + _FRAME_SECONDS, min(word.end + _RELEASE_SECONDS, limit)))
            for word, limit in zip(timed, limits, strict=True)
        ]

    @cached_property
    def _checkpoint(self) -> Any:
        return load_pretrained(self._source, "whisper")

    @cached_property
    def _vocabulary(self) -> Path:
        def write(draft: Path) -> None:
            model = self._checkpoint
            from whenwhere.encoders.speech_graphs import write_vocabulary

            write_vocabulary(model, self._source, draft, RATE, _FFT)

        ensure_part(folder := self._folder / "vocabulary", write)
        return folder

    @cached_property
    def _shape(self) -> dict[str, Any]:
        return json.loads((self._vocabulary / "shape.json").read_bytes())

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self._vocabulary / "tokenizer.json"))

    @cached_property
    def _filters(self) -> np.ndarray:
        return np.load(self._vocabulary / "filters.npy")

    @cached_property
    def _encoder(self) -> Network:
        def build() -> Graph:
            from whenwhere.encoders.speech_graphs import encoder_graph

            return encoder_graph(self._checkpoint)

        return self._load("audio", build)

    @cached_property
    def _decoder(self) -> Network:
        def build() -> Graph:
            from whenwhere.encoders.speech_graphs import decoder_graph

            return decoder_graph(self._checkpoint, self._source)

        network = self._load("text", build)
        vars(self).pop("_checkpoint", None)  # Only a first run loads it.
        return network


def log_mel_spectrogram(samples: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """[bands, 3000], of a clip padded with silence to 30 s."""
    padded = np.pad(np.pad(samples, (0, RATE * WINDOW_SECONDS - len(samples))), _FFT // 2, "reflect")
    frames = sliding_window_view(padded, _FFT)[::_HOP][:-1] * np.hanning(_FFT + 1)[:-1].astype(np.float32)
    mel = np.log10((np.abs(np.fft.rfft(frames)) ** 2 @ filters).clip(min=1e-10))
    return np.ascontiguousarray((mel.clip(min=mel.max() - 8).T + 4) / 4, np.float32)


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def _loop_start(tokens: list[int]) -> int:
    """Where the first repeat begins, if the tokens end in a loop. Otherwise 0."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        length = max(_LOOP_TOKENS, _LOOP_REPEATS * period)
        if length <= len(tokens) and tokens[-length:-period] == tokens[period - length :]:
            return len(tokens) - length + period
    return 0


def load_transcriber(name: str | None) -> Transcriber:
    """The Whisper model with this short name, hub name or folder. Nothing is downloaded until it is used."""
    name = canonical(name or DEFAULT_TRANSCRIBER)
    if name not in TRANSCRIBERS and len(Path(name).parts) < 2:
        raise InputError(
            f"There is no speech model called {name}. "
            f"Use {', '.join(TRANSCRIBERS)}, or the hub name or folder of a Whisper model."
        )
    return _shared(name, converted_folder(TRANSCRIBERS.get(name, name)))


_shared = lru_cache(maxsize=4)(Transcriber)

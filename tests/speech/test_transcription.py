import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from clips import ffmpeg

import whenwhere
from whenwhere.encoders.whisper import RATE, Transcriber, _loop_start
from whenwhere.store import transcripts
from whenwhere.video.loudness import active_steps, clip_spans, speech_levels

TINY = {"speech_model": "whisper-tiny"}


def test_speech_is_transcribed_with_its_times_and_music_is_not(talk, tmp_path):
    words = whenwhere.transcript(talk, **TINY).words
    starts = {word.text.strip(" ,.").lower(): word.start for word in words}
    spoken = {"welcome": 5.15, "ferry": 6.63, "noon": 8.36, "dog": 9.7}
    assert {word: starts[word] for word in spoken} == pytest.approx(spoken, abs=0.3)
    assert (words[0].text, words[-1].end) == (" Welcome", pytest.approx(10.8, abs=0.3))
    ffmpeg("-i", talk, "-t 4.9 -c copy", tmp_path / "tune.mkv")
    assert whenwhere.transcript(tmp_path / "tune.mkv", **TINY).words == ()


def test_indexing_transcribes_on_an_executor_and_resumes(talk, film, tmp_path, monkeypatch):
    def transcribe(self, clips, language):
        calls.append(len(clips))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return [[whenwhere.core.transcript.Word(f" {language}{len(calls)}", 0, len(clip) / RATE)] for clip in clips]

    calls, folder, library = [], tmp_path / "footage", tmp_path / "library"
    folder.mkdir()
    shutil.copy(talk, folder), shutil.copy(film, folder)
    monkeypatch.setattr(Transcriber, "transcribe", transcribe)
    monkeypatch.setattr(transcripts, "_BLOCK_SECONDS", 8)
    monkeypatch.setattr(transcripts, "_CLIP_STEPS", 60)
    with pytest.raises(KeyboardInterrupt):
        whenwhere.index(folder, library, language="fi", **TINY)
    with ThreadPoolExecutor(1) as executor:
        assert whenwhere.index(folder, library, language="fi", cluster=executor, **TINY).transcripts == 1
    first, *rest = whenwhere.transcript(folder / talk.name, library=library).words
    assert (first.text, rest[0].text, rest[0].start) == (" fi1", " fi3", pytest.approx(first.end, abs=0.11))
    assert whenwhere.index(folder, library, **TINY).transcripts == whenwhere.index(folder, library).transcripts == 0
    with pytest.raises(whenwhere.InputError, match="has no language 'xx'"):
        whenwhere.index(folder, library, language="xx", **TINY)


def test_silence_and_steady_noise_are_left_out_and_long_sound_is_cut_where_it_is_quiet():
    seconds = np.arange(70 * RATE) / RATE
    gain = 0.003 + 0.1 * ((seconds > 10) & (seconds < 55) & (abs(seconds - 35) > 0.3) & (seconds % 0.5 < 0.3))
    levels = speech_levels(gain * np.random.default_rng(0).standard_normal(len(seconds)), RATE)
    assert np.ravel(clip_spans(levels, active_steps(levels), 300)) == pytest.approx([100, 350, 350, 550], abs=5)


def test_a_decoding_loop_is_cut_after_its_first_turn():
    assert _loop_start([9, *[1, 2, 3, 4, 5] * 3]) == 6
    assert _loop_start([9, *[1, 2] * 4]) == 0

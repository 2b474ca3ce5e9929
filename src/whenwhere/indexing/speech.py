"""Bringing a library's transcripts and recording starts up to date. It follows the reading of the pictures."""

import json
import logging
from concurrent.futures import Executor
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from whenwhere.core.errors import InputError
from whenwhere.core.progress import track
from whenwhere.core.transcript import Transcript
from whenwhere.encoders.hub import ModelUnavailable
from whenwhere.encoders.sentences import load_sentence_encoder
from whenwhere.indexing.tasks import run_tasks, workers_died
from whenwhere.store.library import Entry, Library
from whenwhere.store.library_speech import LibrarySpeech, Recording
from whenwhere.store.speech_index import SpeechIndex
from whenwhere.store.transcripts import SpeechSettings, subtitles, transcribe
from whenwhere.video.reader import open_video
from whenwhere.video.recording_start import stated_start
from whenwhere.video.subtitles import subtitle_files

log = logging.getLogger(__name__)


class SpeechTask(NamedTuple):
    file: Path
    digest: str
    subtitles: list[Path]
    state: str
    """Of those files."""
    settings: SpeechSettings
    transcribes: bool
    kept: str | None
    """The transcriber of the stored transcript, if that is to stay unless there are subtitles."""


def read_speech(task: SpeechTask) -> tuple[Recording, Transcript | None] | str:
    """What was read, or why it could not be. It runs on a worker, and does not write to the library."""
    try:
        transcript = subtitles(task.file, task.subtitles, task.settings.language)
        transcriber, has_sound = "" if transcript else task.kept, bool(open_video(task.file).default_channels)
        if transcriber is None and task.transcribes and (transcript := transcribe(task.file, task.settings)):
            transcriber = json.dumps([transcript.source, task.settings.language])
        return Recording(stated_start(task.file), has_sound, task.state, transcriber), transcript
    except ModelUnavailable:
        raise
    except (InputError, PermissionError, FileNotFoundError) as error:
        return str(error)


def index_speech(
    library: Library, folders: list[Path], settings: SpeechSettings, transcribes: bool, executor: Executor | None
) -> tuple[int, dict[str, str]]:
    """Returns the number of transcripts written, and the error of each video whose speech could not be read."""
    store, written, errors = LibrarySpeech(library), 0, {}
    entries = [entry for entry in library.entries() if any(map(entry.path.is_relative_to, folders))]
    tasks = _tasks([entry for entry in entries if entry.is_current()], store, settings, transcribes)
    with closing(run_tasks(read_speech, tasks, executor, lambda task: workers_died(task.file))) as results:
        for task, result in track(results, "Transcribing" if transcribes else "Reading subtitles", len(tasks)):
            if isinstance(result, str):
                log.warning("The speech of %s is not indexed: %s", task.file, result)
                errors[str(task.file)] = result
            else:
                store.put(task.digest, *result)
                written += result[1] is not None
    try:
        _embed(store)
    except ModelUnavailable as error:
        log.warning("Speech is indexed by its words, and not yet by its meaning. %s", error)
    return written, errors


def _tasks(entries: list[Entry], store: LibrarySpeech, settings: SpeechSettings, transcribes: bool) -> list[SpeechTask]:
    """Of copies of one video, the one with subtitles is read."""
    known, beside = store.recordings(), subtitle_files((entry.path for entry in entries), settings.language)
    tasks = []
    for entry in {entry.digest: entry for entry in sorted(entries, key=lambda e: bool(beside[e.path]))}.values():
        before, files = known.get(entry.digest), beside[entry.path]
        state, language = _state(files), settings.language
        old_state, old_language = json.loads(before.subtitles) if before else (None, None)
        is_current = old_state == state and language in (None, old_language)
        kept = before.transcriber or None if before else None
        if kept and transcribes and not _suits(kept, settings):
            kept = None
        is_unheard = before and before.has_sound and before.transcriber != "" and not kept
        if not is_current or (transcribes and is_unheard):
            tasks.append(
                SpeechTask(entry.path, entry.digest, files, json.dumps([state, language]), settings, transcribes, kept)
            )
    return tasks


def _state(files: list[Path]) -> list[list[object]]:
    states: list[list[object]] = []
    for file in sorted(files):
        with suppress(OSError):  # Reading it will report this.
            states.append([file.name, file.stat().st_size, file.stat().st_mtime_ns])
    return states


def _suits(transcriber: str, settings: SpeechSettings) -> bool:
    """Whether a stored transcript was made as asked. A model or language that is not asked for is no objection."""
    model, language = json.loads(transcriber)
    return settings.language in (None, language) and (not settings.model or settings.transcriber().name == model)


def _embed(store: LibrarySpeech) -> None:
    if encoder := load_sentence_encoder():
        digests = [digest for digest, identity in store.encoders().items() if identity != encoder.identity]
        for digest in track(digests, "Indexing speech by meaning", len(digests)):
            if transcript := store.transcript(digest):
                store.put_passages(digest, SpeechIndex.of(transcript, encoder), encoder.identity)

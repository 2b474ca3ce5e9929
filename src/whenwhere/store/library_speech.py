"""What a library keeps of each video besides its pictures: its transcript, and the start that its metadata states."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from whenwhere.core.transcript import Transcript, Word
from whenwhere.store.library import Library
from whenwhere.store.speech_index import SpeechIndex

_PAGE = 200
"""Speech indexes are read this many at a time, to bound memory and to let a writer in."""


class Recording(NamedTuple):
    started: str
    """See `stated_start`."""
    has_sound: bool
    subtitles: str
    """The state of the subtitle files, and the language asked for, when subtitles were last looked for."""
    transcriber: str | None
    """The model and language that transcribed it. Empty if it has subtitles, and None if it has no transcript."""


class LibrarySpeech:
    """Changes are made while `writing`."""

    def __init__(self, library: Library) -> None:
        self.library = library

    def recordings(self) -> dict[str, Recording]:
        """By digest."""
        return {digest: Recording(*rest) for digest, *rest in self.library.select(3, "SELECT * FROM recordings")}

    def transcript(self, digest: str) -> Transcript | None:
        for source, words in self.library.select(3, "SELECT source, words FROM transcripts WHERE digest = ?", digest):
            return Transcript(tuple(Word(*word) for word in json.loads(words)), source)
        return None

    def encoders(self) -> dict[str, str]:
        """By digest, the identity of the sentence encoder that embedded each transcript. Empty if none has."""
        return dict(self.library.select(3, "SELECT digest, encoder FROM transcripts"))

    def indexes(self, digests: list[str]) -> Iterator[tuple[str, SpeechIndex]]:
        query = "SELECT digest, letters, edges, passages, vectors FROM transcripts "
        query += "WHERE digest IN (SELECT value FROM json_each(?))"
        for first in range(0, len(digests), _PAGE):
            for digest, *parts in self.library.select(3, query, json.dumps(digests[first : first + _PAGE])):
                yield digest, SpeechIndex.from_bytes(*parts)

    def put(self, digest: str, recording: Recording, transcript: Transcript | None) -> None:
        """With no transcript, the stored one stays unless the recording says that there is none."""
        with self.library.database() as database:
            database.execute("REPLACE INTO recordings VALUES (?, ?, ?, ?, ?)", (digest, *recording))
            if recording.transcriber is None:
                database.execute("DELETE FROM transcripts WHERE digest = ?", (digest,))
            elif transcript:
                parts = (part.tobytes() for part in SpeechIndex.of(transcript, None))
                row = (
                    digest,
                    "",
                    transcript.source.encode(errors="replace").decode(),
                    *parts,
                    json.dumps(transcript.words),
                )
                database.execute("REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)

    def put_passages(self, digest: str, index: SpeechIndex, encoder: str) -> None:
        with self.library.database() as database:
            row = encoder, index.passages.tobytes(), index.vectors.tobytes(), digest
            database.execute("UPDATE transcripts SET encoder = ?, passages = ?, vectors = ? WHERE digest = ?", row)

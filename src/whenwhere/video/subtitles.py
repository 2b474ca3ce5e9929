"""Subtitles as timed words: from an SRT or WebVTT file beside a video, or from a text track inside it."""

import html
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from whenwhere.core.errors import InputError
from whenwhere.core.paths import SUBTITLE_SUFFIXES, VIDEO_SUFFIXES
from whenwhere.core.transcript import Transcript, Word, spoken_words, word_text
from whenwhere.video.reader import open_video

log = logging.getLogger(__name__)

EXPORT_HEADER = "WEBVTT - moments found by whenwhere"
"""Our own exports are sentences that were searched for, and not what is said."""
MAX_BYTES = 64 * 2**20
_TIME = r"(?:(\d+):)?(\d\d?):(\d\d?)(?:[.,](\d+))?"
_TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*-+>[ \t]*{_TIME}.*$", re.MULTILINE)
_WORD_TIME = re.compile(rf"<{_TIME}>")
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|\{\\[^{}]*\}")
_TRACK_NAME = re.compile(r"[a-z]{2,3}([-_][a-z0-9]+)*|default|forced")
_MOST_WORDS_A_SECOND = 25
"""Five times the fastest speech. Drones write their telemetry as subtitles, at hundreds of words a second."""
_MOST_SECONDS_A_LETTER = 0.25
"""A cue may stay up long after its words were said."""


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def subtitle_files(videos: Iterable[Path], language: str | None = None) -> dict[Path, list[Path]]:
    """Each video's files, such as `a.srt`, `a.en.vtt` or `a.mp4.srt` for `a.mp4`, with the preferred one first."""
    folders: dict[Path, dict[str, list[Path]]] = {}
    found = {}
    for video in videos:
        if video.parent not in folders:
            folders[video.parent] = _by_stem(video.parent)
        files = folders[video.parent].get(video.stem.lower(), [])
        found[video] = sorted(
            files, key=lambda f: (f".{language}" not in f.stem.lower(), ".forced" in f.stem, len(f.name), f.name)
        )
    return found


def _by_stem(folder: Path) -> dict[str, list[Path]]:
    """The subtitle files that each stem may have. A file goes to the video whose name is most like its own."""
    try:
        listed = list(folder.iterdir())
    except OSError:  # A folder may be entered and still not be listed.
        return {}
    videos = {file.stem.lower() for file in listed if file.suffix.lower() in VIDEO_SUFFIXES}
    files: dict[str, list[Path]] = {}
    for file in listed:
        stem = file.stem.lower() if file.suffix.lower() in SUBTITLE_SUFFIXES else ""
        while stem:
            files.setdefault(stem, []).append(file)
            shorter, _, last = stem.rpartition(".")
            is_tag = f".{last}" in VIDEO_SUFFIXES or _TRACK_NAME.fullmatch(last)
            stem = shorter if is_tag and stem not in videos else ""
    return files


def read_subtitles(file: Path) -> Transcript | None:
    """None, with a notice, if the file is not of speech."""
    try:
        if not file.is_file() or file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file} is over {MAX_BYTES >> 20} MB, or is not a file. Move it away from the video.")
        data = file.read_bytes()
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from error
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        log.warning("%s is not UTF-8, and is read as Western European. If it is not, save it as UTF-8.", file)
        text = data.decode("cp1252", "replace")
    if text.startswith(EXPORT_HEADER):
        return None
    if not (words := timed_words(_cues(text.replace("\r\n", "\n").replace("\r", "\n")))):
        log.warning("Skipped: %s holds no subtitles of speech, as SRT or WebVTT.", file)
    return Transcript(words, file.name) if words else None


def _cues(text: str) -> list[Cue]:
    timings, cues = list(_TIMING.finditer(text)), []
    for timing, following in zip(timings, [*timings[1:], None], strict=False):
        body = text[timing.end() : following.start() if following else None].rstrip(" \t")
        if "\n\n" not in body and following:
            body = re.sub(r"\n\d+\s*$", "", body)  # The next cue's number, with no empty line before it.
        body = body.partition("\n\n")[0]
        cues.append(Cue(_seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:]), body))
    return cues


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")


def embedded_subtitles(path: Path, language: str | None = None) -> Transcript | None:
    """The words of the video's text track: the one in that language, or else the default one."""
    import av
    from av.stream import Disposition
    from av.subtitles.subtitle import AssSubtitle

    from whenwhere.video.container import open_container, packets

    with open_container(path) as (container, picture):
        tracks = [track for track in container.streams.subtitles if track.codec_context]
        tracks = [track for track in tracks if track.codec_context.codec.text_sub]
        if not tracks:
            if container.streams.subtitles:
                log.warning("The subtitles in %s are pictures, which are not read.", path)
            return None
        lead = open_video(path).lead
        track = max(
            tracks,
            key=lambda track: (
                bool(language) and (track.language or "").startswith(language or ""),
                Disposition.forced not in track.disposition,
                Disposition.default in track.disposition,
            ),
        )
        origin, cues = float((picture.start_time or 0) * (picture.time_base or 0)) - lead, []
        for packet in packets(container, track):
            start = float((packet.pts or 0) * packet.time_base) - origin
            with suppress(av.FFmpegError):
                parts = [part for part in track.decode(packet) if isinstance(part, AssSubtitle)]
                lines = [part.dialogue.decode(errors="replace") for part in parts]
                cues.append(Cue(start, start + float((packet.duration or 0) * packet.time_base), "\n".join(lines)))
    words = timed_words(cues)
    return Transcript(words, "embedded subtitles") if words else None


def timed_words(cues: list[Cue]) -> tuple[Word, ...]:
    """A cue's time is shared among its words by their lengths, unless it times them itself."""
    words: list[Word] = []
    shown, before, seconds = [""], Cue(0, -np.inf, ""), 0.0
    for cue in sorted(cues, key=lambda cue: cue.start):
        if not 0 <= cue.start < cue.end:
            continue
        lines = [line for line in _MARKUP.sub("", cue.text).split("\n") if line.strip()]
        plain = [" ".join(_WORD_TIME.sub("", line).split()) for line in lines]
        # Automatic captions roll: each cue starts with the line that the one before ended with.
        is_rolled = (
            cue.start <= before.end and plain[:1] == shown[-1:] and (len(plain) > 1 or cue.end - cue.start < 0.1)
        )
        shown, before, seconds = plain, cue, seconds + cue.end - cue.start
        words += _cue_words(cue._replace(text=" " + " ".join(lines[is_rolled:])))
    if len(words) > _MOST_WORDS_A_SECOND * seconds:
        return ()
    ordered: list[Word] = []
    for word in words:  # Where cues overlap, the words keep their order.
        start = max(word.start, ordered[-1].start) if ordered else word.start
        ordered.append(Word(word.text, round(start, 3), round(max(word.end, start + 0.01), 3)))
    return tuple(ordered)


def _cue_words(cue: Cue) -> list[Word]:
    parts = _WORD_TIME.split(cue.text)
    pieces = [html.unescape(piece) for piece in parts[::5]]
    places = np.cumsum([0, *map(len, pieces)])
    times = [cue.start, *(_seconds(*parts[n : n + 4]) for n in range(1, len(parts), 5))]
    times.append(min(cue.end, times[-1] + 1 + _MOST_SECONDS_A_LETTER * len(pieces[-1])))
    return [
        Word(word_text(word), *np.interp(word.span(), places, np.clip(times, cue.start, cue.end)).tolist())
        for word in spoken_words("".join(pieces))
    ]

import shutil

import pytest
from clips import ffmpeg, moving

import whenwhere
from whenwhere.api.speech import transcript
from whenwhere.core.transcript import Line
from whenwhere.store.library import Library
from whenwhere.store.library_labels import add_label, read_labels
from whenwhere.video.subtitles import read_subtitles, subtitle_files

SRT = "1\n00:00:01,000 --> 00:00:03,000\nA café opens.\n\n2\n00:00:05,000 --> 00:00:06,500\nIt is\nnoon.\n"
LINES = [Line("A café opens.", 1, 3), Line("It is noon.", 5, 6.5)]


@pytest.mark.parametrize(
    "data",
    [
        SRT.encode(),
        SRT.replace("\n", "\r\n").encode("utf-8-sig"),
        SRT.encode("utf-16"),
        SRT.replace("\n\n", "\n").encode("cp1252"),
        SRT.replace("café", '{\\an8}<font color="red">café</font>').encode() + b"\n3\n0:0:7,0 --> 0:0:9,0\n[Music]",
        b"WEBVTT\n\nNOTE no words\n\none\n00:01.000 --> 00:03.000 line:0\n<v Ann>A caf&eacute; opens.\n\n"
        b"NOTE nor here\n\n00:05.000 --> 00:06.500\nIt is noon.",
    ],
)
def test_every_way_of_saving_subtitles_gives_the_same_lines(tmp_path, data):
    (tmp_path / "a.srt").write_bytes(data)
    assert read_subtitles(tmp_path / "a.srt").lines() == LINES


def test_rolling_captions_give_each_word_once_at_its_own_time(tmp_path):
    text = "WEBVTT\n\n00:01.000 --> 00:03.000\n \nred<00:02.500><c> fox</c>\n\n00:03.000 --> 00:03.010\nred fox\n \n\n"
    (tmp_path / "a.vtt").write_text(text + "00:03.010 --> 00:04.000\nred fox\nruns\n")
    assert read_subtitles(tmp_path / "a.vtt").words == ((" red", 1, 2.5), (" fox", 2.5, 3), (" runs", 3.01, 4))


def test_telemetry_and_our_own_exports_are_not_speech(film, tmp_path):
    (tmp_path / "drone.srt").write_text("1\n00:00:00,000 --> 00:00:00,033\nFrameCnt: 1, DiffTime: 33ms\n")
    whenwhere.export(whenwhere.Answer("a cat", True, (whenwhere.Moment(str(film), 1, 2, 1),)), tmp_path / "a.vtt")
    assert read_subtitles(tmp_path / "drone.srt") is read_subtitles(tmp_path / "a.vtt") is None


def test_files_beside_a_video_are_told_from_its_neighbours(tmp_path):
    names = ["a.SRT", "a.mp4.srt", "a.de.vtt", "a.en.forced.srt"]
    for name in [*names, "a.2.srt", "a.old.srt", "ab.srt"]:
        (tmp_path / name).touch()
    (tmp_path / "a.old.mp4").touch()
    [found] = subtitle_files([tmp_path / "a.mp4"]).values()
    assert (found[0].name, {file.name for file in found}) == ("a.SRT", set(names))
    assert subtitle_files([tmp_path / "a.mp4"], "de")[tmp_path / "a.mp4"][0].name == "a.de.vtt"


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mov_text"), ("a.mkv", "srt"), ("a.mkv", "ass")])
def test_embedded_subtitles_count_from_the_first_frame(tmp_path, name, codec):
    (tmp_path / "words.srt").write_text(SRT, "utf-8")
    offset = "-output_ts_offset 5" * name.endswith("mkv")
    ffmpeg(moving(8, 4), "-i", tmp_path / "words.srt", f"-c:s {codec} {offset}", tmp_path / name)
    assert transcript(tmp_path / name).lines() == LINES


def test_a_library_follows_its_subtitle_files(film, tmp_path):
    (folder := tmp_path / "footage").mkdir()
    video, library = shutil.copy(film, folder / "a.mp4"), tmp_path / "library"
    whenwhere.index(folder, library)
    assert transcript(video, library=library) is None
    (folder / "a.en.srt").write_text(SRT, "utf-8")
    report = whenwhere.index(folder, library)
    assert (report.transcripts, report.skipped, whenwhere.index(folder, library).transcripts) == (1, {}, 0)
    folder.rename(tmp_path / "away")
    whenwhere.index(None, library)
    assert transcript(video, library=library).lines() == LINES
    (tmp_path / "away/a.en.srt").unlink()
    (tmp_path / "away").rename(folder)
    whenwhere.index(None, library)
    assert transcript(video, library=library) is None


def test_old_labels_move_with_the_clock_of_a_video_whose_sound_starts_first(tmp_path):
    (folder := tmp_path / "footage").mkdir()
    ffmpeg("-itsoffset 2", moving(2, 4), "-f lavfi -i sine=d=4 -fps_mode passthrough", folder / "a.mp4")
    whenwhere.index(folder, tmp_path / "library")
    [entry] = (library := Library(tmp_path / "library")).entries()
    add_label(library, entry._replace(duration=2), "old", (0.5, 1), False)
    add_label(library, entry, "new", (0.5, 1), False)
    for _ in range(2):
        whenwhere.index(None, library.folder)
        assert {label.query: label.start for label in read_labels(library)} == {"old": 2.5, "new": 0.5}

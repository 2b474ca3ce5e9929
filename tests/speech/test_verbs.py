"""`film` shows coffee for 0-6 s, a cat for 6-11 s and a rocket for 11-19 s."""

import csv
import re
import shlex
import shutil
from pathlib import Path

import pytest

import whenwhere
from whenwhere.datasets.predictions import read_answers
from whenwhere.encoders import whisper

SRT = "\n".join(
    f"{n}\n00:00:{start:02},000 --> 00:00:{start + 2:02},000\n{text}\n"
    for n, (start, text) in enumerate([(1, "Look at that!"), (7, "Look at that!"), (13, "We have lift-off.")], 1)
)


@pytest.fixture(scope="module")
def dated(film, tmp_path_factory):
    """A library of one video with subtitles, which began at 21:59:52."""
    folder = tmp_path_factory.mktemp("dated")
    (video := folder / "footage/cam_20250601_215952.mp4").parent.mkdir()
    shutil.copy(film, video)
    video.with_suffix(".srt").write_text(SRT)
    whenwhere.index(video.parent, folder / "library")
    return video, folder / "library"


def starts(answer):
    return [moment.start for moment in answer.moments]


def test_find_and_search_give_the_same_words_and_clock_time(dated, cli, tmp_path):
    video, library = dated
    answer = cli("find", video, "--said", "we have liftoff", "--every", "--json", "--save", tmp_path / "a.csv")
    assert answer == cli("search", "--said", "we have liftoff", "--every", "--library", library, "--json")
    [moment] = answer["moments"]
    assert (moment["start"], moment["end"], moment["text"]) == (13, 15, "We have lift-off.")
    assert (moment["clock"], moment["clock_source"]) == ("2025-06-01T22:00:05", "name")
    assert read_answers(tmp_path / "a.csv")[0].moments[0] == whenwhere.Moment(**moment | {"boxes": ()})
    [given] = whenwhere.find(video, "liftoff", said=True, top=1, start="2030-01-01 00:00+01:00").moments
    assert (given.clock[:13], given.clock[-6:], given.clock_source) == ("2030-01-01T00", "+01:00", "given")
    assert not whenwhere.search("an elephant", library, said=True).found


def test_a_sentence_can_ask_for_a_picture_and_words(dated, film, caplog):
    video, library = dated
    sentences = ['a cat, and she says "look at that"', 'a cup of coffee "look at that"', 'a rocket "look at that"']
    for answers in (whenwhere.find(video, sentences, every=True), whenwhere.search(sentences, library, every=True)):
        assert list(map(starts, answers)) == [[7], [1], []]
    assert starts(whenwhere.find(film, 'a "cat"', top=1, fast=True)) == [6]
    assert "looked for in the picture" in caplog.text
    with pytest.raises(whenwhere.InputError, match="neither subtitles nor sound"):
        whenwhere.find(film, "a cat", said=True)


def test_search_keeps_to_a_period(dated):
    _, library = dated
    assert starts(whenwhere.search("look at that", library, said=True, every=True, after="21:59:55")) == [7]
    [cat] = whenwhere.search("a cat", library, every=True, fast=True, after="2025-06-01 22:00").moments
    assert (cat.start, cat.end) == (8, 11)
    assert not whenwhere.search("a cat", library, fast=True, before="2025-06-01").moments


def test_a_scan_counts_by_the_hours_of_the_clock(dated, film, cli, tmp_path):
    def table(name):
        return list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))

    whenwhere.scan(dated[1], ("a cat",), tmp_path, fast=True)
    assert [(row["clock"], row["clock_source"]) for row in table("bouts.csv")] == [("2025-06-01T21:59:58", "name")]
    hours = [(row["clock"], row["bouts"], row["seconds"]) for row in table("per-hour.csv")]
    assert hours == [("2025-06-01T21:00:00", "1", "2.0"), ("2025-06-01T22:00:00", "0", "3.0")]
    (tmp_path / "events.txt").write_text("a cat")
    options = "--sentences", tmp_path / "events.txt", "--out", tmp_path, "--overwrite", "--fast", "--before", "06:00"
    assert "have no start" in cli("scan", film, *options, status=2)
    cli("scan", film, *options, "--start", "2025-06-01 05:59:50")
    [hour] = table("per-hour.csv")
    assert (hour["clock"], hour["seconds"], hour["seconds_per_hour"]) == ("2025-06-01T05:00:00", "4.0", "1440.0")


def test_the_guide_runs(talk, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(whisper, "DEFAULT_TRANSCRIBER", "whisper-tiny")
    monkeypatch.chdir(tmp_path)
    shutil.copy(talk, tmp_path)
    [block] = re.findall(r"```sh\n(.*?)```", (Path(__file__).parents[2] / "docs/speech.md").read_text("utf-8"), re.S)
    printed = [cli(*shlex.split(line)[1:]) for line in block.splitlines()]
    assert not any("Nothing matches" in text for text in printed)
    assert "keep your dog" in (tmp_path / "quotes.csv").read_text().lower()

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from planted_features import write_rows

import whenwhere
from whenwhere.core.spans import span_iou
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.encoders.dual import Encoder
from whenwhere.encoders.hub import ModelUnavailable
from whenwhere.pipeline.scanning import Bout, Scan
from whenwhere.pipeline.second_stage import is_available
from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

CATS = {("pets.mp4", 6, 11), ("pets.mp4", 20, 24), ("tape.avi", 10, 13)}


def places(answer):
    return {(Path(moment.video).name, moment.start, moment.end) for moment in answer.moments}


def test_every_occurrence_is_found_across_videos(library):
    assert places(whenwhere.search("a cat", library, top=3)) == CATS
    assert places(whenwhere.search("a cat", library, every=True)) == CATS


def test_a_search_is_the_same_before_and_after_its_index_is_held_in_memory(library, monkeypatch):
    monkeypatch.setattr("whenwhere.pipeline.shortlist._last_used", held := {})
    first, second = (whenwhere.search("a cat", library) for _ in range(2))
    assert all(held.values()) and first == second == whenwhere.search("a cat", library)


def test_scores_are_those_of_find_less_an_allowance_for_size(library, footage):
    found = whenwhere.find(footage / "space.mp4", "a rocket").moments[0]
    assert whenwhere.search("a rocket", library, folder="space.mp4").moments[0] == found
    among_more = whenwhere.search("a rocket", library).moments[0]
    assert (among_more.start, among_more.end) == (found.start, found.end)
    assert 0.5 < among_more.score < found.score


def test_every_and_scan_agree_at_any_threshold(library, footage):
    for threshold, count in [(0.5, 2), (0.9999, 0)]:
        answer = whenwhere.find(footage / "home/pets.mp4", "a cat", every=True, threshold=threshold)
        scan = whenwhere.scan(footage / "home/pets.mp4", ["a cat"], threshold=threshold)
        assert {(m.start, m.end, m.score) for m in answer.moments} == {bout[2:] for bout in scan.bouts}
        assert (len(scan.bouts), answer.found, bool(scan.near_misses)) == (count, count > 0, count == 0)
    assert (scan.near_misses[0].start, scan.near_misses[0].end) in [(6, 11), (20, 24)]


def test_every_says_when_there_are_more(library, caplog):
    assert len(whenwhere.search("a cat", library, every=True, top=2).moments) == 2
    assert "there are more" in caplog.text


def test_scan_goes_on_after_a_file_that_it_cannot_read(footage, tmp_path):
    shutil.copy(footage / "space.mp4", tmp_path)
    (tmp_path / "half.mp4").write_bytes((footage / "home/pets.mp4").read_bytes()[:500])
    scan = whenwhere.scan(tmp_path, ["a rocket"])
    assert ([bout[2:4] for bout in scan.bouts], list(scan.unreadable)) == ([(7, 13)], [str(tmp_path / "half.mp4")])


def test_without_the_second_stage_the_first_answers_and_says_so(footage, monkeypatch, caplog):
    def prepare(encoder):
        raise ModelUnavailable("No network.")

    monkeypatch.setattr(Encoder, "prepare", prepare)
    monkeypatch.setattr("whenwhere.pipeline.evidence.is_available", is_available.__wrapped__)
    pets = footage / "home/pets.mp4"
    assert whenwhere.find(pets, "a cat") == whenwhere.find(pets, "a cat", fast=True)
    assert "first stage answers alone" in caplog.text
    monkeypatch.undo()
    assert whenwhere.find(pets, "a cat") != whenwhere.find(pets, "a cat", fast=True)


def test_nothing_matches(library, cli):
    answer = cli("search", "driving a car", "--library", library, "--json")
    assert not answer["found"]
    assert answer["moments"]


def test_a_sub_folder(library, cli):
    assert places(whenwhere.search("a cat", library, folder="old", every=True)) == {("tape.avi", 10, 13)}
    assert "no video under" in cli("search", "a cat", "--library", library, "--folder", "ol", status=2)


def test_an_example_picture(library):
    answer = whenwhere.search("", library, image=FOOTAGE / "rocket.jpg", every=True)
    assert places(answer) == {("space.mp4", 7, 13)}


def test_a_phrase_to_exclude(library):
    def shown(events, exclude=None):
        results = places(whenwhere.search("an animal", library, exclude=exclude, top=4))
        return sum(video == name and span_iou(span, event) > 0 for video, *span in results for name, *event in events)

    rabbit_in_view = [("tape.avi", 20, 23)]
    assert (shown(CATS), shown(rabbit_in_view)) == (3, 1)
    assert (shown(CATS, "a cat"), shown(rabbit_in_view, "a cat")) == (0, 1)
    assert (shown(CATS, "a cartoon rabbit"), shown(rabbit_in_view, "a cartoon rabbit")) == (3, 0)
    assert places(whenwhere.search("an animal", library, exclude="a cartoon rabbit", top=3)) == CATS


def test_a_region_finds_a_small_subject_at_the_edge_of_a_still_scene(tmp_path):
    scene, cat = (
        Image.open(FOOTAGE / "coffee.jpg").resize((1280, 720)),
        Image.open(FOOTAGE / "cat.jpg").resize((120, 80)),
    )
    visited = scene.copy()
    visited.paste(cat, (1150, 630))
    write_video(
        tmp_path / "camera/a.mp4", (Frame(t, np.asarray(visited if 12 <= t < 16 else scene)) for t in range(24)), 1
    )
    whenwhere.index(tmp_path / "camera", tmp_path / "library")
    assert not whenwhere.search("a cat", tmp_path / "library", fast=True).found
    assert places(whenwhere.search("a cat", tmp_path / "library", region=(0.87, 0.84, 1, 1), every=True)) == {
        ("a.mp4", 12, 16)
    }


def test_scan_counts_bouts_and_leaves_the_rest_to_none(library, tmp_path, cli):
    (tmp_path / "s.txt").write_text("a cat\n=a rocket $\\bad$\npeople playing tennis\n")
    cli("scan", library, "--sentences", tmp_path / "s.txt", "--out", tmp_path)

    def table(name):
        return list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))

    bouts = {
        (row["query"], Path(row["video"]).name, float(row["start"]), float(row["end"])) for row in table("bouts.csv")
    }
    assert bouts == {("a cat", *place) for place in CATS} | {("'=a rocket $\\bad$", "space.mp4", 7, 13)}
    assert [(row["bouts"], row["seconds"]) for row in table("per-video.csv")[:3]] == [
        ("2", "9.0"),
        ("0", "0.0"),
        ("0", "0.0"),
    ]
    assert Image.open(tmp_path / "timeline.png").width > 500
    assert "--overwrite" in cli("scan", library, "--sentences", tmp_path / "s.txt", "--out", tmp_path, status=2)


def test_a_bout_across_the_hour_is_counted_once_and_its_time_is_shared():
    scan = Scan(["x"], {"a": 5400}, [Bout("a", "x", 3590, 3620, 1)])
    assert [tally[1:7] for tally in scan.tallies(hourly=True)] == [(0, "x", 1, 10, 1, 10), (1, "x", 0, 20, 0, 40)]


def test_absent_rows_give_precision_and_recall(footage, tmp_path, cli):
    pets, space = str(footage / "home/pets.mp4"), str(footage / "space.mp4")
    rows = [
        {"video": pets, "query": "a cat", "windows": [[6, 11], [20, 24]]},
        {"video": space, "query": "a cat", "absent": True},
        {"video": space, "query": "a cat", "start": 0, "end": 5},
        {"video": space, "query": "a rocket", "absent": "yes"},
    ]
    result = cli("evaluate", write_rows(tmp_path / "l.jsonl", rows), "--count", "--json")
    counted = {"precision": 66.67, "recall": 66.67, "event_F1": 66.67, "count_error": 0.5, "seconds_error": 2.75}
    assert result["counting"] == {"untrained": counted}
    assert result["sentences"]["a cat"] == {"precision": 100, "recall": 50, "present": 2, "absent": 1}
    assert result["sentences"]["a rocket"] == {"precision": 0, "recall": None, "present": 0, "absent": 1}
    assert result["precision"] == pytest.approx(50)
    assert "a rocket" in cli("evaluate", tmp_path / "l.jsonl")

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import whenwhere
from whenwhere.core.boxes import box_iou
from whenwhere.core.results import Answer, Moment
from whenwhere.core.sample import Sample
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.datasets.predictions import read_answers
from whenwhere.encoders.detector import Detector
from whenwhere.models.tube.motion import PICTURE, measure_motion
from whenwhere.pipeline.moments import MomentFinder
from whenwhere.pipeline.tubes import TubeFinder
from whenwhere.video.reader import open_video
from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

RATE = 8


def place(seconds):
    left = round(20 + 30 * seconds)
    return np.array([left, 100, left + 150, 250])


@pytest.fixture(scope="module")
def passing(tmp_path_factory):
    """An astronaut slides along under a still cup of coffee, until a cut to bricks at 3.375 s."""
    person, cup, bricks = (Image.open(FOOTAGE / f"{name}.jpg") for name in ("astronaut", "coffee", "bricks"))
    frames = []
    for seconds in np.arange(7 * RATE) / RATE:
        picture = Image.new("RGB", (480, 270), "white") if seconds < 3.375 else bricks.resize((480, 270))
        if seconds < 3.375:
            picture.paste(cup.resize((135, 90)), (330, 5))
            picture.paste(person.crop((0, 0, 350, 480)).resize((150, 150)), place(seconds)[:2].tolist())
        frames.append(Frame(seconds, np.asarray(picture)))
    file = tmp_path_factory.mktemp("passing") / "a.mp4"
    write_video(file, frames, RATE)
    return file


def test_the_subject_is_boxed_on_every_frame_up_to_the_cut(passing, cli, tmp_path):
    answer = cli(
        "find", passing, "the woman who wants a cup of coffee", "--boxes", "--save", tmp_path / "o.mp4", "--json"
    )
    [moment] = answer["moments"]
    boxes = np.array(moment["boxes"])
    assert (moment["start"], moment["end"]) == (0, 3.375)
    assert boxes[:, 0] == pytest.approx(np.arange(27) / RATE)
    assert min(box_iou(box[1:], place(box[0])) for box in boxes) > 0.6

    clip = open_video(tmp_path / "o.mp4")
    assert (len(clip.times), clip.duration) == (27, 3.375)
    _, left, top, _, bottom = boxes[8].astype(int)
    red, green, blue = next(clip.frames([1])).pixels[top + 9 : bottom - 9, left + 1].mean(axis=0)
    assert min(red, green) > blue + 80


def test_another_subject_needs_no_second_look(passing, cli, monkeypatch):
    cli("find", passing, "a woman and a cup of coffee", "--boxes")
    monkeypatch.setattr("whenwhere.encoders.detector.Detector.encode_images", lambda *_: pytest.fail("looked again"))
    [moment] = cli("find", passing, "a cup of coffee near a woman", "--boxes", "--json")["moments"]
    assert box_iou(np.array(moment["boxes"][5][1:]), np.array([330, 5, 465, 95])) > 0.25


def test_moments_that_shrink_to_the_same_tube_are_given_once(passing, monkeypatch):
    spans = [(0, 3.375), (0, 7), (5, 7)]
    answer = Answer("a woman", True, tuple(Moment("a.mp4", *span, 0.9) for span in spans))
    monkeypatch.setattr(MomentFinder, "answer", lambda *_: answer)
    found = whenwhere.find(passing, "a woman", boxes=True, top=3).moments
    assert [(moment.start, moment.end, moment.subject_found) for moment in found] == [(0, 3.375, True), (5, 7, False)]


def test_an_absent_subject_gets_no_box_and_tracks_are_made_once(passing, monkeypatch):
    finder, moment = TubeFinder(MomentFinder("clip-b32"), None), Moment("a.mp4", 0, 3.375, 0.9)
    assert finder.boxed(moment, Sample("a.mp4", "a horse", passing)) == replace(moment, subject_found=False)
    assert finder.boxed(moment, Sample("a.mp4", "a woman", passing)).subject_found
    monkeypatch.setattr("whenwhere.pipeline.tracks.associate", lambda *_: pytest.fail("tracked again"))
    assert finder.boxed(moment, Sample("a.mp4", "the person in orange smiles", passing)).subject_found


def test_a_small_subject_is_found_by_looking_closer_where_it_moves(tmp_path):
    frames, cup = [], Image.open(FOOTAGE / "coffee.jpg").resize((72, 48))
    for number in range(3):
        picture = Image.open(FOOTAGE / "grass.jpg").convert("RGB").resize((1920, 1080))
        picture.paste(cup, (1300 + 30 * number, 300))
        frames.append(Frame(number / 4, np.asarray(picture)))
    write_video(file := tmp_path / "a.mp4", frames, 4)
    finder, asked = TubeFinder(MomentFinder("clip-b32"), None), (Moment("", 0, 0.75, 1), Sample("", "a cup", file))
    assert box_iou(np.array(finder.boxed(*asked).boxes[1][1:]), np.array([1330, 300, 1402, 348])) > 0.3
    finder.prior = replace(finder.prior, tracking=replace(finder.prior.tracking, closer_below=0))
    assert not finder.boxed(*asked).subject_found


def test_every_instance_gets_a_tube_and_a_scan_counts_those_that_enter_a_region(tmp_path):
    frames, cat = [], Image.open(FOOTAGE / "cat.jpg").resize((165, 110))
    for number in range(4):
        picture = Image.new("RGB", (480, 270), "white")
        for corner in [(10 + 10 * number, 10), (300 - 10 * number, 150)]:
            picture.paste(cat, corner)
        frames.append(Frame(number / 4, np.asarray(picture)))
    write_video(file := tmp_path / "footage/a.mp4", frames, 4)
    options = {"boxes": True, "fast": True, "threshold": 0.01}
    tubes = whenwhere.find(file, "all the cats", every=True, **options).moments
    assert [(tube.track, tube.start, tube.end, tube.boxes[0][2] > 100) for tube in tubes] == [
        (1, 0, 1, 0),
        (2, 0, 1, 1),
    ]
    whenwhere.index(file.parent, library := tmp_path / "library")
    searched = whenwhere.search("all the cats", library, every=True, **options).moments
    assert [(tube.track, tube.boxes) for tube in searched] == [(tube.track, tube.boxes) for tube in tubes]
    scan = whenwhere.scan(file, ["a cat"], tmp_path / "out", region=(0.5, 0.4, 1, 1), **options)
    assert [tube.boxes for tube in scan.instances[0].moments] == [tubes[1].boxes]
    assert len((tmp_path / "out/instances.csv").read_text().splitlines()) == 2
    assert read_answers(tmp_path / "out/tubes.jsonl") == scan.instances


def test_the_detector_skips_the_calm_frames_of_a_long_shot_but_not_an_arrival(tmp_path, monkeypatch):
    (empty := Image.new("RGB", (480, 270), "white")).paste(Image.open(FOOTAGE / "bricks.jpg").resize((150, 270)))
    (visited := empty.copy()).paste(Image.open(FOOTAGE / "cat.jpg").resize((105, 70)), (250, 100))
    frames = (Frame(n / 4, np.asarray(visited if n >= 10 else empty)) for n in range(36))
    write_video(file := tmp_path / "a.mp4", frames, 4)
    seen, encode = [], Detector.encode_images
    monkeypatch.setattr(Detector, "encode_images", lambda *given: (seen.append(1) or v for v in encode(*given)))
    [tube] = (video := whenwhere.Video(file, fast=True)).tracks("a cat")
    assert len(video.shots()) == 1
    assert (tube.start, tube.end, len(tube.boxes)) == (2.5, 9, 26)
    assert len(seen) < 18


def test_the_detector_skips_frames_on_which_only_a_thing_that_keeps_its_place_moves(tmp_path, monkeypatch):
    cat, frames = Image.open(FOOTAGE / "cat.jpg").resize((210, 140)), []
    for number in range(37):
        (picture := Image.new("RGB", (480, 270), "white")).paste(cat, (200, 100))
        picture.paste("black", (270 + 15 * (number % 3), 200, 282 + 15 * (number % 3), 212))
        frames.append(Frame(number / 4, np.asarray(picture)))
    write_video(file := tmp_path / "a.mp4", frames, 4)
    assert not measure_motion(np.stack([f.pixels for f in open_video(file).frames(None, PICTURE)])).is_calm.any()
    seen, encode = [], Detector.encode_images
    monkeypatch.setattr(Detector, "encode_images", lambda *given: (seen.append(1) or v for v in encode(*given)))
    [tube] = whenwhere.Video(file, fast=True).tracks("a cat")
    assert len(tube.boxes) == 37 and len(seen) == 10


def test_the_video_is_never_saved_over(passing, cli):
    assert "input itself" in cli("find", passing, "a cup", "--save", passing, "--overwrite", status=2)


def test_features_have_no_boxes(planted, cli):
    assert "boxes need pictures" in cli("find", planted / "test/0.npy", "a cat", "--boxes", status=2)

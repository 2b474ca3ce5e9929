"""A fixed camera's subjects are counted with no option, and absent ones are not."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

import whenwhere
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.pipeline.fixed_camera import settled
from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

VISITS = [(3, 6), (9, 16), (18, 20)]


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    scene = Image.open(FOOTAGE / "bricks.jpg").convert("RGB").resize((480, 270))
    (visited := scene.copy()).paste(Image.open(FOOTAGE / "astronaut.jpg").resize((90, 90)), (330, 150))
    shown = (visited if any(start <= n / 2 < end for start, end in VISITS) else scene for n in range(48))
    file = tmp_path_factory.mktemp("yard") / "yard.mp4"
    write_video(file, (Frame(n / 2, np.asarray(picture)) for n, picture in enumerate(shown)), 2)
    return file


def test_a_small_visitor_is_counted_in_any_wording(yard):
    scan = whenwhere.scan(yard, ["a person", "someone comes in", "a horse"])
    for sentence, visits in zip(scan.sentences, [VISITS, VISITS, []], strict=True):
        assert [bout[2:4] for bout in scan.bouts if bout.query == sentence] == visits
    assert not whenwhere.scan(yard, ["a person"], fast=True).bouts


def test_things_too_small_for_the_whole_frame_are_told_apart_where_they_move(tmp_path):
    scene, passes = Image.open(FOOTAGE / "bricks.jpg").convert("RGB").resize((960, 540)), {3: "cat", 10: "coffee"}

    def picture(seconds):
        shown = scene.copy()
        for start in (start for start in passes if start <= seconds < start + 3):
            shown.paste(Image.open(FOOTAGE / f"{passes[start]}.jpg").resize((84, 60)), (int(40 * seconds), 400))
        return Frame(seconds, np.asarray(shown))

    write_video(file := tmp_path / "yard.mp4", map(picture, np.arange(0, 16, 0.25)), 4)
    scan = whenwhere.scan(file, ["a cat", "a cup of coffee", "a bicycle", "a dog"])
    assert [bout[1:4] for bout in scan.bouts] == [("a cat", 3, 6), ("a cup of coffee", 10, 13)]


def test_an_absent_thing_stays_unlikely_as_the_camera_loses_focus(tmp_path):
    scene = Image.open(FOOTAGE / "astronaut.jpg").convert("RGB").resize((480, 270))
    blurred = (scene.filter(ImageFilter.GaussianBlur(max(0, n - 40) * 1.5)) for n in range(64))
    frames = (Frame(n / 4, np.asarray(picture)) for n, picture in enumerate(blurred))
    write_video(file := tmp_path / "yard.mp4", frames, 4)
    assert whenwhere.find(file, "an owl").moments[0].score < 0.2


def test_a_subject_that_has_only_just_gone_by_the_detector_does_nothing():
    odds = settled(np.full(4, 3.0), np.array([0, -2.4, -2.4, -0.5]), "a person stands at a table")
    assert odds[[0, 3]].tolist() == [3, 3] and odds[1:3].sum() < -3

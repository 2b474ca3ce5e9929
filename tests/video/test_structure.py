"""Cuts from thumbnails, and the plan of sparse samples from packets."""

import numpy as np
import pytest
from clips import encode

from whenwhere.datasets.demo import shot_pictures
from whenwhere.encoders.dual import load_encoder
from whenwhere.store.video_features import encode_video, step_times
from whenwhere.video.decoder import decode_frames
from whenwhere.video.keyframes import Packets, plan_keyframes
from whenwhere.video.reader import open_video
from whenwhere.video.structure import find_cuts, frame_changes

RATE = 30


def test_every_picture_of_a_slide_show_is_a_shot_but_not_every_frame_of_wild_motion():
    pictures = np.random.default_rng(0).integers(0, 255, (8, 48, 64, 3), np.uint8)
    assert find_cuts(frame_changes(pictures, 0.5)[:, 0], 0.5).tolist() == [*range(1, 8)]
    assert not len(find_cuts(frame_changes(pictures, RATE)[:, 0], RATE))


@pytest.mark.parametrize(
    ("interval", "packet", "offsets"), [(3, 5, [0]), (4, 5, [0]), (10, 5, [0, 2, 6]), (3, 50, [0, 1]), (4, 50, [0, 2])]
)
def test_samples_leave_no_long_gap_and_come_soon_after_their_keyframe(interval, packet, offsets):
    """Packets of half a keyframe's size hide any change, so the longest gap is then 2 s and not 4 s."""
    is_key = np.arange(120 * RATE) % (interval * RATE) == 0
    times = plan_keyframes(Packets(np.arange(120 * RATE) / RATE, np.where(is_key, 100, packet), is_key), 120).times
    expected = [key + offset for key in range(0, 120 - interval, interval) for offset in offsets]
    assert times[times < 120 - interval] == pytest.approx(expected)


def test_the_large_packet_of_each_long_run_of_b_frames_is_no_cut():
    frames = np.arange(60 * RATE)
    sizes = np.select([frames % 128 == 0, frames == 904, frames % 16 == 0], [100, 60, 30], 3)
    plan = plan_keyframes(Packets(frames / RATE, sizes, frames % 128 == 0), 60)
    assert plan.starts[plan.after_cut].tolist() == [904 / RATE]


def test_brief_events_are_sampled_at_a_constant_bit_rate(tmp_path, monkeypatch):
    scene, cat = (next(shot_pictures(name, 1))[::2, ::2][:134] for name in ("coffee", "cat"))
    (visited := scene.copy())[:, :80] = cat[:, 80:160]
    random, starts = np.random.default_rng(0), np.array([9, 25, 45])
    shown = [visited if ((starts <= n / 15) & (n / 15 < starts + 2)).any() else scene for n in range(15 * 60)]
    grainy = [(picture + random.normal(0, 5, (134, 240, 1))).clip(0, 255).astype(np.uint8) for picture in shown]
    rate = "keyint=60:scenecut=0:threads=1:bitrate=300:vbv-maxrate=300:vbv-bufsize=300"
    options = {"preset": "veryfast", "tune": "zerolatency", "x264-params": rate}
    packets = open_video(
        encode(tmp_path / "a.mp4", np.arange(900) / 15, rate=15, pictures=grainy, options=options)
    ).packets

    def seen():
        times = plan_keyframes(packets, 60).times[:, None]
        return ((times >= starts) & (times < starts + 2)).any(axis=0).sum(), np.isfinite(times).sum()

    events, frames = seen()
    assert events == 3 and frames < 28
    monkeypatch.setattr("whenwhere.video.steadiness._STEADY", 0)
    assert seen()[0] < 3


@pytest.fixture
def decoded(monkeypatch):
    """The indices of the frames that are decoded."""
    counted = []
    monkeypatch.setattr(
        "whenwhere.video.file.decode_frames",
        lambda *given, **more: counted.extend(given[2]) or decode_frames(*given, **more),
    )
    return counted


def test_frames_just_decoded_are_not_decoded_again(tmp_path, decoded):
    video = open_video(encode(tmp_path / "a.mp4", np.arange(20) / 10, rate=10))
    even = [frame.pixels for frame in video.frames(video.times[::2])]
    assert np.array_equal([frame.pixels for frame in video.frames(video.times[:5])][::2], even[:3])
    assert decoded == [*range(0, 20, 2), 1, 3]


def test_a_video_too_large_to_keep_is_decoded_once_for_its_structure_and_its_steps(tmp_path, decoded, monkeypatch):
    file = encode(tmp_path / "a.mp4", np.arange(150) / 30, rate=30, pictures=list(shot_pictures("cat", 150)))
    for module in ("file", "recent"):
        monkeypatch.setattr(f"whenwhere.video.{module}.MOST_PIXELS", 30 * next(shot_pictures("cat", 1))[..., 0].size)
    features = encode_video(file, load_encoder("clip-b32"))
    assert decoded == list(range(150))
    assert np.array_equal(np.searchsorted(features.edges, step_times(file, features.edges)) - 1, range(12))

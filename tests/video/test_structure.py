"""Cuts from thumbnails, and the plan of sparse samples from packets."""

import numpy as np
import pytest
from clips import encode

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


def test_frames_just_decoded_are_not_decoded_again(tmp_path, monkeypatch):
    video = open_video(encode(tmp_path / "a.mp4", np.arange(20) / 10, rate=10))
    decoded = [frame.pixels for frame in video.frames(video.times[::2])]
    monkeypatch.setattr("whenwhere.video.file.decode_frames", lambda *_: iter([]))
    assert np.array_equal([frame.pixels for frame in video.frames(video.times[::4])], decoded[::2])
    with pytest.raises(ValueError, match="longer"):
        list(video.frames(video.times[:3]))

"""The shortcuts by which large files are read."""

import numpy as np
import pytest
from clips import ffmpeg, ffmpeg_frames, moving

from whenwhere.video.file import VideoFile


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    """3,000 frames, which is enough for seeks, with a keyframe every 50."""
    ffmpeg(moving(120), "-preset veryfast -g 50 -crf 30", file := tmp_path_factory.mktemp("long") / "a.mp4")
    return file


def pictures(file, indices):
    video = VideoFile(file)
    return np.array([frame.pixels for frame in video.frames(video.times[indices])], int)


@pytest.mark.parametrize("workers", [1, 3])
def test_any_number_of_decoders_gives_the_frames_asked_for(long, monkeypatch, workers):
    for name in ("WORKERS", "CORES"):
        monkeypatch.setattr(f"whenwhere.video.decoder.{name}", workers)
    indices = [3, 20, 120, 170, 171, 1420, 1530, 1660, 2910, 2970, 2999]
    errors = np.abs(pictures(long, indices)[:, None] - ffmpeg_frames(long)[np.add.outer(indices, [-1, 0])]).mean(
        (2, 3, 4)
    )
    assert (errors[:, 1] < errors[:, 0]).all() and errors[:, 1].max() < 6


def test_a_large_files_packets_are_read_once_until_it_changes(long, tmp_path, monkeypatch):
    monkeypatch.setattr("whenwhere.video.packet_table._CACHED_BYTES", 0)
    monkeypatch.setattr("whenwhere.core.cache._SETTLE_SECONDS", -1)
    (file := tmp_path / "a.mp4").write_bytes(long.read_bytes())
    times = VideoFile(file).times
    with monkeypatch.context() as patch:
        patch.setattr("whenwhere.video.packet_table.packets", None)
        assert np.array_equal(VideoFile(file).times, times)
    ffmpeg(moving(2), file)
    assert VideoFile(file).duration == 2

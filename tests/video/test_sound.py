import av
import numpy as np
import pytest
from clips import ffmpeg, join, moving

from whenwhere import Moment
from whenwhere.reports.clips import save_clip
from whenwhere.video.reader import open_video


def tone(hertz, seconds):
    return f"-f lavfi -i sine={hertz}:d={seconds}:r=48000"


def pitches(file, start, end):
    """The pitch in each half second of a clip, to 100 Hz, or 0 where any twentieth of a second is silent."""
    save_clip(open_video(file), Moment(str(file), start, end, 1), clip := file.with_name("clip.mp4"))
    with av.open(clip) as container:
        samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    assert len(samples) / 48000 == pytest.approx(end - start, abs=0.05)
    halves = samples[: len(samples) // 24000 * 24000].reshape(-1, 24000)
    is_loud = halves[:, 4800:-4800].reshape(len(halves), -1, 2400).std(axis=2).min(axis=1) > 0.01
    return (np.round(2 * np.abs(np.fft.rfft(halves)).argmax(axis=1), -2) * is_loud).tolist()


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_clip_takes_the_default_track(tmp_path, name):
    tracks = "-map 0 -map 1 -map 2 -disposition:a:0 0 -disposition:a:1 default"
    ffmpeg(moving(2), tone(400, 2), tone(900, 2), tracks, file := tmp_path / name)
    assert pitches(file, 1, 2) == [900, 900]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("-c:a ac3 -ac 6", "-c:a ac3 -ac 2 -output_ts_offset 4"),
        ("-c:a aac -ac 2", "-c:a aac -ac 6 -ar 44100 -output_ts_offset 4"),
        ("-c:a aac", "-c:a aac"),
        ("-c:a aac -output_ts_offset 600", "-c:a ac3"),
        ("-c:a mp2", "-c:a mp2 -output_ts_offset 600"),
    ],
)
def test_sound_goes_on_after_a_join_or_a_change_of_layout(tmp_path, first, second):
    parts = f"{moving(4)} {tone(400, 4)} {first}", f"{moving(4)} {tone(900, 4)} {second}"
    file = join(tmp_path / "a.ts", *parts)
    assert pitches(file, 3, 5) == [400, 400, 900, 900]
    assert pitches(file, 7, 8) == [900, 900]


def test_sound_may_start_in_a_later_part(tmp_path):
    file = join(tmp_path / "a.ts", moving(2), f"{moving(2)} {tone(900, 2)}")
    assert pitches(file, 1, 3) == [0, 0, 900, 900]


def test_a_gap_in_the_sound_stays_in_its_place(tmp_path):
    ffmpeg(moving(4), tone(400, 3), "-af aselect=not(between(t\\,1\\,2)) -c:a flac", file := tmp_path / "a.mkv")
    assert pitches(file, 0, 4) == [400, 400, 0, 0, 400, 400, 0, 0]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_starts_well_before_the_picture_starts_the_clock(tmp_path, name):
    ffmpeg("-itsoffset 2", moving(2), tone(400, 1), "-fps_mode passthrough -c:a aac", file := tmp_path / name)
    video = open_video(file)
    assert [*video.times[:2], video.duration] == pytest.approx([0, 2.04, 4], abs=0.03)
    assert pitches(file, 0, video.duration)[:4] == [400, 400, 0, 0]

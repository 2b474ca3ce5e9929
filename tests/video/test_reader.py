import socket
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import encode, is_upright, picture, told_time
from PIL import Image

from whenwhere import InputError
from whenwhere.video.reader import open_video
from whenwhere.video.source import Frame
from whenwhere.video.writer import write_video

TIMES = np.arange(250) / 25
ASKED = [0, 0.52, 3.0, 3.01, 7.2, 9.96]


def assert_tells_the_story(video, size=(96, 64)):
    assert video.duration == pytest.approx(10, abs=0.05)
    assert video.size == size
    frames = list(video.frames(ASKED))
    assert [told_time(frame.pixels) for frame in frames] == pytest.approx(ASKED, abs=0.2)
    assert [frame.seconds for frame in frames] == pytest.approx(ASKED, abs=0.041)
    assert all(is_upright(frame.pixels) for frame in frames)


@pytest.mark.parametrize(
    ("name", "codec", "fields"),
    [
        ("a.mp4", "libx264", {"options": {"g": "25"}}),
        ("one keyframe.mp4", "libx264", {"options": {"g": "999", "sc_threshold": "0"}}),
        ("open.mp4", "libx264", {"options": {"x264-params": "open-gop=1:keyint=24"}}),
        ("café [1] 100%d a:b.mkv", "libx264", {}),
        ("late.mp4", "libx264", {"offset": 5}),
        ("late.ts", "libx264", {"offset": 100, "options": {"g": "25"}}),
        ("live.mkv", "libx264", {"setup": lambda container, _: container.container_options.update(live="1")}),
        ("a.avi", "libx264", {}),
        ("b.avi", "mpeg4", {"options": {"bf": "2"}}),
        ("a.mpg", "mpeg2video", {"options": {"bf": "2"}}),
        ("a.h264", "libx264", {}),
        ("a.mxf", "mpeg2video", {"options": {"bf": "2"}}),
        ("interlaced.mp4", "libx264", {"options": {"flags": "+ildct+ilme"}}),
        ("ten.mp4", "libx265", {"pix_fmt": "yuv420p10le", "options": {"x265-params": "keyint=25:log-level=none"}}),
        ("a.webm", "libvpx-vp9", {"options": {"g": "25", "deadline": "realtime"}}),
        ("av1.mp4", "libsvtav1", {"options": {"g": "33", "preset": "12"}}),
        ("a.mov", "prores_ks", {"pix_fmt": "yuv422p10le"}),
    ],
)
def test_every_format_tells_the_same_story(tmp_path, name, codec, fields):
    video = open_video(encode(tmp_path / name, TIMES, codec, 25, **fields))
    assert_tells_the_story(video)
    every = {frame.seconds: frame.pixels for frame in video.frames()}
    assert len(every) == len(TIMES)
    assert all(np.array_equal(frame.pixels, every[frame.seconds]) for frame in video.frames(TIMES[3::17]))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_is_applied(tmp_path, turns):
    stored = [np.rot90(picture(seconds), -turns) for seconds in TIMES]
    file = encode(
        tmp_path / "a.mp4", TIMES, rate=25, pictures=stored, setup=lambda _, s: s.set_display_rotation(90 * turns)
    )
    assert_tells_the_story(open_video(file))


def test_wide_pixels_are_made_square(tmp_path):
    def anamorphic(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    assert_tells_the_story(open_video(encode(tmp_path / "a.mp4", TIMES, rate=25, setup=anamorphic)), (192, 64))


def test_a_variable_frame_rate_is_read_by_timestamp(tmp_path):
    times = np.append(np.arange(150) / 30, 5 + np.arange(25) / 5)
    [frame] = open_video(encode(tmp_path / "a.mp4", times, rate=30)).frames([7.1])
    assert (frame.seconds, told_time(frame.pixels)) == pytest.approx((7, 7), abs=0.1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_seeking_far_gives_the_frames_that_reading_through_gives(tmp_path, name):
    video = open_video(encode(tmp_path / name, np.arange(3000) / 25, rate=25, options={"g": "50"}))
    every = [frame.pixels for frame in video.frames()]
    for wanted, frame in zip([1234, 2999], video.frames(video.times[[1234, 2999]]), strict=True):
        assert np.array_equal(frame.pixels, every[wanted])


def test_numbered_pictures_are_in_counting_order(tmp_path):
    for number, seconds in enumerate(TIMES, 1):
        Image.fromarray(picture(seconds)).save(tmp_path / f"{number}.png")
    assert_tells_the_story(open_video(tmp_path))


def test_a_file_cut_short_gives_its_start_and_says_so(tmp_path, caplog):
    noisy = list(np.random.default_rng(0).integers(0, 255, (len(TIMES), 64, 96, 3), np.uint8))
    fast_start = lambda container, _: container.container_options.update(movflags="faststart")  # noqa: E731
    file = encode(tmp_path / "a.mp4", TIMES, rate=25, pictures=noisy, setup=fast_start)
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    video = open_video(file)
    assert 4 < video.duration < 6
    assert len(list(video.frames())) == len(video.times)
    assert "reading stopped at" in caplog.text


@pytest.mark.parametrize("contents", [b"", b"just some notes\n" * 100])
def test_what_is_not_a_video_is_refused(tmp_path, contents):
    (tmp_path / "a.mp4").write_bytes(contents)
    with pytest.raises(InputError, match=r"a\.mp4"):
        open_video(tmp_path / "a.mp4")


def test_sound_alone_is_refused(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        sound.sample_rate = 8000
        container.mux(stream.encode(sound) + stream.encode())
    with pytest.raises(InputError, match="no moving picture"):
        open_video(tmp_path / "a.mp4")


def test_a_playlist_opens_neither_a_file_nor_an_address(tmp_path):
    encode(tmp_path / "secret.ts", TIMES, rate=25)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\n{}\n#EXT-X-ENDLIST\n"
        for name, text in {
            "a.mp4": "ffconcat version 1.0\nfile secret.ts\n",
            "b.m3u8": playlist.format("secret.ts"),
            "c.m3u8": playlist.format(f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"),
        }.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(InputError):
                open_video(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_is_written_reads_back(tmp_path):
    write_video(tmp_path / "a.mp4", (Frame(30 + seconds, picture(seconds, (95, 63))) for seconds in TIMES), 25)
    assert_tells_the_story(open_video(tmp_path / "a.mp4"))

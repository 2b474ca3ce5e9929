import socket
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import encode, is_upright, picture, told_time
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from whenwhere import InputError
from whenwhere.video import hdr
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
        ("a.flv", "flv", {}),
        ("a.m2ts", "libx264", {"options": {"flags": "+ildct+ilme"}}),
        ("caf\udce9.mov", "libx264", {}),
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


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_file_cut_short_gives_its_start_and_says_so(tmp_path, caplog, name):
    noisy = list(np.random.default_rng(0).integers(0, 255, (len(TIMES), 64, 96, 3), np.uint8))
    fast_start = lambda container, _: container.container_options.update(movflags="faststart")  # noqa: E731
    file = encode(tmp_path / name, TIMES, rate=25, pictures=noisy, setup=fast_start)
    assert open_video(file).duration == pytest.approx(10) and not caplog.text
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    video = open_video(file)
    assert 4 < video.duration < 6
    assert len(list(video.frames())) == len(video.times)
    assert "reading stopped at" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_damage_midway_leaves_the_rest_at_its_times(tmp_path, name):
    grain = np.random.default_rng(0).integers(0, 8, (len(TIMES), 64, 96, 1), np.uint8)
    pictures = [picture(seconds).clip(max=240) + noise for seconds, noise in zip(TIMES, grain, strict=True)]
    file = encode(tmp_path / name, TIMES, rate=25, pictures=pictures, options={"g": "25", "crf": "10"})
    contents = bytearray(file.read_bytes())
    contents[len(contents) * 4 // 10 : len(contents) * 5 // 10] = bytes(
        len(contents) * 5 // 10 - len(contents) * 4 // 10
    )
    file.write_bytes(contents)
    frames = list(open_video(file).frames(np.arange(10) + 0.5))
    assert [told_time(frames[n].pixels) for n in (1, 8)] == pytest.approx([1.7, 8.7], abs=0.2)


@pytest.mark.parametrize(
    ("name", "codec", "size", "fields"),
    [
        ("a.mxf", "dnxhd", (256, 128), {"pix_fmt": "yuv422p", "options": {"profile": "dnxhr_lb"}}),
        ("odd.webm", "libvpx-vp9", (97, 63), {"options": {"deadline": "realtime"}}),
        ("a.gif", "gif", (96, 64), {"pix_fmt": "gray"}),
    ],
)
def test_formats_of_other_sizes_tell_the_same_times(tmp_path, name, codec, size, fields):
    video = open_video(encode(tmp_path / name, TIMES, codec, 25, [picture(t, size) for t in TIMES], **fields))
    assert (video.size, video.duration) == (size, pytest.approx(10, abs=0.05))
    assert [told_time(frame.pixels) for frame in video.frames(ASKED)] == pytest.approx(ASKED, abs=0.2)


def test_a_gif_holds_each_picture_for_its_own_delay(tmp_path):
    first, *rest = (Image.fromarray(picture(seconds)) for seconds in (0, 1, 7))
    first.save(tmp_path / "a.gif", append_images=rest, duration=[1000, 6000, 3000])
    video = open_video(tmp_path / "a.gif")
    assert video.duration == pytest.approx(10)
    assert [told_time(frame.pixels) for frame in video.frames([0.5, 6.9, 7.1])] == pytest.approx([0, 1, 7], abs=0.1)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_size_that_changes_midway_is_given_as_the_first(tmp_path, restarts):
    parts = [
        encode(tmp_path / f"{n}.ts", times, rate=25, pictures=[picture(t, size) for t in times], offset=offset)
        for n, (times, size, offset) in enumerate(
            [(TIMES[:125], (96, 64), 9), (TIMES[125:], (192, 128), 4 if restarts else 9)]
        )
    ]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert_tells_the_story(open_video(tmp_path / "a.ts"))


@pytest.mark.parametrize("transfer", [hdr.PQ, hdr.HLG])
def test_high_dynamic_range_looks_like_the_ordinary_picture(tmp_path, transfer):
    colour = np.array([180, 90, 40])
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * to_bt2020 @ (colour / 255) ** 2.4
    power, scene = (nits / 10000) ** (2610 / 16384), (nits / 1000) ** (1 / 1.2)
    pq = ((3424 + 77216 * power) / (4096 + 76544 * power)) ** (2523 / 32)
    hlg = np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.17883 * np.log(np.abs(12 * scene - 0.28467)) + 0.55991)
    red, green, blue = pq if transfer == hdr.PQ else hlg
    luma = 0.2627 * red + 0.678 * green + 0.0593 * blue
    levels = [64 + 876 * luma, 512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746]
    frame = av.VideoFrame(96, 64, "yuv420p10le")
    for plane, level in zip(frame.planes, levels, strict=True):
        plane.update(np.full(plane.buffer_size // 2, round(level), np.uint16).tobytes())
    with av.open(tmp_path / "a.mov", "w") as container:
        stream = container.add_stream("libx265", 25, {"x265-params": "log-level=none:lossless=1"}, width=96, height=64)
        context = stream.codec_context
        context.pix_fmt, context.color_trc, context.color_primaries, context.colorspace = "yuv420p10le", transfer, 9, 9
        for frame.pts in range(4):  # x265 leaves decode times unset in a shorter stream.
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    [shown] = open_video(tmp_path / "a.mov").frames([0])
    assert shown.pixels[30, 30] == pytest.approx(colour, abs=5)


def test_cover_art_and_a_smaller_stream_are_passed_over(tmp_path):
    def others(container, _):
        cover, small = container.add_stream("mjpeg", 25, width=320, height=320), container.add_stream("libx264", 25)
        cover.codec_context.pix_fmt, cover.disposition = "yuvj420p", av.stream.Disposition.attached_pic
        small.codec_context.width = small.codec_context.height = 32
        for stream in (cover, small):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(9), "rgb24")) + stream.encode())

    assert_tells_the_story(open_video(encode(tmp_path / "a.mp4", TIMES, rate=25, setup=others)))


@given(st.lists(st.integers(1, 40), min_size=1, max_size=20), st.sampled_from(["mp4", "mkv"]), st.floats(0, 1))
def test_the_frame_given_is_the_one_on_show_however_uneven_the_rate(tmp_path_factory, gaps, suffix, along):
    times = (np.cumsum(gaps) - gaps[0]) / 100
    video = open_video(encode(tmp_path_factory.mktemp("uneven") / f"a.{suffix}", times, rate=100, options={"g": "7"}))
    [frame] = video.frames([along * times[-1]])
    assert frame.seconds == pytest.approx(times[times <= along * times[-1] + 1e-6][-1])
    assert told_time(frame.pixels) == pytest.approx(frame.seconds, abs=0.2)


def test_input_past_the_limits_is_refused(tmp_path):
    with pytest.raises(InputError, match="48 hours"):
        open_video(encode(tmp_path / "a.mp4", np.arange(50) * 3600, rate=1, options={"bf": "0"}))
    Image.new("1", (9000, 9000)).save(tmp_path / "1.png")
    with pytest.raises(InputError, match="8192"):
        open_video(tmp_path)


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


def test_a_repeated_timestamp_is_written_once(tmp_path):
    write_video(tmp_path / "a.mp4", (Frame(seconds, picture(seconds)) for seconds in (0, 0.1, 0.1, 0.2)), 10)
    assert open_video(tmp_path / "a.mp4").times == pytest.approx([0, 0.1, 0.2])


def test_what_is_written_reads_back(tmp_path):
    write_video(tmp_path / "a.mp4", (Frame(30 + seconds, picture(seconds, (95, 63))) for seconds in TIMES), 25)
    assert_tells_the_story(open_video(tmp_path / "a.mp4"))

"""Files as cameras, recorders and `cat` leave them. FFmpeg's reading is the reference."""

from itertools import product

import av
import numpy as np
import pytest
from clips import encode, ffmpeg, ffmpeg_frames, join, moving, told_time

from whenwhere import InputError
from whenwhere.video.reader import open_video

X264 = "-c:v libx264 -preset veryfast"


def assert_frames(video, indices, expected):
    """Each frame is close to its reference, and closer to it than to any other."""
    for index, frame in zip(indices, video.frames(video.times[indices]), strict=True):
        errors = np.abs(expected[:, ::2, ::2] - frame.pixels[::2, ::2].astype(np.int16)).mean(axis=(1, 2, 3))
        assert errors[index] == errors.min() < 3, index


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_recovery_points_are_not_keyframes(tmp_path, caplog, name):
    ffmpeg(moving(8, size="320x64"), X264, "-x264-params intra-refresh=1:keyint=25", file := tmp_path / name)
    with av.open(file) as container:
        assert sum(packet.is_keyframe for packet in container.demux()) > 5
    video, expected = open_video(file), ffmpeg_frames(file, (320, 64))
    assert np.flatnonzero(video.packets.is_key).tolist() == [0]
    for indices in [np.arange(12, 200, 25), [55, 190], [130], [199]]:
        assert_frames(video, indices, expected)
    assert not caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_the_keyframes_of_open_gops_are(tmp_path, name):
    ffmpeg(moving(3), X264, "-x264-params open-gop=1:keyint=25:scenecut=0", file := tmp_path / name)
    assert np.flatnonzero(open_video(file).packets.is_key).tolist() == [0, 25, 50]


def wipe(file, numbers):
    """Zero these packets, and leave the container whole."""
    contents = bytearray(file.read_bytes())
    with av.open(file) as container:
        for number, packet in enumerate(container.demux()):
            if number in numbers and packet.size:
                start = contents.index(bytes(packet), packet.pos)
                contents[start : start + packet.size] = bytes(packet.size)
    file.write_bytes(contents)
    return file


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("b.mp4", "mpeg4"), ("a.avi", "mpeg4")])
@pytest.mark.parametrize(
    ("lost", "asked", "shown"),
    [
        (range(20, 60), [1, 2.5, 4.5, 7.5], [1, 1.9, 1.9, 7.5]),
        (range(20, 60), [5], [1.9]),
        (range(80, 100), [9], [7.9]),
    ],
)
def test_a_neighbour_stands_in_for_a_lost_frame(tmp_path, caplog, name, codec, lost, asked, shown):
    options = {"g": "10", "bf": "0"} | ({"sc_threshold": "0"} if codec == "libx264" else {"qmin": "1", "qmax": "1"})
    file = encode(tmp_path / name, np.arange(100) / 10, codec, options=options)
    frames = list(open_video(wipe(file, lost)).frames(asked))
    assert [told_time(frame.pixels) for frame in frames] == pytest.approx(shown, abs=0.15)
    assert [frame.seconds for frame in frames] == pytest.approx(asked)
    assert f"{file} is damaged between" in caplog.text


def test_the_first_good_frame_stands_in_for_a_lost_start(tmp_path, caplog):
    file = encode(tmp_path / "a.mov", np.arange(50) / 10, "mjpeg", pix_fmt="yuvj420p")
    frames = open_video(wipe(file, range(20))).frames([0.5, 4])
    assert [told_time(frame.pixels) for frame in frames] == pytest.approx([2, 4], abs=0.15)
    assert "is damaged between 0.5 s" in caplog.text


def test_a_file_with_no_good_frame_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.mp4 has no"):
        open_video(wipe(encode(tmp_path / "a.mp4", np.arange(20) / 10), range(20)))


@pytest.mark.parametrize(("degrees", "mirrored"), list(product([0, 90, 180, 270], [False, True])))
def test_all_eight_orientations_match_ffmpeg(tmp_path, degrees, mirrored):
    def tag(_, stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    video = open_video(file := encode(tmp_path / "a.mp4", [0, 0.1], setup=tag))
    assert video.size == ((64, 96) if degrees % 180 else (96, 64))
    assert np.abs(next(video.frames()).pixels.astype(int) - ffmpeg_frames(file, video.size)[0]).mean() < 2


@pytest.mark.parametrize(
    ("name", "codec", "rate", "offset"),
    [
        ("a.ts", X264, 25, 600),
        ("a.ts", X264, 10, 0),
        ("a.ts", X264, 25, 3),
        ("a.ts", X264, 50, 90000),
        ("a.mpg", "-c:v mpeg2video -bf 2", 25, 600),
        ("a.mpg", "-c:v mpeg2video -bf 2", 50, 0),
    ],
)
def test_joined_recordings_play_end_to_end(tmp_path, caplog, name, codec, rate, offset):
    first, second = f"{moving(3)} {codec} -g 20", f"{moving(2, rate)} -vf negate {codec} -g 20"
    video = open_video(file := join(tmp_path / name, first, f"{second} -output_ts_offset {offset}", first))
    expected = np.concatenate([np.arange(75) / 25, 3 + np.arange(2 * rate) / rate, 5 + np.arange(75) / 25])
    assert [*video.times, video.duration] == pytest.approx([*expected, 8], abs=0.045 if name == "a.mpg" else 1e-4)
    assert_frames(video, [10, 74, 75, 90, 75 + 2 * rate, len(expected) - 1], ffmpeg_frames(file))
    assert not caplog.text


def test_a_part_with_other_stream_numbers_is_read(tmp_path):
    part = f"{moving(2)} {X264}"
    video = open_video(join(tmp_path / "a.ts", part, f"{part} -vf lutyuv=235:128:128 -mpegts_start_pid 500"))
    assert video.duration == pytest.approx(4, abs=0.1)
    assert next(video.frames([3])).pixels.min() > 250


def test_a_short_gap_in_a_recording_is_kept(tmp_path):
    part = f"{moving(1)} {X264} -output_ts_offset"
    assert open_video(join(tmp_path / "a.ts", f"{part} 1", f"{part} 6")).duration == pytest.approx(6)


def test_the_steps_of_a_time_lapse_are_not_joins(tmp_path):
    video = open_video(join(tmp_path / "a.ts", f"{moving(1)} -vf setpts=PTS*750 -fps_mode passthrough {X264}"))
    assert video.times == pytest.approx(30 * np.arange(25))


def test_seeking_far_into_joined_recordings(tmp_path):
    part = f"{moving(25, size='32x32')} {X264} -g 50"
    video = open_video(join(tmp_path / "a.ts", part, f"{part} -vf negate", f"{part} -vf vflip"))
    every, wanted = [frame.pixels for frame in video.frames()], [1200, 1874]
    assert np.array_equal([frame.pixels for frame in video.frames(video.times[wanted])], [every[n] for n in wanted])


@pytest.mark.parametrize(
    ("name", "options", "rate"),
    [
        ("a.h264", X264, 12),
        ("a.h264", X264, 12.5),
        ("a.m4v", "-f m4v", 12),
        ("a.mjpeg", "-f mjpeg", 25),
        ("a.mjpg", "-f mpjpeg", 25),
    ],
)
def test_raw_streams_keep_their_rate(tmp_path, name, options, rate):
    ffmpeg(moving(2, rate), options, file := tmp_path / name)
    video = open_video(file)
    assert (video.duration, video.timecode.rate) == pytest.approx((2, rate))
    assert video.times == pytest.approx(np.arange(2 * rate) / rate)
    assert_frames(video, [0, 13, 23], ffmpeg_frames(file))


@pytest.mark.parametrize("matrix", [3, 8, 10, 14])
def test_matrices_that_swscale_lacks_are_read(tmp_path, matrix):
    red, green, blue = colour = np.array([180, 90, 40])
    if matrix == 8:
        levels = (red + 2 * green + blue) / 4, (2 * green - red - blue) / 4, (red - blue) / 2
    else:
        kr, kb = (0.299, 0.114) if matrix == 3 else (0.2627, 0.0593)
        luma = kr * red + (1 - kr - kb) * green + kb * blue
        levels = luma, (blue - luma) / (2 - 2 * kb), (red - luma) / (2 - 2 * kr)
    y, u, v = np.round(np.multiply(levels, [219, 224, 224]) / 255 + [16, 128, 128])
    tag = f"-bsf:v h264_metadata=matrix_coefficients={matrix}"
    ffmpeg(moving(0.2), f"-vf lutyuv={y}:{u}:{v}", X264, tag, file := tmp_path / "a.ts")
    assert next(open_video(file).frames(None, (32, 16))).pixels[8, 8] == pytest.approx(colour, abs=4)


def test_any_other_ffmpeg_error_names_the_file(tmp_path):
    video = open_video(encode(tmp_path / "a.mp4", [0, 0.1]))
    with pytest.raises(InputError, match=r"a\.mp4 cannot be decoded"):
        next(video.frames(None, (2**20, 2**20)))


def test_tags_need_not_be_utf8(tmp_path):
    ffmpeg(moving(1), "-metadata title=cafX -metadata:s:v handler_name=cafX", file := tmp_path / "a.mp4")
    file.write_bytes(file.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert open_video(file).duration == 1

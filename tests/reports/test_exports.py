import json
from fractions import Fraction

import av
import numpy as np
import pytest
from clips import encode, picture, told_time
from otio_oracle import ask_otio
from PIL import Image

import whenwhere
from whenwhere import Answer, InputError, Moment
from whenwhere.datasets.rows import read_rows
from whenwhere.video.reader import open_video
from whenwhere.video.timecode import Timecode

NTSC = Fraction(30000, 1001)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """12 s at 29.97, keyframes 10 s apart, drop-frame timecode, and a beep from 7 to 7.5 s."""
    file = tmp_path_factory.mktemp("source") / "a & b.mov"

    def with_sound(container, video):
        video.metadata["timecode"] = "01:00:55;00"
        audio, seconds = container.add_stream("pcm_s16le", 8000, layout="mono"), np.arange(12 * 8000) / 8000
        beep = 20000 * np.sin(2000 * seconds) * ((seconds >= 7) & (seconds < 7.5))
        for start in range(0, len(beep), 800):
            frame = av.AudioFrame.from_ndarray(beep[None, start : start + 800].astype(np.int16), "s16", "mono")
            frame.sample_rate, frame.pts = 8000, start
            container.mux(audio.encode(frame))

    return encode(
        file, np.arange(360) / float(NTSC), rate=NTSC, options={"g": "300", "sc_threshold": "0"}, setup=with_sound
    )


def answer(source, *spans, query="a <b> & c --> d", boxes=()):
    return Answer(query, True, tuple(Moment(str(source), start, end, 0.9, boxes) for start, end in spans))


def test_a_clip_starts_on_its_frame_moves_at_once_and_keeps_its_sound_in_step(source, tmp_path):
    whenwhere.export(answer(source, (6.506, 8.008)), tmp_path / "clip.mp4", pad=0.5005)
    clip = open_video(tmp_path / "clip.mp4")
    assert (len(clip.times), clip.timecode.rate) == (75, NTSC)
    assert [told_time(frame.pixels) for frame in clip.frames()] == pytest.approx(6.006 + clip.times, abs=0.15)
    with av.open(tmp_path / "clip.mp4") as container:
        frames = list(container.decode(audio=0))
    loud = np.flatnonzero(np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames])) > 0.2) / 48000
    assert 6.006 + frames[0].time + loud[[0, -1]] == pytest.approx([7, 7.5], abs=0.01)


def test_a_following_crop_keeps_the_subject_in_view(tmp_path):
    pictures, boxes = [], []
    for n in range(40):
        pictures.append(np.zeros((120, 320, 3), np.uint8))
        pictures[-1][40:80, 7 * n : 7 * n + 40] = 255
        boxes.append((n / 10, 7 * n, 40, 7 * n + 40, 80))
    file = encode(tmp_path / "a.mp4", np.arange(40) / 10, pictures=pictures)
    [written] = whenwhere.export(answer(file, (0, 4), boxes=tuple(boxes)), tmp_path / "clips", follow=True)
    assert open_video(written).size == (52, 52)
    assert [(frame.pixels[..., 0] > 128).sum() for frame in open_video(written).frames()] == [1600] * 40


@pytest.mark.parametrize("suffix", [".otio", ".edl", ".xml"])
def test_timelines_point_at_the_original_by_source_timecode(source, tmp_path, suffix):
    [file] = whenwhere.export(answer(source, (6.006, 8.008), (1.001, 2.002)), tmp_path / f"cut{suffix}")
    timeline = ask_otio("timeline", str(file), {"rate": float(NTSC)} if suffix == ".edl" else {})
    clips = timeline["clips"]
    starts = ask_otio("timecodes", [(clip["source_start"], clip["rate"], True) for clip in clips])
    assert starts == ["01:01:01;02", "01:00:56;00"]
    assert [(round(clip["start"]), round(clip["frames"])) for clip in clips] == [(0, 60), (60, 30)]
    assert clips[1]["url"] in (source.as_uri(), str(source))
    assert clips[0]["rate"] == pytest.approx(float(NTSC))
    assert timeline["has_sound"]
    assert {".otio": "", ".edl": "FCM: DROP FRAME", ".xml": "<displayformat>DF"}[suffix] in file.read_text()


def test_an_edl_refuses_mixed_rates(source, tmp_path):
    other = encode(tmp_path / "b.mp4", np.arange(50) / 25, rate=25)
    with pytest.raises(InputError, match="one frame rate"):
        whenwhere.export([answer(source, (0, 1)), answer(other, (0, 1))], tmp_path / "cut.edl")
    assert list(tmp_path.iterdir()) == [other]


@pytest.mark.parametrize("rate", [NTSC, 2 * NTSC])
@pytest.mark.parametrize("drop", [False, True])
def test_timecode_agrees_with_opentimelineio_and_reads_back(rate, drop):
    frames = [*range(4000), *np.random.default_rng(0).integers(2_000_000, size=1000).tolist()]
    labels = list(map(Timecode(rate, drop).label, frames))
    assert labels == ask_otio("timecodes", [(frame, float(rate), drop) for frame in frames])
    assert [Timecode.parse(label, rate) for label in labels] == [(rate, drop, frame) for frame in frames]


def test_text_stays_text(source, tmp_path):
    whenwhere.export(answer(source, (1, 2.5)), tmp_path / "a.vtt")
    assert (
        (tmp_path / "a.vtt").read_text().endswith("\n\n00:00:01.000 --> 00:00:02.500\na &lt;b&gt; &amp; c --&gt; d\n")
    )
    whenwhere.export(answer(source, (1, 2.5), query="=1+1"), tmp_path / "a.csv")
    assert ",'=1+1," in (tmp_path / "a.csv").read_text()
    [row] = read_rows(tmp_path / "a.csv", labelled=True)
    assert (row.path, row.query, row.windows) == (source, "=1+1", ((1, 2.5),))


def test_mot_counts_from_one(source, tmp_path):
    whenwhere.export(answer(source, (0, 0.1), boxes=((0, 0, 0, 10, 20), (0.033, 1, 0, 11, 20))), tmp_path / "a.txt")
    assert (tmp_path / "a.txt").read_text().splitlines() == [f"{n},1,{n}.0,1.0,10.0,20.0,0.9,-1,-1,-1" for n in (1, 2)]


def test_track_ids_survive_json_and_reach_mot_and_the_clip(tmp_path, cli):
    file = encode(tmp_path / "a.mp4", np.arange(20) / 10, pictures=[np.zeros((120, 160, 3), np.uint8)] * 20)

    def tube(track, left, frames):
        boxes = tuple((n / 10, left, 20, left + 40, 100) for n in frames)
        return Moment(str(file), frames[0] / 10, frames[-1] / 10 + 0.1, 0.9, boxes, subject_found=True, track=track)

    absent = Moment(str(file), 0, 1, 0.6, subject_found=False)
    moments = (tube(2, 100, [5, 6, 7, 8, 17, 18, 19]), tube(1, 10, range(10)), absent)
    (saved := tmp_path / "a.json").write_text(json.dumps(Answer("a cat", True, moments).to_dict()))
    cli("export", saved, "--out", tmp_path / "a.txt")
    assert {(row[1], row[2]) for row in np.loadtxt(tmp_path / "a.txt", delimiter=",")} == {(2, 101), (1, 11)}
    cli("export", saved, "--out", tmp_path / "all.mp4")
    sides = np.stack([frame.pixels[50:90, [10, 100]].mean(0) for frame in open_video(tmp_path / "all.mp4").frames()])
    assert (sides[[2, 7, 14, 18], :, 1] > 100).tolist() == [[True, False], [True, True], [False, False], [False, True]]
    assert sides[7, 0, 0] > sides[7, 1, 0] + 50
    with pytest.raises(InputError, match="subject was not found"):
        whenwhere.export(Answer("a cat", True, (absent,)), tmp_path / "none.txt")


def test_a_contact_sheet_from_saved_json_and_no_overwriting(source, tmp_path, cli):
    (tmp_path / "a.json").write_text(json.dumps(answer(source, (0, 4), (8, 12)).to_dict()))
    cli("export", tmp_path / "a.json", "--out", tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    first, last = picture(8)[-1, -1, 1], picture(11.9)[-1, -1, 1]
    assert sheet[380, [166, 1144], 1].tolist() == pytest.approx([int(first), int(last)], abs=4)
    assert "--overwrite" in cli("export", tmp_path / "a.json", "--out", tmp_path / "sheet.png", status=2)
    cli("export", tmp_path / "a.json", "--out", tmp_path / "clips")
    assert "--overwrite" in cli("export", tmp_path / "a.json", "--out", tmp_path / "clips", status=2)

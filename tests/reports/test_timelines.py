"""What editing programs read in a timeline, and OpenTimelineIO's readers do not check."""

import json
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
from clips import encode, ffmpeg, moving

from whenwhere import Moment
from whenwhere.reports.selects import Select
from whenwhere.reports.timelines import write_timeline
from whenwhere.video.reader import open_video
from whenwhere.video.timecode import Timecode


def written(file, *spans):
    write_timeline([Select("a", Moment(str(path), start, end, 1), path) for path, start, end in spans], file, 0)
    return ElementTree.parse(file).find("sequence") if file.suffix == ".xml" else file.read_text()


def texts(element, *paths):
    return [element.findtext(path) for path in paths]


def at_rate(file, rate, seconds):
    times = np.arange(round(seconds * rate)) / float(rate)
    return encode(file, times, "mpeg4", rate, [np.zeros((16, 16, 3), np.uint8)] * len(times))


def test_a_clip_is_counted_at_the_rate_of_the_sequence(tmp_path):
    slow, fast = at_rate(tmp_path / "a.mp4", 25, 2), at_rate(tmp_path / "b.mp4", 50, 10)
    _, clip, odd = written(tmp_path / "a.xml", (slow, 0, 1), (fast, 8, 10), (fast, 1.02, 2)).iter("clipitem")
    assert texts(clip, "in", "out", "start", "end", "duration") == ["200", "250", "25", "75", "250"]
    assert texts(clip, "rate/timebase", "file/rate/timebase", "file/duration") == ["25", "50", "500"]
    assert texts(odd, "in", "out") == ["26", "50"]  # Frame 25 would show a picture from before the moment.


def test_each_channel_has_a_track_and_is_linked_to_its_picture(tmp_path):
    silent, sound = at_rate(tmp_path / "a.mp4", 25, 1), "-f lavfi -i sine=d=1"
    tracks = "-map 0 -map 1 -map 1 -ac:a:1 2 -disposition:a:0 0 -disposition:a:1 default"
    ffmpeg(moving(1), sound, tracks, file := tmp_path / "b.mov")
    sequence = written(tmp_path / "a.xml", (silent, 0, 1), (file, 0, 1))
    alone, picture = sequence.findall("media/video/track/clipitem")
    channels = [track.find("clipitem") for track in sequence.findall("media/audio/track")]
    assert alone.find("link") is None and alone.find("file/media/audio") is None
    assert picture.findtext("file/media/audio/channelcount") == "3"
    assert [texts(c, "sourcetrack/mediatype", "sourcetrack/trackindex", "start") for c in channels] == [
        ["audio", "2", "25"],
        ["audio", "3", "25"],
    ]
    for item in (picture, *channels):
        links = [texts(link, "linkclipref", "mediatype", "trackindex", "clipindex") for link in item.findall("link")]
        found = [sequence.find(f"media/{kind}/track[{track}]/clipitem[{clip}]") for _, kind, track, clip in links]
        assert found == [picture, *channels]
        assert [link[0] for link in links] == [clip.get("id") for clip in found]


@pytest.mark.parametrize(("rate", "base"), [("2997/100", 30), ("2997/125", 24), ("19001/317", 60)])
def test_rounded_ntsc_rates_are_ntsc(tmp_path, rate, base):
    assert Timecode.parse(None, Fraction(rate)).rate == Fraction(1000 * base, 1001)
    sequence = written(tmp_path / "a.xml", (at_rate(tmp_path / "a.mp4", Fraction(rate), 1), 0, 1))
    assert {tuple(texts(rate, "timebase", "ntsc")) for rate in sequence.iter("rate")} == {(str(base), "TRUE")}


def test_an_odd_rate_does_not_move_the_cut(tmp_path):
    span = (at_rate(tmp_path / "a.mp4", Fraction(29513, 1000), 22), 20.025, 21)
    clip = written(tmp_path / "a.xml", span).find(".//clipitem")
    assert texts(clip, "rate/timebase", "rate/ntsc", "in", "out") == ["30", "FALSE", "601", "631"]
    assert "00:00:20:01 00:00:21:01 00:00:00:00 00:00:01:00" in written(tmp_path / "a.edl", span)
    [clip] = json.loads(written(tmp_path / "a.otio", span))["tracks"]["children"][0]["children"]
    start = clip["source_range"]["start_time"]
    assert start["value"] / start["rate"] == pytest.approx(20.025, abs=1e-3)


@pytest.mark.parametrize("name", ["a.mpg", "a.ts"])
def test_the_timecode_of_an_mpeg2_gop_is_the_source_timecode(tmp_path, name):
    ffmpeg(moving(2, "30000/1001"), "-c:v mpeg2video -bf 2 -gop_timecode 01:02:03;04", file := tmp_path / name)
    assert open_video(file).timecode.label(0) == "01:02:03;04"
    assert "01:02:04;04 01:02:05;04" in written(tmp_path / "a.edl", (file, 1.001, 2.002))

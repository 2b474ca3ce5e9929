from datetime import datetime
from pathlib import Path

import pytest
from clips import ffmpeg, moving

from whenwhere import InputError
from whenwhere.pipeline.clock_time import Period, file_start
from whenwhere.video.recording_start import Start, recording_start


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("cam2_20250601_213005.mp4", "2025-06-01T21:30:05"),
        ("ch01_20250601213005_20250601223005.mp4", "2025-06-01T21:30:05"),
        ("2025-06-01 21-30-05.mkv", "2025-06-01T21:30:05"),
        ("Screen Recording 2025-06-01 at 9.30.05\u202fPM.mov", "2025-06-01T21:30:05"),
        ("20250601T213005Z.ts", "2025-06-01T21:30:05+00:00"),
        ("2025-06-01 take 2.mp4", None),
        ("01-06-2025 21-30-05.mp4", None),
        ("20251301_213005.mp4", None),
    ],
)
def test_a_name_gives_a_start_only_when_it_is_plain(name, clock):
    start = recording_start(Path(name), "")
    assert (start and start.clock(0)) == clock


@pytest.mark.parametrize(
    ("tags", "clock"),
    [
        ("creation_time=2025-06-01T19:30:05Z", "2025-06-01T19:30:05+00:00"),
        ("com.apple.quicktime.creationdate=2025-06-01T21:30:05+0200", "2025-06-01T21:30:05+02:00"),
        ("creation_time=1970-01-01T00:00:05Z -metadata date=2025", None),
    ],
)
def test_metadata_keeps_the_zone_that_it_states(tmp_path, tags, clock):
    ffmpeg(moving(1, 2), f"-movflags use_metadata_tags -metadata {tags}", tmp_path / "a.mov")
    start = file_start(tmp_path / "a.mov")
    assert (start and (start.clock(0), start.source)) == (clock and (clock, "metadata"))


@pytest.mark.parametrize(
    ("after", "before", "hours"),
    [
        ("2025-06-02", None, [(4, 30)]),
        (None, "2025-06-01 21:30", [(0, 1.5)]),
        ("22:00", "6:00", [(2, 10), (26, 30)]),
        ("21:00", None, [(1, 4), (25, 28)]),
        (None, "01:00", [(4, 5), (28, 29)]),
        ("2025-06-02 12:00", "21:00", [(16, 25), (28, 30)]),
        ("2025-06-01T19:00Z", "2025-06-01T20:00Z", [(1, 2)]),
        ("2025-07-01", None, []),
    ],
)
def test_a_period_in_a_recording_of_thirty_hours(after, before, hours):
    spans = Period.between(after, before).spans(datetime.fromisoformat("2025-06-01T20:00+02:00"), 30 * 3600)
    assert [(start / 3600, end / 3600) for start, end in spans] == hours


def test_no_zone_and_no_order_of_day_and_month_is_guessed():
    with pytest.raises(InputError, match="no start with a time zone"):
        Period.between("2025-06-01T19:00Z", None).select({0: (Path("a"), Start(datetime(2025, 6, 1), "name"), 9)})
    with pytest.raises(InputError, match="year first"):
        Period.between("01/06/2025", None)
    with pytest.raises(InputError, match="not earlier"):
        Period.between("2025-06-02", "2025-06-01")

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere import InputError
from whenwhere.core.clock import clock
from whenwhere.datasets.labels import RowCounts, clean_labels
from whenwhere.datasets.rows import read_rows
from whenwhere.datasets.times import parse_time


def rows_of(tmp_path, name, text, **options):
    (tmp_path / name).write_bytes(text.encode())
    return read_rows(tmp_path / name, **{"labelled": True} | options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'video,query,start,end\na.mp4,"a dog, jumping",75.5,80\n'),
        ("a.csv", "\ufeffVideo; Query ;Start;END\r\na.mp4;a dog, jumping;75,500;80\r\n"),
        ("a.csv", 'My labels,,,\n,,,\nvideo,sentence,Start (s),end_time\n\na.mp4,"a dog, jumping",1:15.5,1:20\n,,,\n'),
        ("a.csv", "sep=;\nend;start;query;video;notes\n00:01:20,000;00:01:15,500;a  dog, jumping ;a.mp4;fine\n"),
        ("a.tsv", "video\tquery\tstart\tend\ra.mp4\ta dog, jumping\t1m15.5s\t80 s\r"),
        ("a.jsonl", '\n{"video": "a.mp4", "Query": "a dog, jumping", "start": "1:15.5", "end": 80}\n\n'),
        ("a.json", json.dumps([{"video": "a.mp4", "query": "a dog, jumping", "windows": [[75.5, 80]]}], indent=1)),
        ("a.txt", "a.mp4 75.5 80.0##a dog, jumping\n"),
        ("a.json", '{"a.mp4": {"duration": 99, "timestamps": [[75.5, 80]], "sentences": ["  a dog, jumping"]}}'),
        (
            "a.json",
            '{"a.mp4": {"fps": 2, "num_frames": 198, "timestamps": [[151, 160]], "sentences": ["a dog, jumping"]}}',
        ),
        ("a.jsonl", '{"qid": 1, "vid": "a.mp4", "query": "a dog, jumping", "relevant_windows": [[75.5, 80]]}'),
    ],
)
def test_every_spelling_gives_the_same_row(tmp_path, name, text):
    [row] = rows_of(tmp_path, name, text)
    assert (row.path, row.query, row.windows) == (tmp_path / "a.mp4", "a dog, jumping", ((75.5, 80),))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('a.mp4,a dog,"1,234",2000', "may mean 1.234 or 1234"),
        ("a.mp4,a dog,00:00:01:12,5", "timecode"),
        ("a.mp4,a dog,soon,5", "not a time"),
        ("a.mp4,a dog,nan,5", "not a time"),
        ("a.mp4,a dog,1", "no end"),
        ("a.mp4,,1,5", "no query"),
        ("a.mp4,a dog,1,5,7,5", "more cells than columns"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(tmp_path, row, message):
    with pytest.raises(InputError, match=rf"a\.csv, line 2: .*{message}"):
        rows_of(tmp_path, "a.csv", f"video,query,start,end\n{row}\n")


@given(st.integers(0, 10**6))
def test_a_printed_time_reads_back(tenths):
    assert parse_time(clock(tenths / 10)) == pytest.approx(tenths / 10)


def test_unlabelled_reading_never_parses_times(tmp_path):
    [row] = rows_of(tmp_path, "a.csv", "video,query,start,end,boxes\na.mp4,a dog,what,ever,[\n", labelled=False)
    assert (row.windows, row.boxes) == ((), ())


def test_official_ids_find_their_files(tmp_path):
    (tmp_path / "media/deep").mkdir(parents=True)
    (tmp_path / "media/deep/Ab.c.mkv").touch()
    [row] = rows_of(tmp_path, "a.txt", "v_Ab.c 0 1##a dog", media=tmp_path / "media")
    assert row.path == tmp_path / "media/deep/Ab.c.mkv"


def test_every_changed_or_lost_row_is_counted_and_named(tmp_path, caplog):
    (tmp_path / "a.mp4").touch()
    rows = rows_of(tmp_path, "a.csv", "video,query,start,end\na.mp4,x,1,2\na.mp4,x,8,12\na.mp4,x,5,4\ngone.mp4,x,1,2\n")
    kept, counts = clean_labels(rows, tmp_path / "a.csv", lambda _: 10.0)
    assert [row.windows for row in kept] == [((1, 2),), ((8, 10),)]
    assert counts == RowCounts(read=4, used=2, clamped=1, dropped=1, missing=1)
    assert all(place in caplog.text for place in ("line 3", "line 4", "line 5 (gone.mp4)"))


@pytest.mark.parametrize(
    ("name", "read", "dropped"),
    [
        ("charades-sta/charades_sta_test.txt", 3720, 0),
        ("activitynet-captions/train.json", 37421, 4),
        ("tacos/test.json", 4001, 0),
        ("qvhighlights/highlight_val_release.jsonl", 1550, 0),
    ],
)
def test_the_official_files(data, name, read, dropped):
    file = data / "annotations" / name
    kept, counts = clean_labels(read_rows(file, labelled=True), file)
    assert (counts.read, counts.dropped) == (read, dropped)
    assert all(0 <= start < end <= row.duration for row in kept for start, end in row.windows)


@given(
    st.lists(st.tuples(st.text('ab é猫,;"=\t', max_size=12), st.integers(0, 10**6)), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([str.upper, str.title, " {} ".format]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_table_that_a_spreadsheet_saves_reads_back(tmp_path_factory, rows, separator, spelled, newline):
    writer = csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=newline)
    writer.writerows([["My labels"], [], map(spelled, ["video", "query", "start", "end"])])
    for words, tenths in rows:
        writer.writerows([["a.mp4", f"x{words}", str(tenths / 10).replace(".", ","), clock(tenths / 10 + 1)], [""] * 4])
    read = rows_of(tmp_path_factory.mktemp("table"), "a.csv", "\ufeff" + text.getvalue())
    assert [row.query for row in read] == [" ".join(f"x{words}".split()) for words, _ in rows]
    assert [row.windows[0] for row in read] == [pytest.approx((tenths / 10, tenths / 10 + 1)) for _, tenths in rows]


def test_a_cell_can_hold_a_long_tube(tmp_path):
    boxes = [[frame / 30, 100.5, 100.5, 200.5, 200.5] for frame in range(9000)]
    [row] = rows_of(tmp_path, "a.csv", f'video,query,start,end,boxes\na.mp4,a dog,0,300,"{boxes}"\n')
    assert len(row.boxes) == 9000

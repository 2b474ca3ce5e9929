import json

import pytest
from clips import encode

import whenwhere
from whenwhere import InputError
from whenwhere.datasets.predictions import read_answers, read_predictions
from whenwhere.datasets.rows import read_rows


def written(folder, name, text):
    (folder / name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return folder / name


def labels(file):
    return [(row.path.name, row.query, row.windows) for row in read_rows(file, labelled=True)]


@pytest.mark.parametrize(
    "text",
    [
        "file,label,start,stop\na.mp4,a dog,1,5",
        "Media file name,Description,Behaviour,Onset (s),Offset (s),Duration (s)\na.mp4,day two,a dog,1,5,4",
        "video,path,query,label,start,end,offset\na.mp4,b.mp4,a dog,7,1,5,9",
    ],
)
def test_other_names_for_columns_count_only_where_ours_are_missing(tmp_path, text):
    [row] = read_rows(written(tmp_path, "a.csv", text), labelled=True)
    assert (row.video, row.query, row.windows, row.duration) == ("a.mp4", "a dog", ((1, 5),), None)


BORIS = "Observation id,Description,Source,Time offset (s),Media duration (s),Subject,Behavior,Behavior type,"
BORIS += "Start (s),Stop (s),Duration (s),Media file name,Image file path start,Image file path stop\n"


def test_boris_times_become_times_in_each_file(tmp_path):
    observation = "one,pen 3,player #1:C:/lab/a.mp4;C:/lab/b.mp4|player #2:C:/lab/c.mp4,10,60.000;90.000|150.000,hen"
    events = ["peck,STATE,12,15,3,C:/lab/a.mp4", "peck,STATE,30,31,1,C:/lab/a.mp4", "flap,POINT,80,80,NA,C:/lab/b.mp4"]
    file = written(tmp_path, "a.csv", BORIS + "".join(f"{observation},{event},NA,NA\n" for event in events))
    assert labels(file) == [("a.mp4", "peck", ((2, 5), (20, 21))), ("b.mp4", "flap", ((9.5, 10.5),))]
    assert [row.windows for row in read_rows(file, labelled=False)] == [(), ()]


def test_older_boris_tables_are_read_unless_their_times_cannot_be_placed(tmp_path):
    text = "Observation id\tMedia file\tBehavior\tBehavior type\tStart (s)\tStop (s)\tDuration (s)\n"
    text += "one\ta.mp4\tpeck\tSTATE\t1.8\t8.1\t6.3\n"
    assert labels(written(tmp_path, "a.tsv", text)) == [("a.mp4", "peck", ((1.8, 8.1),))]
    with pytest.raises(InputError, match="several videos, but not their lengths"):
        labels(written(tmp_path, "a.tsv", text + "one\tb.mp4\tpeck\tSTATE\t200\t210\t10\n"))


def test_label_studio_frames_become_seconds(tmp_path, caplog):
    region, address = (
        {"ranges": [{"start": 11, "end": 20}], "timelinelabels": ["a dog"]},
        "/data/upload/1/0a1b2c3d-a%20b.mp4",
    )
    skipped = {"was_cancelled": True, "result": [{"value": region | {"timelinelabels": ["a cat"]}}]}
    task = {"data": {"video": address}, "annotations": [skipped, {"result": [{"value": region}]}]}
    full = written(tmp_path, "full.json", [task, {"data": {"video": "c.mp4"}, "annotations": []}])
    with pytest.raises(InputError, match=r"labeling configuration as full\.xml"):
        labels(full)
    encode(tmp_path / "a b.mp4", [n / 10 for n in range(30)])
    short = written(tmp_path, "min.json", [{"video": address, "annotation_id": 1, "videoLabels": [region]}])
    assert labels(full) == labels(short) == [("a b.mp4", "a dog", ((1, 2),))]
    assert "1 tasks have no labelled spans" in caplog.text
    assert "(10 a second)" in caplog.text
    written(tmp_path, "full.xml", '<View><Video name="video" value="$video" frameRate="20.0"/></View>')
    assert labels(full) == [("a b.mp4", "a dog", ((0.5, 1),))]


def test_a_table_weeded_in_a_spreadsheet_exports_the_rest_in_its_order(tmp_path):
    video = encode(tmp_path / "a.mp4", [n / 10 for n in range(60)])
    spans = [("=a dog", 4.5, 5), ("a cat", 2, 3), ("a cat", 0, 1), ("=a dog", 1, 2.5)]
    answers = [whenwhere.Answer(query, True, (whenwhere.Moment(str(video), *span, 0.75),)) for query, *span in spans]
    [table] = whenwhere.export(answers, tmp_path / "selects.csv")
    lines = table.read_text("utf-8-sig").replace(",", ";").replace(".5", ",5").replace("0.75", "0,75").splitlines()
    written(tmp_path, table.name, "\r\n".join([*lines[:2], ";;;;", *lines[3:]]))
    assert read_answers(table) == [answers[0], *answers[2:]]
    assert [clip.name for clip in whenwhere.export(table, tmp_path / "clips")] == [
        *("001 a 4.5s.mp4", "002 a 0.0s.mp4", "003 a 1.0s.mp4")
    ]
    with pytest.raises(InputError, match="line 2: the start must come before the end"):
        read_answers(written(tmp_path, "bad.csv", "video,start,end\na.mp4,5,2"))


def test_bouts_are_scored_by_video_and_sentence(tmp_path):
    text = "video,query,start,end\nx/a.mp4,a dog,1,5\ny/a.mp4,a dog,1,5\nx/a.mp4,a cat,1,5\nx/a.mp4,a hen,7,9"
    file = written(tmp_path, "labels.csv", text)
    text = "video,query,start,end,score,seconds\nD:\\x\\a.mp4,a hen,1,2,0.6,1\nD:\\x\\a.mp4,a hen,7,9,0.9,2\n"
    bouts = written(tmp_path, "bouts.csv", text + "/far/y/a.mp4,A dog,1,5,0.7,4")
    assert [answer.found for answer in read_predictions(bouts, read_rows(file, labelled=True))] == [0, 1, 0, 1]
    assert whenwhere.evaluate(file, predictions=bouts)["R1@0.5"] == 50
    for row, message in [("a.mp4,a dog,1,5", "any of several"), ("b.mp4,a dog,1,5", "No row")]:
        with pytest.raises(InputError, match=message):
            whenwhere.evaluate(file, predictions=written(tmp_path, "other.csv", f"video,query,start,end\n{row}"))

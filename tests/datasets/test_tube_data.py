import json

import pytest
from planted_features import load_rows, write_rows

import whenwhere
from whenwhere.datasets.demo import write_film
from whenwhere.datasets.rows import read_rows


def record(video, thing):
    return {
        "vid": video,
        "fps": 2,
        "frame_count": 8,
        "subject/objects": [{"tid": 0, "category": thing}, {"tid": 1, "category": "adult"}],
        "used_segment": {"begin_fid": 1, "end_fid": 6},
        "temporal_gt": {"begin_fid": 2, "end_fid": 5},
        "captions": [{"description": "an adult sits.", "type": "person", "target_id": 1}],
        "questions": [{"description": "what is near the adult?", "type": "object", "target_id": 0}],
    }


@pytest.fixture
def official(tmp_path):
    for folder in ("vidstg", "vidor/training/0001", "hc"):
        (tmp_path / folder).mkdir(parents=True)
    for part in ("train", "val", "test"):
        (tmp_path / f"vidstg/{part}_annotations.json").write_text(
            json.dumps([record("1", "sofa"), record("2", "horse")])
        )
    frames = [[{"tid": t, "bbox": {"xmin": n, "ymin": t, "xmax": 50, "ymax": 60}} for t in (1, 0)] for n in range(8)]
    for video in "12":
        (tmp_path / f"vidor/training/0001/{video}.json").write_text(json.dumps({"trajectories": frames}))
    clip = {"img_num": 500, "st_frame": 26, "bbox": [[1, 2, 10, 20]] * 50}
    (tmp_path / "hc/train.json").write_text(json.dumps({"a.mp4": clip | {"caption": "The man turns."}}))
    (tmp_path / "hc/valv2.json").write_text(json.dumps({"a.mkv": clip | {"English": "The man turns."}}))
    return tmp_path


def test_vidstg_ends_and_tracks(official):
    caption, question, *_ = read_rows(official / "vidstg/test_annotations.json", labelled=True)
    assert (caption.windows, caption.segment, caption.duration) == (((1, 2.5),), (0.5, 3.5), 4)
    assert caption.boxes == ((1, 2, 1, 50, 60), (1.5, 3, 1, 50, 60), (2, 4, 1, 50, 60))
    assert (caption.is_question, question.is_question, question.boxes[0][2]) == (False, True, 0)


@pytest.mark.parametrize("name", ["train.json", "valv2.json"])
def test_hcstvg_counts_frames_from_one(official, name):
    [row] = read_rows(official / "hc" / name, labelled=True)
    assert (row.query, row.windows, row.boxes[0], len(row.boxes)) == (
        "The man turns.",
        ((1, 3),),
        (1, 1, 2, 11, 22),
        50,
    )


def test_the_two_kinds_of_sentence_are_scored_apart(official, cli):
    labels = official / "vidstg/test_annotations.json"
    rows = read_rows(labels, labelled=True)
    answers = [{"moments": [{"start": 1, "end": 4 if row.is_question else 2.5, "boxes": row.boxes}]} for row in rows]
    result = cli("evaluate", labels, "--predictions", write_rows(official / "p.jsonl", answers), "--json")
    assert [part["m_vIoU"] for part in (result, result["declarative"], result["interrogative"])] == [75, 100, 50]
    assert result["baselines"]["whole_video"]["m_tIoU"] == 50


def test_indoor_to_outdoor_by_objects(official, cli):
    cli("data", "indoor-outdoor", official / "vidstg", "--by", "objects", "--out", official / "out")
    assert [(official / f"out/{name}.ids.txt").read_text() for name in ("source-train", "target-test")] == [
        "1\n",
        "2\n",
    ]
    assert not {"start", "end", "boxes"} & load_rows(official / "out/target-train.jsonl")[0].keys()
    written, original = (
        read_rows(official / f, labelled=True)[-1] for f in ("out/target-test.jsonl", "vidstg/test_annotations.json")
    )
    assert (written.boxes, written.segment, written.is_question) == (original.boxes, original.segment, True)


def test_indoor_to_outdoor_by_pictures(official):
    write_film(official / "vidor/1.mp4", [("rocket", 4)], rate=2)
    write_film(official / "vidor/2.mp4", [("coffee", 4)], rate=2)
    whenwhere.split_indoor_outdoor(official / "vidstg", official / "out", media=official / "vidor")
    assert {row["video"] for row in load_rows(official / "out/target-test.jsonl")} == {"../vidor/1.mp4"}


def test_real_to_movie(official):
    written = whenwhere.split_real_movie(official / "vidstg", official / "hc", official / "out")
    assert {file.stem: rows for file, rows in written.items()} == {
        "source-train": 2,
        "source-val": 2,
        "target-train": 1,
        "target-test": 1,
    }


def test_shapes_are_seeded(shapes, tmp_path):
    whenwhere.shapes(tmp_path, clips=6)
    for name in ("source-train/rows.jsonl", "target-test/005.mp4"):
        assert (tmp_path / name).read_bytes() == (shapes / name).read_bytes()
    assert load_rows(shapes / "source-train/rows.jsonl") != load_rows(shapes / "source-test/rows.jsonl")


@pytest.mark.slow
def test_the_official_vidstg_test_set(data, tmp_path):
    labels = data / "annotations/vidstg/test_annotations.json"
    rows = read_rows(labels, labelled=True)
    answers = [{"moments": [{"start": row.segment[0], "end": row.segment[1]}]} for row in rows]
    result = whenwhere.evaluate(labels, predictions=write_rows(tmp_path / "p.jsonl", answers))
    assert (len(rows), sum(row.is_question for row in rows)) == (10303, 5693)
    assert any(row.boxes for row in rows)
    assert result.kinds["declarative"]["m_tIoU"] == pytest.approx(39.4, abs=0.2)

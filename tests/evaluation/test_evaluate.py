import pytest
from planted_features import write_rows

import whenwhere

LABELS = [{"video": f"{n}.mp4", "query": f"q{n}", "start": 2, "end": 6, "duration": 20} for n in range(4)]


def predictions(spans):
    return [{"query": f"q{n}", "moments": [{"start": a, "end": b, "score": 1}]} for n, (a, b) in enumerate(spans)]


def test_predictions_are_scored_with_no_footage_and_stay_aligned_past_a_dropped_row(tmp_path, cli):
    labels = write_rows(tmp_path / "l.jsonl", [LABELS[0], LABELS[1] | {"end": 1}, *LABELS[2:]])
    given = write_rows(tmp_path / "p.jsonl", predictions([(2, 6), (0, 1), (2, 4), (10, 12)]))
    result = cli("evaluate", labels, "--predictions", given, "--json")
    assert (result["R1@0.5"], result["R1@0.7"], result["mIoU"]) == (66.67, 33.33, 50)
    assert result["rows"] == {"read": 4, "used": 3, "clamped": 0, "dropped": 1, "missing": 0}
    assert result["baselines"]["fixed_window"]["mIoU"] == 100
    assert result["gains"]["fixed_window"]["mIoU"] == -50


def test_the_fixed_window_never_sees_its_own_videos_labels(tmp_path):
    labels = write_rows(tmp_path / "l.jsonl", [LABELS[0], LABELS[1] | {"start": 12, "end": 16}])
    given = write_rows(tmp_path / "p.jsonl", predictions([(0, 1)] * 2))
    assert whenwhere.evaluate(labels, predictions=given).baselines["fixed_window"]["mIoU"] == 0


@pytest.mark.parametrize(
    ("rows", "message"), [(slice(3), "3 predictions for 4 rows"), (slice(None, None, -1), "order")]
)
def test_predictions_that_do_not_line_up_are_refused(tmp_path, cli, rows, message):
    given = write_rows(tmp_path / "p.jsonl", predictions([(2, 6)] * 4)[rows])
    assert message in cli("evaluate", write_rows(tmp_path / "l.jsonl", LABELS), "--predictions", given, status=2)


def test_moment_detrs_published_scores(data):
    folder = data / "annotations/qvhighlights"
    result = whenwhere.evaluate(folder / "highlight_val_release.jsonl", predictions=folder / "sample_val_preds.jsonl")
    assert (result["R1@0.5"], result["R1@0.7"], result["mAP"]) == (53.94, 34.84, 32.20)


@pytest.mark.slow
def test_untrained_accuracy_on_charades(data):
    assert whenwhere.evaluate(data / "charades/test.jsonl")["R1@0.5"] >= 37

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from clips import encode
from planted_features import load_rows, write_rows

import whenwhere
from whenwhere.core.spans import span_iou
from whenwhere.datasets.demo import shot_pictures, write_film
from whenwhere.encoders.dual import load_encoder
from whenwhere.store.video_features import encode_video


@pytest.mark.parametrize(
    ("sentence", "span"), [("a cup of coffee", (0, 6)), ("A CAT?", (6, 11)), ("a rocket", (11, 19))]
)
def test_known_answers_on_real_pictures(film, sentence, span):
    answer = whenwhere.find(film, sentence)
    assert answer.found
    assert (answer.moments[0].start, answer.moments[0].end) == span
    scores = [moment.score for moment in answer.moments]
    assert scores == sorted(scores, reverse=True)


def test_what_is_absent_is_not_found(film, cli):
    answer = cli("find", film, "driving a car", "--json", "--top", 2)
    assert (answer["found"], len(answer["moments"])) == (False, 2)
    assert list(answer["moments"][0]) == ["video", "start", "end", "score", "boxes"]
    assert "Nothing matches" in cli("find", film, "driving a car")


def test_a_brief_shot_is_found_to_the_frame(tmp_path):
    pictures = [*shot_pictures("bricks", 37), *shot_pictures("cat", 13), *shot_pictures("grass", 41)]
    file = encode(tmp_path / "a.mp4", np.arange(91) / 25, rate=25, pictures=pictures)
    best = whenwhere.find(file, "a cat", fast=True).moments[0]
    assert (best.start, best.end) == (37 / 25, 50 / 25)


def test_a_time_lapse_has_a_step_for_each_frame_at_most(tmp_path):
    file = encode(tmp_path / "a.mkv", np.arange(20) * 8000, pictures=list(shot_pictures("cat", 20)))
    assert 19 <= len(encode_video(file, load_encoder("clip-b32")).vectors) <= 20


def test_a_rewritten_file_is_answered_afresh(tmp_path):
    for shots, span in [([("cat", 4), ("bricks", 4)], (0, 4)), ([("bricks", 4), ("cat", 4)], (4, 8))]:
        write_film(tmp_path / "a.mp4", shots, rate=2)
        best = whenwhere.find(tmp_path / "a.mp4", "a cat").moments[0]
        assert span_iou((best.start, best.end), span) == 1


def test_a_second_process_gives_the_same_answer_without_torch_or_telemetry(film):
    expected = whenwhere.find(film, "a cat")
    script = (
        "import json, sys, whenwhere; answer = whenwhere.find(sys.argv[1], 'a cat').to_dict();"
        "heavy = [m for m in ('torch', 'transformers', 'openvino_telemetry') if sys.modules.get(m)];"
        "print(json.dumps([answer, heavy]))"
    )
    printed = subprocess.run([sys.executable, "-c", script, film], capture_output=True, check=True).stdout
    assert json.loads(printed) == [json.loads(json.dumps(expected.to_dict())), []]


def test_a_library_is_indexed_searched_and_exported_without_torch(film, own_cache, tmp_path):
    script = (
        "import sys, whenwhere; tree, library, clip = sys.argv[1:]; whenwhere.index(tree, library);"
        "whenwhere.export(whenwhere.search('a rocket', library), clip); sys.exit('torch' in sys.modules)"
    )
    clip = tmp_path / "rocket.mp4"
    subprocess.run([sys.executable, "-c", script, film.parent, tmp_path / "library", clip], check=True)
    assert clip.exists()


def test_predictions_keep_the_rows_order_and_equal_single_answers(film, tmp_path, cli):
    shutil.copy(film, tmp_path / "a.mp4")
    shutil.copy(film, tmp_path / "b.mp4")
    asked = [("b.mp4", "a rocket"), ("a.mp4", "a cat"), ("b.mp4", "coffee")]
    rows = write_rows(tmp_path / "rows.jsonl", [{"video": video, "query": query} for video, query in asked])
    cli("predict", rows, "--out", tmp_path / "out.jsonl")
    for (video, query), answer in zip(asked, load_rows(tmp_path / "out.jsonl"), strict=True):
        alone = cli("find", film, query, "--top", 10, "--json")
        assert answer == alone | {"moments": [moment | {"video": video} for moment in alone["moments"]]}
    assert "--overwrite" in cli("predict", rows, "--out", tmp_path / "out.jsonl", status=2)
    assert "the input itself" in cli("predict", rows, "--out", tmp_path / "a.mp4", "--overwrite", status=2)


@pytest.mark.parametrize(("encoder", "width", "message"), [("clip-b32", 300, "300 wide"), ("vgg", 512, "has vgg")])
def test_foreign_features_are_refused(tmp_path, cli, encoder, width, message):
    np.save(tmp_path / "a.npy", np.ones((9, width)))
    (tmp_path / "features.json").write_text(json.dumps({"encoder": encoder, "seconds_per_step": 1}))
    assert message in cli("find", tmp_path / "a.npy", "a cat", "--encoder", "clip-b32", status=2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "no words"),
        (["x", "--top", 0], "--top"),
        (["x", "--model", "nowhere"], "model.json"),
        (["x", "--threshold", 50], "between 0 and 1"),
        (["x", "--oops"], "oops"),
    ],
)
def test_bad_input_exits_2_with_one_message(film, cli, arguments, message):
    [line] = cli("find", film, *arguments, status=2).splitlines()
    assert message in line


@pytest.mark.parametrize("frames", [1, 5, 31])
def test_the_shortest_videos(tmp_path, frames):
    file = encode(tmp_path / "a.mp4", np.arange(frames) / 10, pictures=list(shot_pictures("cat", frames)))
    answer = whenwhere.find(file, "where is the cat?", boxes=frames < 10)
    assert 0 <= answer.moments[0].start < answer.moments[0].end <= frames / 10
    assert len(answer.moments[0].boxes) == frames * (frames < 10)
    whenwhere.index(tmp_path, tmp_path / ".library")
    assert whenwhere.search("a cat", tmp_path / ".library").found


def test_a_sentence_that_is_not_valid_text_is_still_read(film):
    assert whenwhere.find(film, "a cat \udce9").found


def test_features_that_claim_years_are_refused(tmp_path, cli):
    np.save(tmp_path / "a.npy", np.ones((9, 512)))
    (tmp_path / "features.json").write_text('{"encoder": "clip-b32", "seconds_per_step": 1e9}')
    assert "48 hours" in cli("find", tmp_path / "a.npy", "a cat", status=2)

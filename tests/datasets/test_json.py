import json
from pathlib import Path

import pytest

from whenwhere import InputError
from whenwhere.datasets.formats import read_records
from whenwhere.datasets.text import json_objects

ROWS = [{"video": "a.mp4", "query": "a cat"}, {"video": "b.mp4", "query": "a dog"}]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("suffix", [".json", ".jsonl"])
@pytest.mark.parametrize(("values", "expected"), [(ROWS, ROWS), ([ROWS], ROWS), (ROWS[:1], ROWS[:1])])
def test_rows_are_read_in_any_layout(tmp_path, values, expected, suffix, indent):
    (file := tmp_path / f"rows{suffix}").write_text("\n".join(json.dumps(value, indent=indent) for value in values))
    assert [row for _, row in read_records(file, None, False)[0]] == expected


@pytest.mark.parametrize("indent", [None, 2])
def test_an_object_keyed_by_video_is_a_benchmark(tmp_path, indent):
    videos = {"v_1": {"duration": 9, "timestamps": [[1, 2]], "sentences": ["a cat"]}}
    (file := tmp_path / "val.json").write_text(json.dumps(videos, indent=indent))
    assert [row["query"] for _, row in read_records(file, None, True)[0]] == ["a cat"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n\n{"a": 2\n{"a": 3}', "f, line 3: this is not valid JSON"),
        ('[\n{"a": 1},\n{"a" 2}\n]', "line 3, column 6"),
        ('{"a": 1}\n7', "f, line 2: this is not a JSON object"),
        ('[{"a": 1}, 7]', "f, item 2: this is not a JSON object"),
        ("[" * 10**6, "nested too deeply"),
    ],
    ids=range(5),
)
def test_errors_name_the_place(text, message):
    with pytest.raises(InputError, match=message):
        json_objects(text, Path("f"))

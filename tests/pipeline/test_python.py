import inspect
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from planted_features import QUICK, load_rows

import whenwhere
from whenwhere import InputError, Video
from whenwhere.api.inputs import rows_path
from whenwhere.datasets.rows import read_rows

API = Path(__file__).parents[2] / "docs/api.md"


@pytest.fixture(scope="module")
def video(film):
    return Video(film, fast=True)


def span(answer):
    return answer.moments[0].start, answer.moments[0].end


def test_a_video_is_opened_once_and_asked_many_things(video, film):
    assert video.find("a cat") == whenwhere.find(film, "a cat", fast=True)
    assert (video.shots(), video.duration, video.start) == ([(0, 6), (6, 11), (11, 19)], 19, None)
    features, curve = video.features(), video.curve("a cat")
    assert features.vectors.shape == (len(curve.scores), 512)
    assert np.array_equal(curve.scores > 0.5, (features.middles > 6) & (features.middles < 11))
    assert span(whenwhere.find(features.resampled(np.arange(20.0)).vectors, "a cat")) == (6, 11)


def test_tracks_follow_a_subject(video):
    [cat] = video.tracks("a cat", 7, 7.5)
    assert (cat.track, len(cat.boxes)) == (1, 2)


def test_arrays_pictures_and_open_files_stand_for_a_video(video, film):
    array = np.stack([frame.pixels[::3, ::3] for frame in video.frames([1, 2, 7, 8, 13, 14])])
    for given in (array, array / 255, [Image.fromarray(picture) for picture in array]):
        opened = Video(given, fps=0.5, fast=True)
        assert np.array_equal([frame.pixels for frame in opened.frames()], array)
    assert np.array_equal(opened.curve("a cat").scores > 0.5, abs(opened.curve("a cat").times - 6) < 2)
    with film.open("rb") as file:
        assert Video(file).path == film
    cat, rocket = whenwhere.find(io.BytesIO(film.read_bytes()), ["a cat", "a rocket"], fast=True)
    assert (span(cat), span(rocket)) == ((6, 11), (11, 19))


@pytest.mark.parametrize(
    ("given", "sentence", "message"),
    [
        (np.zeros((2, 3, 16, 16), np.uint8), "a cat", "colours last"),
        (np.full((2, 16, 16, 3), 200.0), "a cat", "floats from 0 to 1"),
        ([np.zeros((16, 16), bool), np.zeros((8, 8), bool)], "a cat", "one size"),
        ([], "a cat", "no pictures"),
        (7, "a cat", "cannot be int"),
        ("a.mp4", [None], "must be text"),
    ],
)
def test_a_wrong_input_is_named(given, sentence, message):
    with pytest.raises(InputError, match=message):
        whenwhere.find(given, sentence)


def test_lists_and_open_files_stand_for_rows(film, monkeypatch):
    monkeypatch.chdir(film.parent)
    row = {"video": film.name, "query": "a cat", "start": np.float32(6), "end": 11}
    texts = [f"file;label;start;stop\n{film.name};a cat;6,000;11", json.dumps(row, default=float)]
    for rows in ([row], *map(io.StringIO, texts)):
        [sample] = read_rows(rows_path(rows), labelled=True)
        assert (sample.path, sample.query, sample.windows) == (film, "a cat", ((6, 11),))
    assert whenwhere.evaluate([row], predictions=whenwhere.predict([row], fast=True))["mIoU"] == 100


def test_a_picture_in_memory_is_an_example(video, library):
    [frame] = video.frames([13])
    assert whenwhere.search("", library, image=frame.pixels, top=1).moments[0].video.endswith("space.mp4")


def test_a_notebook_shows_stills_and_keeps_text_as_text(film):
    moments = whenwhere.Moment(str(film), 6, 11, 0.9, text="<i>"), whenwhere.Moment("gone.mp4", 0, 1, 0.1)
    html = whenwhere.Answer("<b>a cat", True, moments)._repr_html_()
    assert (html.count("<img"), html.count("&lt;"), html.count("offline")) == (3, 2, 1)


def test_a_technique_trains_through_span_logits(planted, tmp_path):
    (plugin := tmp_path / "entropy.py").write_text(re.findall(r"```python\n(.*?)```", API.read_text("utf-8"), re.S)[-1])
    rows = [row | {"video": planted / "target" / row["video"]} for row in load_rows(planted / "target/rows.jsonl")]
    options = {"plugin": plugin, "techniques": ["entropy"], "recipe": QUICK, "fallback": False, "epochs": 2}
    curve = whenwhere.adapt(rows[:16], tmp_path / "model", **options).card.outcome["curves"]["loss/entropy"]
    assert curve[-1][1] < curve[0][1]


def test_the_reference_names_all_of_the_api_and_its_example_runs(film, monkeypatch):
    text = API.read_text("utf-8")
    for name in whenwhere.__all__:
        assert f"`{name}" in text
        verb = getattr(whenwhere, name)
        for parameter in inspect.signature(verb).parameters if inspect.isfunction(verb) else ():
            assert re.search(rf"\n\| `{name}\(.*\b{parameter}\b", text), (name, parameter)
    monkeypatch.chdir(film.parent)
    exec(re.findall(r"```python\n(.*?)```", text, re.S)[0], {})

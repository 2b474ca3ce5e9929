"""The page, in Chromium. Every wait is for a state of the page, never for a length of time."""

import csv
import io
import os
import re
import shutil
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from clips import encode
from otio_oracle import ask_otio
from PIL import Image
from planted_features import load_rows
from playwright.sync_api import expect, sync_playwright

import whenwhere
from whenwhere.api import train
from whenwhere.api.engine import Engine
from whenwhere.core.progress import track
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.models.folder import read_card
from whenwhere.video.reader import open_video

PATIENCE_MS = 45_000
expect.set_options(timeout=PATIENCE_MS)
VIDEO = "document.querySelector('video:not([hidden])')"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, serve):
    with browser.new_context(viewport={"width": 1400, "height": 800}) as context:
        problems = []
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or problems.append(sent.url))
        yield context.new_page()
    assert not problems


def search(page, sentence, times=None):
    page.fill("#query", sentence)
    page.press("#query", "Enter")
    expect(page).to_have_title(f"{sentence} · whenwhere")
    if times:
        is_open_at(page, times)


def is_open_at(page, times):
    expect(page.locator("#times")).to_contain_text(times)
    expect(page.locator("#play")).to_be_enabled()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def seek(page, seconds):
    page.evaluate("t => import('./media.js').then(media => { media.pause(); media.seek(t); })", seconds)


def shows(page, grey=None):
    """Wait until the player has a picture, and until it is of this grey level."""
    page.evaluate("import('./media.js').then(media => { window.isShowing = media.isShowing; })")
    level = f"(pen => pen.drawImage({VIDEO}, 0, 0) ?? pen.getImageData(4, 4, 1, 1).data[1])"
    level += "(new OffscreenCanvas(8, 8).getContext('2d'))"
    page.wait_for_function(f"grey => isShowing() && (!grey || Math.abs({level} - grey) < 8)", arg=grey, polling=50)


def downloaded(page, button):
    with page.expect_download() as download:
        page.click(button)
    return download.value.path()


def write_greys(file, times, greys, **options):
    file.parent.mkdir(exist_ok=True)
    encode(file, times, pictures=[np.full((48, 64, 3), grey, np.uint8) for grey in greys], **options)
    os.utime(file, (1e9, 1e9))


def open_whole(page, name):
    page.click("[data-pane=library]")
    page.click(f"#videos >> text={name}")
    is_open_at(page, "0:00.0 – ")


def test_search_trim_label_keep_and_export(page, serve, own_library):
    page.goto(serve(own_library))
    search(page, "a rocket <img src=x onerror=oops()>", "0:07.0 – 0:13.0")
    expect(page.locator("#title")).to_have_text("space.mp4")
    page.wait_for_function(f"() => {VIDEO}.currentTime > 7.1")
    assert page.locator(".result img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") == 320

    page.keyboard.type(" ok i")  # Letters that are also shortcuts.
    expect(page.locator("#query")).to_have_value(re.compile("> ok i$"))
    handle, timeline = page.locator("#out").bounding_box(), page.locator("#timeline").bounding_box()
    page.mouse.move(handle["x"] + 6, handle["y"] + 20)
    page.mouse.down()
    page.mouse.move(handle["x"] + 6 - 2.05 * timeline["width"] / 18, handle["y"] + 20, steps=2)
    page.mouse.up()
    is_open_at(page, "0:07.0 – 0:11.0 (4.0 s)")
    expect(page.locator("#kept li")).to_have_count(0)
    press(page, "r", "k")
    expect(page.locator(".result .badge").first).to_have_text("✓ right")
    assert open_video(downloaded(page, "#download")).duration == 4

    search(page, "a cartoon rabbit", "0:18.0 – 0:23.0")
    shows(page)
    assert "preview" in page.evaluate(f"{VIDEO}.src")
    page.click("#keep")
    press(page, "w")
    expect(page.locator(".result").last).to_contain_text("✗ wrong")
    page.click("#overview", position={"x": 1, "y": 5})
    is_open_at(page, "0:00.0 – 0:04.0")
    page.click("text=Missed event")
    expect(page.locator("#labels li")).to_have_count(3)
    right, wrong, missed = load_rows(own_library / "labels.jsonl")
    assert (right["start"], right["end"], wrong["segment"], missed["end"]) == (7, 11, [18, 23], 4)

    # A kept moment is trimmed in place. A double click removes one, and that can be undone.
    page.click("#kept .open >> nth=1")
    is_open_at(page, "0:18.0 – 0:23.0")
    page.press("#in", "Shift+ArrowRight")
    expect(page.locator("#kept .when").last).to_have_text("0:19.0 – 0:23.0")
    box = page.locator("#kept .drop").first.bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("#kept b")).to_have_text(["a cartoon rabbit"])
    press(page, "Control+z")
    expect(page.locator("#kept b")).to_have_text(["a rocket <img src=x onerror=oops()>", "a cartoon rabbit"])

    page.select_option("#format", "otio")
    page.fill("#pad", "1")
    clips = ask_otio("timeline", str(downloaded(page, "#export")), {"adapter_name": "otio_json"})["clips"]
    assert [(clip["name"], clip["frames"] / clip["rate"]) for clip in clips] == [("space.mp4", 6), ("tape.avi", 5)]


def test_the_sentence_the_results_and_the_player_agree(page, serve, own_library, tmp_path):
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(serve(own_library))
    search(page, "a rocket", "0:07.0 – 0:13.0")
    search(page, "a giraffe")
    expect(page.locator("#summary")).to_contain_text("Nothing matches")
    expect(page.locator("#teach [data-verdict=wrong]")).to_be_disabled()
    page.click(".result >> nth=0")
    page.click("#teach [data-verdict=wrong]")
    expect(page.locator("#labels b")).to_have_text(["a giraffe"])
    expect(page.locator("#remedy")).to_be_in_viewport()

    search(page, "?!")
    expect(page.locator("#summary")).to_contain_text("no words")
    expect(page.locator("#summary")).to_be_in_viewport()
    expect(page.locator(".result")).to_have_count(0)
    page.go_back()
    page.go_back()
    expect(page.locator("#query")).to_have_value("a rocket")
    is_open_at(page, "0:07.0 – 0:13.0")

    page.goto(page.url.split("#")[0] + "#query=a+cat&top=2")
    expect(page.locator("#summary")).to_have_text("At least 2 matches")
    page.click("#more")
    expect(page.locator("#summary")).to_have_text("3 matches")

    page.click("#filters summary")
    page.set_input_files("#image", {"name": "bad.png", "mimeType": "image/png", "buffer": b"no picture"})
    expect(page.locator("#status")).to_have_text(re.compile(r"^bad.png: The example cannot be read as a picture[^<]*$"))
    page.set_input_files("#image", example := shutil.copy(FOOTAGE / "rocket.jpg", tmp_path))
    expect(page.locator("#example")).to_be_visible()
    Path(example).unlink()
    page.fill("#query", "")
    page.click("text=Apply")
    is_open_at(page, "0:07.0 – 0:13.0")
    page.reload()
    expect(page.locator("#applied")).to_contain_text("like the picture")
    is_open_at(page, "0:07.0 – 0:13.0")
    page.fill("#query", "a cat")
    page.click("#filters summary")
    page.click("#clear")
    expect(page.locator("#summary")).to_have_text("3 matches")


def test_footage_is_known_by_its_contents(page, serve, tmp_path):
    for name, grey in [("one/a.mp4", 40), ("one/b.mp4", 120), ("two/a.mp4", 200)]:
        write_greys(tmp_path / name, range(3), 3 * [grey], rate=1)
    whenwhere.index(tmp_path / "two", tmp_path / "other")
    page.goto(address := serve(tmp_path / "first", tmp_path / "one"))
    (tab := page.context.new_page()).goto(address)
    for own, name, grey in [(page, "a.mp4", 40), (tab, "b.mp4", 120)]:
        open_whole(own, name)
        shows(own, grey)
        own.click("#keep")
        expect(own.locator("#kept")).to_contain_text(name)
    tab.close()
    page.reload()
    expect(page.locator("#kept .name")).to_have_text(["a.mp4", "b.mp4"])

    write_greys(tmp_path / "one/a.mp4", range(3), 3 * [80], rate=1)
    search(page, "a wall")
    expect(page.locator("#stale")).to_contain_text("a.mp4 has changed")
    page.click("#stale .refresh")
    expect(page.locator("#kept li").first).to_contain_text("no longer in the library")
    page.select_option("#format", "csv")
    page.click("#export")
    expect(page.locator("#status")).to_contain_text("Nothing was exported: a.mp4")
    [row] = csv.DictReader(downloaded(page, "text=Export the other 1").read_text("utf-8-sig").splitlines())
    assert row["video"] == str(tmp_path / "one/b.mp4")
    open_whole(page, "a.mp4")
    shows(page, 80)

    serve(tmp_path / "other")  # The tab stays open.
    expect(page.locator("#videos b")).to_have_text(["a.mp4"])
    expect(page.locator("#kept li")).to_have_count(0)
    open_whole(page, "a.mp4")
    shows(page, 200)


def test_a_long_variable_rate_mkv_plays_and_trims_by_its_own_frames(page, serve, tmp_path):
    times, greys = [0, 5, 25.3, 25.7, 44.5, 60, 140, 179, 179.5], [20, 45, 70, 95, 120, 145, 170, 195, 220]
    write_greys(tmp_path / "tapes/held.mkv", times, greys)
    page.goto(serve(tmp_path / "library", tmp_path / "tapes"))
    open_whole(page, "held.mkv")
    for seconds, grey in [(24, 45), (25.5, 70), (44, 95), (45.2, 120)]:
        seek(page, seconds)
        shows(page, grey)
    seek(page, 25.5)  # Past the moment's end, and past the curve.
    press(page, "i", "ArrowRight", "o")
    is_open_at(page, "0:25.3 – 0:44.5")
    seek(page, 179.2)
    press(page, "o")
    is_open_at(page, "0:25.3 – 2:59.5")

    seek(page, 134.7)
    page.click("#play")
    expect(page.locator("#now")).to_have_text(re.compile(r"2:(15\.[1-9]|1[6-9]|[2-5])"))  # Into the next chunk.
    seek(page, 178.8)
    page.click("#play")
    expect(page.locator("#now")).to_have_text("2:59.50")
    expect(page.locator("#play")).to_have_text("Play")
    shows(page, 195)


def test_a_box_ends_with_its_tube(page, serve, own_library, monkeypatch):
    def boxed(self, entry, moment, query):
        return whenwhere.Moment(moment.video, 7, 12.5, 1, tuple((t, 10, 10, 90, 90) for t in np.arange(7, 12.5, 0.25)))

    monkeypatch.setattr(Engine, "boxed", boxed)
    page.goto(serve(own_library))
    search(page, "a rocket", "0:07.0 – 0:13.0")
    page.click("#track")
    is_open_at(page, "0:07.0 – 0:12.5")
    seek(page, 12.2)
    page.click("#play")
    expect(page.locator("#now")).to_have_text("0:12.50")
    expect(page.locator("#box")).to_have_attribute("width", "80")
    press(page, "ArrowRight", "o")
    is_open_at(page, "0:07.0 – 0:12.8")
    shows(page)
    expect(page.locator("#box")).to_have_attribute("width", "0")


def test_counting_and_correcting_bouts(page, serve, own_library):
    page.goto(serve(own_library))
    page.click("#modes >> text=Count")
    page.fill("#behaviours", "a cat\na rocket\nA Cat")
    page.click("#count .main")
    bouts = page.locator("#totals td:nth-child(2)")
    expect(bouts).to_have_text(["3", "1"])
    page.click(".bout >> nth=0")
    is_open_at(page, "0:06.0 – 0:11.0")
    page.select_option("#behaviour", "a rocket")
    page.click("#teach [data-verdict=right]")
    expect(page.locator("#labels li")).to_have_count(2)
    expect(page.locator(".bout[title$='0:06.0 – 0:11.0']")).to_have_text(["✓"])
    expect(page.locator("#counting")).to_have_attribute("aria-busy", "false")
    totals = bouts.all_text_contents()
    with zipfile.ZipFile(downloaded(page, "#tables")) as archive:
        rows = list(csv.DictReader(archive.read("bouts.csv").decode("utf-8-sig").splitlines()))
        assert Image.open(io.BytesIO(archive.read("timeline.png"))).width > 500
    assert [str(sum(row["query"] == query for row in rows)) for query in ("a cat", "a rocket")] == totals
    assert [row["query"] for row in rows if (row["start"], row["end"]) == ("6.0", "11.0")] == ["a rocket"]

    press(page, "Control+z")
    expect(bouts).to_have_text(["3", "1"])
    page.locator("#threshold").fill("0.05")
    expect(page).to_have_url(re.compile("threshold=0.05"))
    page.reload()
    expect(page.locator("#level")).to_have_text("0.05")
    expect(page.locator("#counted")).to_contain_text("in 3 videos")
    page.locator("#threshold").fill("0.95")
    page.fill("#behaviours", "a tiger")
    page.click("#count .main")
    expect(bouts).to_have_text(["0"])
    page.click("#misses .open >> nth=0")
    page.click("text=Missed event")
    expect(page.locator(".bout", has_text="✓")).to_have_count(1)


def test_a_long_job_shows_progress_blocks_no_search_and_can_be_cancelled(page, serve, own_library, drive, monkeypatch):
    def endless(*_, **__):
        for _ in track(range(10**6), "Indexing", 10**6):
            threading.Event().wait(0.05)

    monkeypatch.setattr("whenwhere.api.workspace.index", endless)
    page.goto(serve(own_library, drive, token="a-long-enough-secret") + "#query=a+cat")
    page.fill("[name=token]", "a-long-enough-secret")
    page.click("text=Open")
    expect(page.locator("#summary")).to_have_text("3 matches in the 3 videos indexed so far")
    page.locator(".job", has_text="Indexing").get_by_text("Cancel").click()
    expect(page.locator("#stale")).to_contain_text("Indexing was cancelled")
    (drive / "home").rename(drive.parent / "away")
    search(page, "a cat")
    expect(page.locator("#stale")).to_contain_text("home/pets.mp4 has been moved or deleted")
    expect(page.locator("#summary")).to_have_text("1 match")


def test_what_is_said_is_found_and_shown_beside_the_player(page, serve, own_library, drive):
    cues = [(1, "Look at all those stars."), (8, "The engines have started."), (14, "Smile, please.")]
    srt = (f"{n}\n00:00:{t:02},000 --> 00:00:{t + 2:02},000\n{text}\n" for n, (t, text) in enumerate(cues, 1))
    (drive / "space.srt").write_text("\n".join(srt))
    page.goto(serve(own_library, drive))
    page.select_option("#said", label="Said")
    search(page, "the engines have started", "0:08.0 – 0:10.0")
    expect(page.locator(".result q").first).to_contain_text("engines have started")
    expect(page.locator("#transcript mark")).to_have_text(["The engines have started."])
    expect(page.locator("#teach [data-verdict=right]")).to_be_disabled()
    page.click("#transcript >> text=Smile")
    expect(page.locator("#now")).to_have_text(re.compile("0:1[4-7]"))
    page.select_option("#said", label="Seen")
    search(page, 'galaxies "all those stars"')
    expect(page.locator("#transcript mark")).to_have_text(["all those stars."])


def test_adapting_gives_a_verdict_and_a_way_back(page, serve, own_library, monkeypatch):
    def scores():
        found = page.request.post(f"{address}api/search", data={"query": "a cat"}).json()
        return [moment["score"] for moment in found["moments"]]

    def adapt(target, out, sentences, model):  # Three videos are too few to show a gain, so a stored model stands in.
        assert (target, sentences.read_text().splitlines()) == (own_library, ["a cat", "a rocket"])
        shutil.copytree(Path(__file__).parents[1] / "stored/moment-default-format-2", out, dirs_exist_ok=True)
        card = read_card(out)
        card.outcome["candidates"] = [{"kept": True}]
        (out / "model.json").write_text(card.model_dump_json())

    monkeypatch.setattr(train, "adapt", adapt)
    page.goto(address := serve(own_library))
    before = scores()
    page.click("[data-pane=adapt]")
    page.fill("#events", "a cat\na rocket")
    page.click("#adapt")
    expect(page.locator("#verdict")).to_contain_text("now use the adapted model")
    assert (adapted := scores()) != before
    serve(own_library)
    assert scores() == adapted
    page.click("#switch")
    expect(page.locator("#verdict")).to_contain_text("switched off")
    assert scores() == before

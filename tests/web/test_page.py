import shutil
import subprocess
import sys

import opentimelineio as otio
import pytest
from planted_features import load_rows
from playwright.sync_api import expect, sync_playwright

from whenwhere.video.reader import open_video

expect.set_options(timeout=120_000)


@pytest.fixture
def served(library, tmp_path):
    copy = shutil.copytree(library, tmp_path / "library")
    command = [sys.executable, "-m", "whenwhere", "serve", "--library", copy, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@pytest.fixture
def page(served):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1400, "height": 800})
        problems = []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: served in request.url or problems.append(request.url))
        page.goto(served)
        yield page
        assert not problems


def search(page, sentence, times):
    page.fill("#query", sentence)
    page.press("#query", "Enter")
    expect(page.locator("#times")).to_contain_text(times)


def plays_past(page, seconds):
    page.wait_for_function("t => video.readyState >= 2 && !video.paused && video.currentTime > t", arg=seconds)


def test_search_play_adjust_label_and_download(page, tmp_path):
    search(page, "a rocket <img src=x onerror=oops()>", "0:07.0 – 0:13.0")
    plays_past(page, 7.2)
    assert page.locator(".result img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") == 320

    handle, timeline = page.locator("#out").bounding_box(), page.locator("#timeline").bounding_box()
    page.mouse.move(handle["x"] + 6, handle["y"] + 20)
    page.mouse.down()
    page.mouse.move(handle["x"] + 6 - 2 * timeline["width"] / 18, handle["y"] + 20, steps=3)
    page.mouse.up()
    expect(page.locator("#times")).to_contain_text("0:07.0 – 0:11.0")
    page.click("text=Right >> visible=true")
    expect(page.locator("#status")).to_contain_text("1 label")
    with page.expect_download() as download:
        page.click("#download")
    assert open_video(download.value.path()).duration == 4
    page.click("#keep")

    search(page, "a cartoon rabbit", "0:18.0 – 0:23.0")
    plays_past(page, 10.2)
    assert "preview" in page.evaluate("video.src")
    page.click("#track")
    expect(page.locator("#box")).not_to_have_attribute("width", "0")
    page.click("#keep")
    page.click("text=Wrong")
    expect(page.locator("#status")).to_contain_text("2 labels")
    page.click("#overview", position={"x": 1, "y": 5})
    page.click("text=Missed event")
    expect(page.locator("#status")).to_contain_text("3 labels")
    right, wrong, missed = load_rows(tmp_path / "library/labels.jsonl")
    assert (right["start"], right["end"], wrong["absent"], wrong["segment"], missed["end"]) == (
        7,
        11,
        True,
        [18, 23],
        4,
    )

    page.reload()
    expect(page.locator("#kept b").first).to_have_text("a rocket <img src=x onerror=oops()>")
    page.select_option("#format", "otio")
    with page.expect_download() as download:
        page.click("#export")
    timeline = otio.adapters.read_from_file(str(download.value.path()), "otio_json")
    assert [(clip.name, clip.duration().to_seconds()) for clip in timeline.find_clips()] == [
        ("space.mp4", 4),
        ("tape.avi", 5),
    ]

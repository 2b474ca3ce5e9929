import base64
import csv
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from fastapi.testclient import TestClient
from planted_features import load_rows

import whenwhere
from whenwhere.api.workspace import Workspace
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.web.app import make_app
from whenwhere.web.guard import Guard

TOKEN = "a-long-enough-secret"


def client_of(library, token=None):
    return TestClient(make_app(Workspace(library=library), Guard(token)), "http://127.0.0.1:8765")


@pytest.fixture(scope="module")
def client(library):
    return client_of(library)


def test_search_by_picture_and_play_by_byte_range(client, footage):
    picture = base64.b64encode((FOOTAGE / "rocket.jpg").read_bytes()).decode()
    best = client.post("/api/search", json={"image": picture}).json()["moments"][0]
    part = client.get(f"/api/videos/{best['id']}/media", headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, (footage / "space.mp4").read_bytes()[10:20])
    assert "/api/search" in client.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example:8765"},
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers):
    assert client.get("/api/library", headers={"Origin": "http://127.0.0.1:8765"}).status_code == 200
    assert client.get("/api/library", headers=headers).status_code == 403


@pytest.mark.parametrize(
    "path", ["/api/videos/99/media", "/api/videos/..%2Flibrary.sqlite/media", "/..%2Fapp.py", f"/api/videos/{10**30}"]
)
def test_only_known_ids_are_served(client, path):
    assert client.get(path).status_code in (404, 422)


def test_a_token_guards_everything(library, cli):
    client = client_of(library, TOKEN)
    assert {client.get(path).status_code for path in ("/", "/api/library", "/api/videos/1/media", "/?token=é")} == {401}
    assert client.get("/api/library", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    client.get(f"/?token={TOKEN}")
    assert client.get("/api/videos/1/media").status_code == 200
    other = client_of(library, TOKEN.upper())  # Another server, in the same browser.
    other.base_url, other.cookies = "http://127.0.0.1:8766", client.cookies
    assert 'name="token"' in other.get("/").text and " hidden>" not in other.get(f"/?token={TOKEN}").text
    other.get(f"/?token={TOKEN.upper()}")
    client.cookies = other.cookies
    assert client.get("/api/kept").status_code == other.get("/api/kept").status_code == 200
    assert "--token" in cli("serve", "--library", library, "--host", "0.0.0.0", status=2)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("search", '{"query": " "}', 400),
        ("search", '{"image": "bm90IGEgcGljdHVyZQ=="}', 400),
        ("search", '{"query": "a cat", "region": [0, 0, 9, 9]}', 400),
        ("labels", '{"id": 1, "query": "x", "start": NaN, "end": 2, "verdict": "right"}', 422),
        ("labels", '{"id": 1, "query": "x", "start": 900, "end": 999, "verdict": "right"}', 400),
        ("count", '{"sentences": []}', 400),
        ("refresh", '{"folder": "/"}', 400),
        ("kept", f'{{"id": "{"0" * 64}", "start": 0, "end": 1}}', 404),
        pytest.param("search", " " * 33 * 1024**2, 413, id="too large"),
    ],
)
def test_bad_requests_get_one_message(client, path, body, status):
    response = client.post(f"/api/{path}", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, type(response.json()["detail"])) == (status, str)


def test_a_program_that_names_videos_by_number_is_served(own_library):
    client = client_of(own_library)
    best = client.post("/api/search", json={"query": "a rocket", "top": 1}).json()["moments"][0]
    scores = client.post(f"/api/videos/{best['id']}/curve", json={"query": "a rocket"}).json()
    assert len(scores) == 18 and 7 <= scores.index(max(scores)) < 13
    assert client.post("/api/labels", json=best | {"verdict": "right"}).json()["labels"] == 1
    assert client.get(f"/api/videos/{best['id']}/media").headers["cache-control"] == "no-store"
    exported = client.post("/api/export", json={"format": "csv", "moments": [best], "pad": 6})
    [row] = csv.DictReader(exported.content.decode("utf-8-sig").splitlines())
    assert (float(row["start"]), float(row["end"])) == (1, 18)


def test_a_newer_label_replaces_those_that_it_contradicts(own_library, cli):
    client = client_of(own_library)

    def give(query, start, end, verdict):
        label = {"id": 1, "query": query, "start": start, "end": end, "verdict": verdict}
        return client.post("/api/labels", json=label).json()["undo"]

    def stored():
        listed = sorted((label.start, label.end, label.absent) for label in whenwhere.labels(own_library))
        file = own_library / "labels.jsonl"
        assert len(load_rows(file) if file.exists() else []) == len(listed)
        return listed

    give("a cat", 2, 8, "right")
    give("A  CAT", 3, 9, "wrong")
    assert stored() == [(3, 9, True)]
    first = give("a cat", 8, 14, "right")
    assert stored() == [(3, 8, True), (8, 14, False)]
    second = give("a cat", 0, 20, "wrong")
    assert stored() == [(0, 20, True)]
    for key in second, first:
        client.post(f"/api/undo/{key}").raise_for_status()
    assert stored() == [(3, 9, True)]

    command = "library", "labels", "--library", own_library
    [label] = cli(*command, "--json")["labels"]
    assert "right" in cli(*command, "--right", label["id"]) and stored() == [(3, 9, False)]
    assert "no label" in cli(*command, "--remove", label["id"], status=2)
    cli(*command, "--remove", whenwhere.labels(own_library)[0].id)
    assert stored() == []


def test_labels_overrule_a_search_and_the_least_sure_are_unlabelled(own_library):
    client = client_of(own_library)

    def spans(**options):
        moments = client.post("/api/search", json={"query": "A cat", **options}).json()["moments"]
        return [(moment["id"], moment["start"], moment["end"]) for moment in moments], moments

    (first, second, *_), moments = spans()
    client.post("/api/labels", json=moments[0] | {"query": "a cat", "verdict": "wrong"})
    client.post("/api/labels", json=moments[1] | {"verdict": "right"})
    assert first not in spans()[0] and spans()[0][0] == second
    unsure, moments = spans(order="unsure")
    distances = [abs(moment["score"] - 0.5) for moment in moments]
    assert unsure and not {first, second} & set(unsure) and distances == sorted(distances)


def test_a_label_changes_the_scores_of_other_videos_until_it_is_removed(own_library):
    client = client_of(own_library)

    def cats():
        moments = client.post("/api/search", json={"query": "a cat", "top": 100}).json()["moments"]
        return moments, max(m["score"] for m in moments if m["name"] == "old/tape.avi" and 9 < m["start"] < 12)

    moments, before = cats()
    client.post("/api/labels", json=next(m for m in moments if m["name"] == "home/pets.mp4") | {"verdict": "wrong"})
    assert cats()[1] < before
    whenwhere.labels(own_library, remove=[label.id for label in whenwhere.labels(own_library)])
    assert cats()[1] == before


def test_labels_of_replaced_footage_are_not_written_for_training(own_library, drive):
    client = client_of(own_library)
    for video in client.get("/api/library").json()["videos"]:
        client.post("/api/labels", json={"id": video["id"], "query": "x", "start": 0, "end": 1, "verdict": "right"})
    shutil.copy(drive / "home/pets.mp4", drive / "space.mp4")
    whenwhere.index(None, own_library)
    assert [label["state"] for label in client.get("/api/labels").json()] == ["ready", "ready", "removed"]
    assert not any(row["video"].endswith("space.mp4") for row in load_rows(own_library / "labels.jsonl"))


def test_serve_needs_only_a_folder(footage, tmp_path, monkeypatch):
    opener = tmp_path / "opener.py"
    opener.write_text("import sys; print('browser', sys.argv[1], flush=True)")
    monkeypatch.setenv("BROWSER", f'"{sys.executable}" "{opener}" %s')
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    command, before = [sys.executable, "-m", "whenwhere", "serve", footage, "--port", "0"], sorted(footage.rglob("*"))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]
            assert server.stdout.readline().split() == ["browser", address]
            with httpx2.Client(base_url=address, timeout=120, trust_env=False) as client:
                [job] = client.get("api/status").json()["jobs"]
                while job["state"] == "running":
                    job = client.get(f"api/jobs/{job['id']}").json()
                assert job["message"] == "Videos: 3 added."
                found = client.post("api/search", json={"query": "a rocket", "fast": True}).json()
                assert found["moments"][0]["name"] == "space.mp4"
        finally:
            server.terminate()
    assert sorted(footage.rglob("*")) == before


@pytest.mark.parametrize("number", [1, 2])
def test_a_library_of_an_earlier_release_is_served_with_its_labels(number, tmp_path):
    client = client_of(shutil.copytree(Path(__file__).parents[1] / f"stored/library-format-{number}", tmp_path / "old"))
    assert [label["verdict"] for label in client.get("/api/labels").json()] == ["right", "wrong"]
    assert client.get("/api/status").is_success and client.get("/api/kept").json() == []
    best = client.post("/api/search", json={"query": "a cat"}).json()["moments"][0]
    client.post("/api/kept", json=best).raise_for_status()
    assert [(one["name"], one["state"]) for one in client.get("/api/kept").json()] == [("cat.mp4", "offline")]
    client.delete("/api/labels/1").raise_for_status()
    assert [row.get("absent") for row in load_rows(tmp_path / "old/labels.jsonl")] == [True]

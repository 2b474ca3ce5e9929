import base64

import pytest
from fastapi.testclient import TestClient

from whenwhere.api.engine import Engine
from whenwhere.datasets.demo import FOOTAGE
from whenwhere.web.app import make_app
from whenwhere.web.guard import Guard

TOKEN = "a-long-enough-secret"


def client_of(library, token=None):
    return TestClient(make_app(Engine(library), Guard(token)), "http://127.0.0.1:8765")


@pytest.fixture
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
    assert "--token" in cli("serve", "--library", library, "--host", "0.0.0.0", status=2)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("search", '{"query": " "}', 400),
        ("search", '{"image": "bm90IGEgcGljdHVyZQ=="}', 400),
        ("search", '{"query": "a cat", "region": [0, 0, 9, 9]}', 400),
        ("labels", '{"id": 1, "query": "x", "start": NaN, "end": 2, "verdict": "right"}', 422),
        ("labels", '{"id": 1, "query": "x", "start": 900, "end": 999, "verdict": "right"}', 400),
        pytest.param("search", " " * 33 * 1024**2, 413, id="too large"),
    ],
)
def test_bad_requests_get_one_message(client, path, body, status):
    response = client.post(f"/api/{path}", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, type(response.json()["detail"])) == (status, str)

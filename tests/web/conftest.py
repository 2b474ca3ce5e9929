import os
import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn

import whenwhere
from whenwhere.api.workspace import Workspace
from whenwhere.web.app import make_app
from whenwhere.web.guard import Guard


@pytest.fixture(autouse=True)
def first_stage_only(monkeypatch):
    """The second stage is slow, and these tests are not about accuracy.

    Alone, the first stage half takes the cartoon rabbit for "a cat", so common words lose their bonus too.
    """
    monkeypatch.setattr("whenwhere.models.moment.corrected.rarity", lambda _: 0)
    monkeypatch.setattr("whenwhere.pipeline.moments.can_rerank", lambda *_: False)


@pytest.fixture
def own_library(library, tmp_path):
    """A copy to label and to keep moments in."""
    return shutil.copytree(library, tmp_path / "library")


@pytest.fixture
def drive(footage, own_library, tmp_path):
    """A copy of the footage, with old dates, which `own_library` now stands for."""
    folder = shutil.copytree(footage, tmp_path / "drive")
    for file in folder.rglob("*.*"):
        os.utime(file, (1e9, 1e9))
    whenwhere.relink(footage, folder, own_library)
    return folder


@pytest.fixture
def serve():
    """Serve a library from a thread, and return its address. Each call replaces the last server, on the same port."""
    running, ports = ExitStack(), [0]

    def start(library, *folders, token=None):
        running.close()
        listener = socket.create_server(("127.0.0.1", ports[-1]))
        ports.append(listener.getsockname()[1])
        app = make_app(Workspace(folders, library), Guard(token))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1))
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        running.callback(thread.join)
        running.callback(setattr, server, "should_exit", True)
        return f"http://127.0.0.1:{ports[-1]}/"

    with running:
        yield start

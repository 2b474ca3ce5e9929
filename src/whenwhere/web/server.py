"""Starting the server."""

import logging
import mimetypes
import re
import socket
import threading
import webbrowser
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from whenwhere.api.workspace import Workspace
from whenwhere.core.errors import InputError
from whenwhere.web.app import make_app
from whenwhere.web.guard import LOOPBACK, Guard

log = logging.getLogger(__name__)

_CLOSE_SECONDS = 2
"""How long the exit waits for connections. A paused player holds its own open for ever."""

# On Windows, Python reads these types from the registry. Where it says text/plain, browsers refuse the page's files.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
mimetypes.add_type("text/html", ".html")


def run_server(
    folders: Sequence[Path],
    library: Path | None,
    browser: bool | None,
    port: int,
    host: str,
    token: str | None,
    model: Path | None,
    encoder: str | None,
    detector: str | None,
) -> None:
    if token is not None and not re.fullmatch(r"[\w.~-]{12,}", token, re.ASCII):
        raise InputError("The token must have 12 or more letters, digits, dots, hyphens or underscores.")
    if host not in LOOPBACK and not token:
        raise InputError(f"Listening on {host} shows the footage to other machines. Add --token SECRET.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Choose another --port.") from error
    with listener:
        workspace = Workspace(folders, library, model, encoder, detector)
        _serve(workspace, listener, host, token, bool(folders) if browser is None else browser)


def _serve(workspace: Workspace, listener: socket.socket, host: str, token: str | None, browser: bool) -> None:
    own = socket.gethostname().lower()
    guard = Guard(token, LOOPBACK if host in LOOPBACK else LOOPBACK | {host.lower(), own, f"{own}.local"})
    name = f"[{host}]" if ":" in host else host
    address = f"http://{name}:{listener.getsockname()[1]}/"
    log.info("The library is in %s. Press Ctrl+C to stop.", workspace.library.folder)
    print(f"Open {address}", flush=True)
    if browser:  # Without the token, which other users could read in the browser's command line. The page asks for it.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    config = uvicorn.Config(make_app(workspace, guard), log_level="warning", timeout_graceful_shutdown=_CLOSE_SECONDS)
    uvicorn.Server(config).run([listener])

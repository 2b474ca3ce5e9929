"""Starting the server."""

import mimetypes
import re
import socket
from pathlib import Path

import uvicorn

from whenwhere.api.engine import Engine
from whenwhere.core.errors import InputError
from whenwhere.web.app import make_app
from whenwhere.web.guard import LOOPBACK, Guard

# On Windows, Python reads these types from the registry. Where it says text/plain, browsers refuse the page's files.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
mimetypes.add_type("text/html", ".html")


def run_server(
    library: Path,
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
    engine = Engine(library, model, encoder, detector)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Choose another --port.") from error
    own = socket.gethostname().lower()
    guard = Guard(token, LOOPBACK if host in LOOPBACK else LOOPBACK | {host.lower(), own, f"{own}.local"})
    address = f"[{host}]" if ":" in host else host
    print(f"Open http://{address}:{listener.getsockname()[1]}/{'?token=YOUR-TOKEN' if token else ''}", flush=True)
    uvicorn.Server(uvicorn.Config(make_app(engine, guard), log_level="warning")).run([listener])

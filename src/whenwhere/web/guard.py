"""Who may talk to the server. Footage is private, and any site that the user visits can send requests to loopback."""

import hashlib
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse

MAX_REQUEST_BYTES = 32 * 1024**2
LOOPBACK = frozenset({"127.0.0.1", "localhost", "::1"})

_TOKEN_FORM = Path(__file__).with_name("token.html")
_STYLE = "/page.css"
"""The one file that needs no token, since the form that asks for it uses this."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    token: str | None
    hosts: frozenset[str] = LOOPBACK
    """The names by which this machine may be asked for, beside the address on which the request came."""

    async def __call__(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._intercept(request) or await proceed(request)
        response.headers.update(_HEADERS)
        # The same address may name other footage tomorrow, or belong to another release.
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def _intercept(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).strip("[]")
        if name not in self.hosts and name != (request.scope.get("server") or [None])[0]:
            return _refusal(403, "This server does not go by that host name.")
        is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.url.path != "/"
        if is_foreign or origin not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "Requests from other sites are refused.")
        if self.token:
            # Browsers do not keep cookies apart by port, so each server's has a name of its own.
            cookie = f"whenwhere_{hashlib.sha256(host.encode()).hexdigest()[:12]}"
            if request.url.path == "/" and self._is_token(request.query_params.get("token", "")):
                welcome = RedirectResponse("/", 303)  # Takes the token out of the address bar.
                welcome.set_cookie(cookie, self.token, httponly=True, samesite="lax")
                return welcome
            offered = request.headers.get("authorization", "").removeprefix("Bearer "), request.cookies.get(cookie, "")
            if not any(map(self._is_token, offered)) and request.url.path != _STYLE:
                if request.url.path == "/":
                    form = _TOKEN_FORM.read_text(encoding="utf-8")
                    return HTMLResponse(form.replace(" hidden>", ">") if "token" in request.query_params else form, 401)
                return _refusal(401, "Open /?token=TOKEN, or send the header Authorization: Bearer TOKEN.")
        if "transfer-encoding" in request.headers:
            return _refusal(411, "Send a Content-Length.")
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return _refusal(413, "The request is over 32 MB. Send a smaller picture, or fewer moments.")
        return None

    def _is_token(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), (self.token or "").encode())


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status)

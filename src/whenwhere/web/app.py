"""The JSON API, and the page that uses it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from whenwhere.api.catalogue import Unavailable, printable
from whenwhere.api.workspace import Workspace
from whenwhere.core.errors import Cancelled, InputError, WhenwhereError
from whenwhere.web.guard import Guard
from whenwhere.web.job_routes import job_routes
from whenwhere.web.jobs import Jobs
from whenwhere.web.list_routes import list_routes
from whenwhere.web.video_routes import video_routes

_STATUSES = {Unavailable: 404, InputError: 400, Cancelled: 409, WhenwhereError: 500, OSError: 500}


def make_app(workspace: Workspace, guard: Guard) -> FastAPI:
    """While the app runs, it indexes the workspace's folders."""
    jobs = Jobs()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        if workspace.folders:
            jobs.start("index", lambda _: workspace.refresh())
        yield
        jobs.stop()

    # FastAPI's own documentation pages load scripts from a CDN, so only /openapi.json is served.
    app = FastAPI(title="whenwhere", docs_url=None, redoc_url=None, lifespan=lifespan)
    app.middleware("http")(guard)
    for kind in _STATUSES:
        app.add_exception_handler(kind, _refusal)

    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"detail": printable(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")}, 422)

    for routes in job_routes(workspace, jobs), list_routes(workspace), video_routes(workspace):
        app.include_router(routes, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app


def _refusal(_: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"detail": printable(str(error))}, status)

"""The JSON API, and the page that uses it."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi import Path as InPath
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.background import BackgroundTask

from whenwhere.api import engine as asking
from whenwhere.api.export import export
from whenwhere.api.library import Contents, contents
from whenwhere.api.playback import Entry, add_label, open_video
from whenwhere.api.playback import thumbnail as still
from whenwhere.api.previews import Previews
from whenwhere.core.errors import InputError
from whenwhere.core.results import Answer, Moment
from whenwhere.core.sample import clean_sentence
from whenwhere.web import messages
from whenwhere.web.guard import Guard


def make_app(engine: asking.Engine, guard: Guard) -> FastAPI:
    # FastAPI's own documentation pages load scripts from a CDN, so only /openapi.json is served.
    app = FastAPI(title="whenwhere", docs_url=None, redoc_url=None)
    app.middleware("http")(guard)
    library, previews = engine.library, Previews()

    @app.exception_handler(InputError)
    def bad_input(_: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def bad_request(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return JSONResponse({"detail": f"{'.'.join(map(str, first['loc']))}: {first['msg']}."}, 422)

    def known(id: Annotated[int, InPath(ge=0, lt=2**63)]) -> Entry:
        if not (entries := library.entries("id = ?", id)):
            raise HTTPException(404, f"The library has no video {id}.")
        return entries[0]

    def at_hand(entry: Annotated[Entry, Depends(known)]) -> Entry:
        if not entry.is_current():
            raise HTTPException(
                404, f"{entry.path.name} is offline, or has changed. Plug in its drive, or index again."
            )
        return entry

    def moment_of(entry: Entry, stretch: messages.Stretch) -> Moment:
        if stretch.start >= entry.duration:
            raise InputError(f"{entry.path.name} lasts only {entry.duration:.1f} s.")
        extra = (stretch.score, tuple(stretch.boxes)) if isinstance(stretch, messages.Selection) else (0, ())
        return Moment(str(entry.path), stretch.start, min(stretch.end, entry.duration), *extra)

    def hit_of(entry: Entry, moment: Moment, query: str) -> messages.Hit:
        return messages.Hit(id=entry.id, query=query, **vars(moment))

    def question_of(asked: messages.Asked) -> asking.Query:
        return asking.Query(asked.query, asked.image, asked.exclude, getattr(asked, "folder", None), asked.region)

    @app.get("/api/library")
    def list_library() -> Contents:
        return contents(library.folder)

    @app.post("/api/search")
    def search(asked: messages.Search) -> messages.Results:
        hits = engine.search(question_of(asked), asked.top)
        found = bool(hits) and hits[0].moment.score >= engine.threshold
        return messages.Results(query=asked.query, found=found, moments=[hit_of(*hit, asked.query) for hit in hits])

    @app.post("/api/videos/{id}/curve")
    def curve(entry: Annotated[Entry, Depends(known)], asked: messages.Asked) -> list[float]:
        """The score of each second."""
        return engine.curve(entry, question_of(asked))

    @app.post("/api/boxes")
    def boxes(selection: messages.Selection) -> messages.Hit:
        """The subject's tube."""
        entry = at_hand(known(selection.id))
        moment = engine.boxed(
            entry, moment_of(entry, selection), asking.Query(selection.query, region=selection.region)
        )
        return hit_of(entry, moment, selection.query)

    @app.post("/api/labels")
    def label(given: messages.Label) -> messages.Labelled:
        """Save a label that `train` reads. `wrong` records that the sentence is absent from the span."""
        moment = moment_of(entry := known(given.id), given)
        span = round(moment.start, 3), round(moment.end, 3)
        return messages.Labelled(
            labels=add_label(library, entry, clean_sentence(given.query), span, given.verdict == "wrong")
        )

    @app.post("/api/export", response_class=FileResponse)
    def download(wanted: messages.Download) -> Response:
        """One file, or a ZIP archive when the export makes several."""
        answers = [Answer(m.query, True, (moment_of(at_hand(known(m.id)), m),)) for m in wanted.moments]
        scratch = tempfile.TemporaryDirectory()
        folder = Path(scratch.name) / "selects"
        out = folder if wanted.format == "mp4" else folder / f"selects.{wanted.format}"
        files = export(answers, out, pad=wanted.pad, follow=wanted.follow)
        file = files[0] if len(files) == 1 else Path(shutil.make_archive(str(folder), "zip", folder))
        return FileResponse(file, filename=file.name, background=BackgroundTask(scratch.cleanup))

    @app.get("/api/videos/{id}")
    def playback(entry: Annotated[Entry, Depends(at_hand)]) -> messages.Playback:
        video = open_video(entry.path)
        width, height = video.size
        return messages.Playback(
            duration=video.duration, width=width, height=height, rate=video.rate, direct=video.plays_in_browsers
        )

    @app.get("/api/videos/{id}/media", response_class=FileResponse)
    def media(entry: Annotated[Entry, Depends(at_hand)]) -> Response:
        """The original file, with byte ranges."""
        return FileResponse(entry.path)

    @app.get("/api/videos/{id}/preview", response_class=FileResponse)
    def preview(entry: Annotated[Entry, Depends(at_hand)], stretch: Annotated[messages.Stretch, Query()]) -> Response:
        """A stretch converted to an MP4 that any browser plays."""
        return FileResponse(previews.file(entry, moment_of(entry, stretch)))

    @app.get("/api/videos/{id}/thumbnail", response_class=Response)
    def thumbnail(entry: Annotated[Entry, Depends(at_hand)], stretch: Annotated[messages.Stretch, Query()]) -> Response:
        return Response(still(entry, moment_of(entry, stretch)), media_type="image/jpeg")

    app.mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
    return app

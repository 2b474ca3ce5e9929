"""The requests that may take long. Each waits for its job, or with `?background=true` returns the job at once."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse, JSONResponse
from pydantic_core import to_jsonable_python

from whenwhere.api import feedback
from whenwhere.api.catalogue import Catalogue, printable, revision, videos_revision
from whenwhere.api.engine import Curve, Query
from whenwhere.api.selections import export_selections
from whenwhere.api.workspace import Adaptation, Workspace
from whenwhere.core.errors import InputError
from whenwhere.web import messages
from whenwhere.web.jobs import Jobs, JobState, Kind, Work

_POLL_SECONDS = 1.0
"""How long a request for a job's state waits for the job to finish."""


def job_routes(workspace: Workspace, jobs: Jobs) -> APIRouter:
    routes, library = APIRouter(), workspace.library

    def runner(background: bool = False) -> Callable[[Kind, Work], Response]:
        def run(kind: Kind, work: Work) -> Response:
            job = jobs.start(kind, work)
            return JSONResponse(to_jsonable_python(job.state()), 202) if background else _response(job.result())

        return run

    Run = Annotated[Any, Depends(runner)]

    @routes.post("/search", response_model=feedback.Results)
    def search(asked: messages.Search, run: Run) -> Any:
        return run("search", lambda _: feedback.search(workspace.engine, asked.to_query(), asked.top, asked.order))

    @routes.post("/videos/{id}/relevance", response_model=Curve)
    def relevance(id: messages.VideoId, asked: messages.Asked, run: Run) -> Any:
        """The score of each of the video's steps."""
        return run("curve", lambda _: workspace.engine.curve(Catalogue(library).known(id), asked.to_query()))

    @routes.post("/videos/{id}/curve", response_model=list[float])
    def curve(id: messages.VideoId, asked: messages.Asked, run: Run) -> Any:
        """The score of each second."""
        entry = Catalogue(library).known(id)
        return run("curve", lambda _: workspace.engine.curve(entry, asked.to_query()).by_second())

    @routes.post("/boxes", response_model=feedback.Result)
    def boxes(selection: messages.Selection, run: Run) -> Any:
        """The subject's tube."""
        catalogue, query = Catalogue(library), Query(selection.query, region=selection.region)

        def work(_: Path) -> feedback.Result:
            entry = catalogue.ready(selection.id, selection.name)
            moment = workspace.engine.boxed(entry, selection.chosen().moment(entry), query)
            return feedback.result_of(catalogue, entry, moment, query.sentence, query.region)

        return run("boxes", work)

    @routes.post("/count", response_model=feedback.Count)
    def count(asked: messages.Counting, run: Run) -> Any:
        """Every bout of each sentence, corrected by the labels."""
        return run("count", lambda _: feedback.count(workspace.engine, **asked.model_dump()))

    @routes.post("/tables", response_class=FileResponse)
    def tables(counted: feedback.Count, run: Run) -> Any:
        """The tables and the timeline of what /api/count gave, as a ZIP archive."""
        return run("export", partial(feedback.write_tables, library, counted))

    @routes.post("/export", response_class=FileResponse)
    def export(wanted: messages.Download, run: Run) -> Any:
        """One file, or a ZIP archive when the export makes several."""
        chosen = [selection.chosen() for selection in wanted.moments]
        return run("export", partial(export_selections, library, chosen, wanted.format, wanted.pad, wanted.follow))

    @routes.post("/refresh", response_model=str)
    def refresh(asked: messages.Refresh, run: Run) -> Any:
        """Index the folders that were named to `serve`."""
        return run("index", lambda _: workspace.refresh(asked.speech))

    @routes.post("/adaptation", response_model=Adaptation)
    def adapt(asked: messages.Adapting, run: Run) -> Any:
        """Adapt to the library, and use the result if it gained."""
        return run("adapt", lambda _: workspace.adapt(asked.sentences))

    @routes.get("/adaptation")
    def adaptation() -> Adaptation | None:
        return workspace.adaptation()

    @routes.patch("/adaptation")
    def use_adapted(use: messages.Use) -> Adaptation | None:
        return workspace.use_adapted(use.in_use)

    @routes.get("/status")
    def status() -> messages.Status:
        folders = [*map(printable, workspace.folders)]
        return messages.Status(
            revision=revision(library),
            videos_revision=videos_revision(library),
            folders=folders,
            unreadable=workspace.unreadable,
            jobs=jobs.states(),
        )

    @routes.get("/jobs/{id}")
    def job(id: str) -> JobState:
        """Waits up to a second for the job to finish."""
        jobs.get(id).finished.wait(_POLL_SECONDS)
        return jobs.get(id).state()

    @routes.get("/jobs/{id}/result")
    def result(id: str) -> Response:
        if not jobs.get(id).finished.is_set():
            raise InputError("The job is still running.")
        return _response(jobs.get(id).result())

    @routes.delete("/jobs/{id}")
    def cancel(id: str) -> JobState:
        jobs.get(id).cancel.set()
        return jobs.get(id).state()

    return routes


def _response(result: object) -> Response:
    if isinstance(result, Path):
        return FileResponse(result, filename=printable(result.name))
    return JSONResponse(to_jsonable_python(result))

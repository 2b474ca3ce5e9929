"""The requests for a video's pictures and sound."""

from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse

from whenwhere.api import playback
from whenwhere.api.catalogue import Catalogue, Entry, moment_in
from whenwhere.api.workspace import Workspace
from whenwhere.core.transcript import Word
from whenwhere.web import messages

Stretch = Annotated[messages.Stretch, Query()]
_BY_CONTENTS = {"Cache-Control": "private, max-age=3600"}
"""For an address that holds a digest, and so always names the same picture."""


def video_routes(workspace: Workspace) -> APIRouter:
    routes, previews = APIRouter(), playback.Previews()

    def ready(id: messages.VideoId, name: str = "") -> Entry:
        return Catalogue(workspace.library).ready(id, name)

    Ready = Annotated[Entry, Depends(ready)]

    @routes.get("/videos/{id}")
    def facts(entry: Ready) -> playback.Playback:
        return playback.playback(entry)

    @routes.get("/videos/{id}/media", response_class=FileResponse)
    def media(entry: Ready) -> Response:
        """The original file, with byte ranges."""
        return FileResponse(entry.path)

    @routes.get("/videos/{id}/preview", response_class=FileResponse)
    def preview(entry: Ready, stretch: Stretch) -> Response:
        """A stretch converted to an MP4 that any browser plays."""
        return FileResponse(previews.file(entry, moment_in(entry, stretch.start, stretch.end)))

    @routes.get("/videos/{id}/frames")
    def frames(entry: Ready, stretch: Stretch) -> list[float]:
        """When each frame of a stretch starts, and when the last ends."""
        return playback.frame_edges(entry, moment_in(entry, stretch.start, stretch.end))

    @routes.get("/videos/{id}/transcript")
    def transcript(id: messages.VideoId) -> list[tuple[Word, ...]]:
        """Lines of words, each as [text, start, end]."""
        return playback.transcript_lines(workspace.library, Catalogue(workspace.library).known(id))

    @routes.get("/videos/{id}/thumbnail", response_class=Response)
    def thumbnail(id: messages.VideoId, entry: Ready, stretch: Stretch) -> Response:
        jpeg = playback.thumbnail(entry, moment_in(entry, stretch.start, stretch.end))
        return Response(jpeg, media_type="image/jpeg", headers=_BY_CONTENTS if id == entry.digest else None)

    @routes.post("/picture")
    def picture(given: messages.Picture) -> str:
        """An example picture, checked and reduced: a JPEG in Base64."""
        return b64encode(playback.example_picture(given.image)).decode()

    return routes

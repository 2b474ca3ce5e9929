"""What the JSON API takes and gives. Videos are named by id or by digest: no request can name a path to read."""

from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, model_validator

from whenwhere.api import selections
from whenwhere.api.arguments import MAX_TOP
from whenwhere.api.engine import Query
from whenwhere.api.feedback import Order
from whenwhere.core.results import FOUND, Box, Region
from whenwhere.core.sample import MAX_SENTENCE_CHARACTERS
from whenwhere.web.jobs import JobState

Number = Annotated[int, Field(ge=0, lt=2**63)]
Fast = Annotated[bool, Field(description="Leave out the second stage: quicker, and less accurate.")]
VideoId = Number | Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Picture(Message):
    image: Base64Bytes


class Asked(Message):
    query: str = ""
    image: Base64Bytes | None = Field(default=None, description="An example picture.")
    exclude: str | None = None
    folder: str | None = None
    region: Region | None = None
    fast: Fast = False

    def to_query(self) -> Query:
        return Query(self.query, self.image, self.exclude, self.folder, self.region, fast=self.fast)


class Search(Asked):
    top: int = Field(default=24, ge=1, le=MAX_TOP)
    order: Order = "best"
    said: bool = Field(default=False, description="Search the transcripts, and not the pictures.")

    def to_query(self) -> Query:
        return replace(super().to_query(), said=self.said)


class Counting(Message):
    sentences: list[str]
    none: list[str] = Field(default=[], description="What the footage shows when nothing happens.")
    folder: str | None = None
    threshold: float = Field(default=FOUND, gt=0, lt=1)
    fast: Fast = False


class Stretch(Message):
    start: float = Field(ge=0)
    end: float

    @model_validator(mode="after")
    def _forwards(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must come after start")
        return self


class Selection(Stretch):
    id: VideoId = Field(description="The video's id, or its digest.")
    name: str = Field(default="", description="What a refusal calls the video, if the library does not have it.")
    query: str = Field(default="", max_length=MAX_SENTENCE_CHARACTERS)
    score: float = 0
    boxes: list[Box] = []
    region: Region | None = None

    def chosen(self) -> selections.Selection:
        extras = self.query, self.name, self.score, tuple(self.boxes), self.region
        return selections.Selection(self.id, self.start, self.end, *extras)


class Label(Selection):
    verdict: Literal["right", "wrong", "missed"]


class Verdict(Message):
    verdict: Literal["right", "wrong"]


class Undoable(Message):
    undo: str = Field(description="Post to /api/undo/ and this, to take the change back.")


class Labelled(Undoable):
    labels: int = Field(description="How many the library now has.")


class Place(Message):
    index: Number


class Download(Message):
    format: Literal["mp4", "jpg", "csv", "vtt", "txt", "otio", "edl", "xml"]
    moments: list[Selection] = Field(min_length=1, max_length=MAX_TOP)
    pad: float = 0
    follow: bool = False


class Refresh(Message):
    speech: bool = Field(default=False, description="Also transcribe the videos that have no subtitles.")


class Adapting(Message):
    sentences: list[str] = Field(default=[], max_length=MAX_TOP, description="What happens in the footage.")


class Use(Message):
    in_use: bool


class Status(Message):
    revision: str = Field(description="Changes when the videos, labels or kept moments do.")
    videos_revision: str = Field(description="Changes when the videos do.")
    folders: list[str] = Field(description="Those that /api/refresh indexes.")
    unreadable: dict[str, str] = Field(description="The error of each file that it could not read.")
    jobs: list[JobState]

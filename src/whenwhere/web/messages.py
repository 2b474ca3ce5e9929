"""What the JSON API takes and gives. Videos are named by id: no request can name a path to read."""

from typing import Literal, Self

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, model_validator

from whenwhere.api.arguments import MAX_TOP
from whenwhere.core.results import Box, Region


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Asked(Message):
    query: str = ""
    image: Base64Bytes | None = Field(default=None, description="An example picture.")
    exclude: str | None = None
    region: Region | None = None


class Search(Asked):
    top: int = Field(default=24, ge=1, le=MAX_TOP)
    folder: str | None = None


class Stretch(Message):
    start: float = Field(ge=0)
    end: float

    @model_validator(mode="after")
    def _forwards(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must come after start")
        return self


class Selection(Stretch):
    id: int = Field(ge=0, lt=2**63, description="The video's.")
    query: str = ""
    score: float = 0
    boxes: list[Box] = []
    region: Region | None = None


class Hit(Selection):
    video: str


class Results(Message):
    query: str
    found: bool
    moments: list[Hit]


class Label(Selection):
    verdict: Literal["right", "wrong", "missed"]


class Labelled(Message):
    labels: int = Field(description="How many the library now has.")


class Download(Message):
    format: Literal["mp4", "jpg", "csv", "vtt", "txt", "otio", "edl", "xml"]
    moments: list[Selection] = Field(min_length=1, max_length=MAX_TOP)
    pad: float = 0
    follow: bool = False


class Playback(Message):
    duration: float
    width: int
    height: int
    rate: float
    direct: bool = Field(description="Browsers can play `media`. Otherwise play a `preview`.")

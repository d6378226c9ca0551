"""A pushed frame as it is sent, and its checks."""

import base64
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from reid_plugin.api.bodies import parsed
from reid_plugin.api.errors import RefusedError
from reid_plugin.api.images import Upload, check_pixels
from reid_plugin.api.pages import MAX_NUMBER
from reid_plugin.boxes import MAX_NORMALISED
from reid_plugin.records import Detections
from reid_plugin.site import DEFAULT_SCORE, MAX_COORDINATE_PX, MAX_PEOPLE, Push

MAX_PIXELS = 8_000_000
MIN_SIDE_PX = 0.01
"""Wider than float32's step at `MAX_COORDINATE_PX`, so no box loses its area by rounding."""
MAX_FUTURE_S = 60
MAX_RUN_FUTURE_S = 7 * 24 * 3600
"""A replay runs ahead of the clock."""
MAX_RUN_LENGTH = 64

Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE_PX, le=MAX_COORDINATE_PX)]
Box = Annotated[list[Coordinate], Field(min_length=4, max_length=4)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class PushedPerson(Strict):
    box: Box = Field(description="x1, y1, x2, y2, in the frame's pixels.")
    score: float = Field(DEFAULT_SCORE, ge=0, le=1)
    image: str | None = Field(None, description="The box's pixels, as a JPEG or PNG in base64. A new track needs it.")
    track: int | None = Field(None, ge=0, le=MAX_NUMBER, description="With `run`, the caller's number for its track.")

    @field_validator("box")
    @classmethod
    def _is_in_pixels(cls, box: list[float]) -> list[float]:
        x1, y1, x2, y2 = box
        if any(box) and max(map(abs, box)) <= MAX_NORMALISED:
            raise ValueError(f"expected pixels, found normalised coordinates {box}. Multiply by the frame's size")
        if min(x2 - x1, y2 - y1) < MIN_SIDE_PX:
            raise ValueError(f"expected x1 < x2 and y1 < y2, found {box}. Send two corners, not a corner and a size")
        return box


class PushedFrame(Strict):
    time: float | None = Field(None, ge=0, description="When it was taken, in Unix seconds. By default, now.")
    width: int = Field(ge=1, le=MAX_COORDINATE_PX, description="The frame's width in pixels.")
    people: list[PushedPerson] = Field(max_length=MAX_PEOPLE, description="Everybody in the frame.")
    run: str = Field("", max_length=MAX_RUN_LENGTH, description="Says that the caller links boxes and paces frames.")
    heads: list[Box | None] | None = Field(None, description="Each person's head, or null if it is hidden.")

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        numbers = [person.track for person in self.people if person.track is not None]
        if numbers and not self.run:
            raise ValueError("expected a run beside the tracks, found none. Name one, or leave linking to the service")
        if len(set(numbers)) < len(numbers):
            raise ValueError("expected each track once, found one twice. Give each person a number of their own")
        if self.heads is not None and len(self.heads) != len(self.people):
            raise ValueError(f"expected {len(self.people)} heads, one for each person, found {len(self.heads)}")
        return self


def parse_push(body: bytes, now_s: float) -> Push:
    frame = parsed(PushedFrame, body)
    time_s = now_s if frame.time is None else frame.time
    if time_s > now_s + (future_s := MAX_RUN_FUTURE_S if frame.run else MAX_FUTURE_S):
        raise RefusedError(
            422,
            f"time: expected at most {future_s} s past the service's clock of {now_s:.0f}, found {time_s:.15g}. "
            "Send Unix seconds, not milliseconds, and check both clocks.",
        )
    uploads = [_upload(f"people.{row}.image", person.image) for row, person in enumerate(frame.people)]
    check_pixels([upload for upload in uploads if upload], MAX_PIXELS)
    boxes_xyxy = np.array([person.box for person in frame.people], np.float32).reshape(-1, 4)
    scores = np.array([person.score for person in frame.people], np.float32)
    crops_bgr = [upload.decode_bgr() if upload else None for upload in uploads]
    numbers = [person.track for person in frame.people]
    heads_xyxy = np.array([head or [np.nan] * 4 for head in frame.heads], np.float32) if frame.heads else None
    return Push(time_s, frame.width, Detections(boxes_xyxy, scores), crops_bgr, frame.run, numbers, heads_xyxy)


def _upload(name: str, text: str | None) -> Upload | None:
    if text is None:
        return None
    try:
        data = base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise RefusedError(422, f"{name} is not base64. Encode the file's bytes, with no 'data:' prefix.") from None
    return Upload(name, data)

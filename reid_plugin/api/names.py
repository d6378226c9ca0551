"""How cameras, tracks and identities are named in URLs and in answers."""

from typing import Annotated

from fastapi import Path
from pydantic import AfterValidator

from reid_plugin.api.pages import MAX_NUMBER
from reid_plugin.config import MAX_NAME_LENGTH
from reid_plugin.records import track_id as track_id
from reid_plugin.records import track_key as track_key

TRACK_PATTERN = r"^[^./]{1,200}\.[0-9]{1,15}$"


def _printable(camera: str) -> str:
    if not camera.isprintable():
        raise ValueError("has a character that cannot be printed. Name the camera without it")
    return camera


Printable = AfterValidator(_printable)
CameraName = Annotated[str, Path(min_length=1, max_length=MAX_NAME_LENGTH), Printable]
TrackId = Annotated[str, Path(pattern=TRACK_PATTERN, description="`RUN.NUMBER`")]
IdentityId = Annotated[int, Path(ge=1, le=MAX_NUMBER)]

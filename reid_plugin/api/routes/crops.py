"""Takes frames from callers who watch a camera themselves, and tells them later what became of their tracks."""

import time
from functools import partial

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.api.bodies import MIB, json_body, parsed, read_body, schemas
from reid_plugin.api.errors import documented
from reid_plugin.api.frames import PushedFrame, Strict, parse_push
from reid_plugin.api.names import TRACK_PATTERN, CameraName
from reid_plugin.api.pages import Page
from reid_plugin.records import MAX_NAME_LENGTH, track_id, track_key
from reid_plugin.site import MAX_LOOKUPS, Person, Status
from reid_plugin.stores.contract import identities_now

MAX_BODY_BYTES = 4 * MIB

router = APIRouter(responses=documented(408, 413, 422))


class PersonAnswer(BaseModel):
    id: int = Field(description="The person's place in the request, from 0.")
    camera: str | None = Field(None, description="As the store spells it. Null if the box joined no track.")
    track: str | None = None
    identity: int | None = None
    status: Status = "pending"
    confidence: float | None = None


class AskedTrack(Strict):
    camera: str = Field(max_length=MAX_NAME_LENGTH)
    track: str = Field(pattern=TRACK_PATTERN)


class AskedTracks(Strict):
    tracks: list[AskedTrack] = Field(max_length=MAX_LOOKUPS, description="As the answers to frames named them.")


class TrackAnswer(BaseModel):
    id: int = Field(description="The track's place in the request, from 0.")
    identity: int | None = Field(description="Null if it is pending, expired or erased.")


SCHEMAS = schemas(PushedFrame, AskedTracks)


@router.post(
    "/v1/cameras/{camera:path}/crops", openapi_extra=json_body(PushedFrame), responses=documented(404, 409, 415)
)
async def push_frame(backend: Backed, camera: CameraName, request: Request) -> Page[PersonAnswer]:
    """One answer for each person, in order. Send a camera's frames in time order, best about six a second."""
    now_s = time.time()
    body = await read_body(request, MAX_BODY_BYTES)
    people = await backend.pushes.run(lambda: backend.site.push(camera, parse_push(body, now_s)))
    return Page[PersonAnswer](items=[_answer(row, person) for row, person in enumerate(people)], next=None)


@router.post("/v1/answers", openapi_extra=json_body(AskedTracks))
async def read_answers(backend: Backed, request: Request) -> Page[TrackAnswer]:
    """Who some tracks are now, after merges and splits."""
    asked = parsed(AskedTracks, await read_body(request, MAX_BODY_BYTES))
    keys = [track_key(each.camera, each.track) for each in asked.tracks]
    found = await backend.query(partial(identities_now, keys=keys))
    return Page[TrackAnswer](items=[TrackAnswer(id=row, identity=each) for row, each in enumerate(found)], next=None)


def _answer(row: int, person: Person | None) -> PersonAnswer:
    if person is None:
        return PersonAnswer(id=row)
    return PersonAnswer(
        id=row,
        camera=person.key.camera,
        track=track_id(person.key),
        identity=person.identity,
        status=person.status,
        confidence=person.confidence,
    )

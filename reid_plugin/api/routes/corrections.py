"""Takes operators' merges and splits."""

from collections.abc import Callable
from contextlib import suppress

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed, Backend
from reid_plugin.api.bodies import MIB, json_body, parsed, read_body, schemas
from reid_plugin.api.errors import documented
from reid_plugin.api.frames import Strict
from reid_plugin.api.guard import Calling
from reid_plugin.api.names import CameraName, IdentityId, TrackId, track_key
from reid_plugin.api.pages import MAX_NUMBER
from reid_plugin.site import ConflictError, UnavailableError
from reid_plugin.stores.contract import Store, StoreError
from reid_plugin.tracking.gallery import corrections

MAX_TRACKS = 1000

router = APIRouter(responses=documented(404, 408, 409, 413, 422))


class Merge(Strict):
    identity: int = Field(ge=1, le=MAX_NUMBER, description="The same person's other id.")


class NamedTrack(Strict):
    camera: CameraName
    track: TrackId


class Split(Strict):
    tracks: list[NamedTrack] = Field(min_length=1, max_length=MAX_TRACKS, description="All of one other person.")


class Corrected(BaseModel):
    identity: int


SCHEMAS = schemas(Merge, Split)


@router.post("/v1/identities/{identity}/merge", openapi_extra=json_body(Merge))
async def merge_identities(backend: Backed, caller: Calling, identity: IdentityId, request: Request) -> Corrected:
    """Makes two identities one for good, and gives the older id, which it keeps. It is audited."""
    other = parsed(Merge, await read_body(request, MIB)).identity
    return await _correct(backend, lambda store: corrections.merge_identities(store, identity, other, caller.actor))


@router.post("/v1/identities/{identity}/split", openapi_extra=json_body(Split))
async def split_identity(backend: Backed, caller: Calling, identity: IdentityId, request: Request) -> Corrected:
    """Takes tracks out of an identity for good, and gives their new id. It is audited."""
    keys = [track_key(each.camera, each.track) for each in parsed(Split, await read_body(request, MIB)).tracks]
    return await _correct(backend, lambda store: corrections.split_identity(store, identity, keys, caller.actor))


async def _correct(backend: Backend, correction: Callable[[Store], int]) -> Corrected:
    def work() -> Corrected:
        try:
            identity = backend.use_store(correction)
        except corrections.CorrectionError as error:
            raise ConflictError(str(error)) from None
        with suppress(StoreError, UnavailableError):
            backend.site.refresh()
        return Corrected(identity=identity)

    return await backend.corrections.run(work)

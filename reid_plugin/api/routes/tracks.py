"""Who one track is."""

import time

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed, Backend
from reid_plugin.api.errors import RefusedError, documented
from reid_plugin.api.names import CameraName, TrackId, track_id, track_key
from reid_plugin.api.pages import Cursor
from reid_plugin.records import TrackKey, Tracklet, folded_name
from reid_plugin.site import Answer, Person, Status
from reid_plugin.stores.contract import Store, resolve

MAX_BOXES = 5000

router = APIRouter(responses=documented(404, 422))


class Told(BaseModel):
    time: float
    identity: int | None


class Box(BaseModel):
    frame: int
    time: float
    box: tuple[float, float, float, float]
    score: float


class Track(BaseModel):
    """One that has never had an identity is not stored, so it has no times, answers or boxes yet."""

    id: str
    camera: str
    identity: int | None = None
    status: Status = "pending"
    is_in_view: bool
    start: float | None = None
    end: float | None = None
    answers: list[Told] = Field([], description="Each identity that callers were told, and from when.")
    boxes: list[Box] = Field([], description=f"In time order, and at most {MAX_BOXES}.")
    next: int | None = Field(None, description="The cursor of further boxes.")


# It comes first because the other route's camera, which may hold slashes, would swallow the track.
@router.get(
    "/v1/tracks/{camera:path}/{track}/picture",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
async def read_picture(backend: Backed, camera: CameraName, track: TrackId) -> Response:
    """The track's clearest crop."""
    tracklet, _ = await _find(backend, track_key(camera, track))
    if not (tracklet and tracklet.picture_jpeg):
        raise RefusedError(404, "No picture of this track is stored. Ask for one of a track that has an identity.")
    return Response(tracklet.picture_jpeg, media_type="image/jpeg")


@router.get("/v1/tracks/{camera:path}/{track}")
async def read_track(backend: Backed, camera: CameraName, track: TrackId, cursor: Cursor = 0) -> Track:
    """Its identity as it stands now, the answers that came before, and its boxes."""
    tracklet, person = await _find(backend, track_key(camera, track))
    if tracklet:
        return await backend.query(lambda store: _track(store, tracklet, person, cursor))
    if person:
        return Track(id=track_id(person.key), camera=person.key.camera, is_in_view=True)
    raise RefusedError(
        404,
        "There is no such track. It may have ended while pending, expired or been erased. "
        "/v1/cameras and /v1/identities/{id}/tracks list those that exist.",
    )


async def _find(backend: Backend, key: TrackKey) -> tuple[Tracklet | None, Person | None]:
    """The site is asked first, or a track that is stored and leaves the view between the calls would be missed."""
    status = await backend.status()
    cameras = [camera for camera in status.cameras if folded_name(camera.camera) == folded_name(key.camera)]
    person = next((each for camera in cameras for each in camera.in_view if _is_same(each.key, key)), None)
    spellings = list(dict.fromkeys([key, *(key._replace(camera=camera.camera) for camera in cameras)]))

    def read(store: Store) -> Tracklet | None:
        found = list(store.read(spellings))
        if not found and not cameras:
            found = list(store.read([each for each in store.keys_of_run(key.run) if _is_same(each, key)]))
        return found[0] if found else None

    return await backend.query(read), person


def _is_same(one: TrackKey, other: TrackKey) -> bool:
    return (one.run, one.number) == (other.run, other.number) and folded_name(one.camera) == folded_name(other.camera)


def _track(store: Store, tracklet: Tracklet, person: Person | None, cursor: int) -> Track:
    identity = None if tracklet.identity is None else resolve(tracklet.identity, store.aliases([tracklet.identity]))
    answer = Answer(identity, since_s=tracklet.answers[-1][0] if tracklet.answers else tracklet.start_s)
    end = cursor + MAX_BOXES
    return Track(
        id=track_id(tracklet.key),
        camera=tracklet.key.camera,
        identity=identity,
        # A pushed camera's clock can lag ours by any amount, so its owner knows better while the track is in view.
        status=person.status if person and person.identity == identity else answer.status(time.time()),
        is_in_view=person is not None,
        start=tracklet.start_s,
        end=tracklet.end_s,
        answers=[Told(time=time_s, identity=told) for time_s, told in tracklet.answers],
        boxes=[
            Box(frame=frame, time=time_s, box=box_xyxy.tolist(), score=score)
            for frame, time_s, box_xyxy, score in tracklet.points[cursor:end].tolist()
        ],
        next=end if end < len(tracklet.points) else None,
    )

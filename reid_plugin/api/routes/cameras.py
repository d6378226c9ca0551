"""How each camera is doing, and who is in its view."""

import base64
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.api.errors import RefusedError, documented
from reid_plugin.api.names import CameraName, track_id
from reid_plugin.api.pages import DEFAULT_LIMIT, Cursor, Limit, Page
from reid_plugin.records import folded_name
from reid_plugin.site import CameraState, CameraStatus, Person, Status

router = APIRouter(responses=documented(422))


class InView(BaseModel):
    track: str
    box: tuple[float, float, float, float]
    identity: int | None
    status: Status
    confidence: float | None = Field(description="From 0 to 1, and null while pending.")


class Camera(BaseModel):
    """Counts run from when the camera's owner started. Rates and the lag are those of the last few seconds."""

    id: str
    state: CameraState
    problem: str | None
    width: int | None
    height: int | None
    frames: int
    detections: int = Field(description="Frames that the detector has looked at.")
    drops: int = Field(description="Frames that it should have looked at, but did not.")
    crops: int
    reconnects: int
    frames_per_second: float
    detections_per_second: float
    is_saving_work: bool = Field(description="Whether it uses a smaller picture or fewer crops to keep up.")
    is_overloaded: bool = Field(description="Whether it has lately had to drop many frames all the same.")
    lag_s: float | None = Field(description="From a frame to its stored answer.")
    in_view: list[InView]


class Cameras(Page[Camera]):
    problems: list[str] = Field([], description="What is wrong with the service itself, the store included.")


class CameraView(BaseModel):
    """All is null or empty while no frame has come in the last few seconds."""

    time: float | None
    width: int | None = Field(description="That of the frame, in whose pixels the boxes are.")
    height: int | None = Field(description="Null for a pushed camera.")
    picture: str | None = Field(description="The frame, reduced, as a JPEG in base64. Null for a pushed camera.")
    in_view: list[InView]


@router.get("/v1/cameras")
async def list_cameras(backend: Backed, cursor: Cursor = 0, limit: Limit = DEFAULT_LIMIT) -> Cameras:
    """In the order of their names. It works while the store is away."""
    store_problem = await backend.store_problem.get()
    status = await backend.status()
    cameras = sorted(status.cameras, key=lambda camera: folded_name(camera.camera))[cursor : cursor + limit + 1]
    page = Cameras.of([_camera(camera) for camera in cameras], limit, lambda _: cursor + limit)
    page.problems = [problem for problem in dict.fromkeys([store_problem, *status.problems]) if problem]
    return page


@router.get("/v1/cameras/{camera:path}/view", responses=documented(404))
async def view_camera(
    backend: Backed,
    camera: CameraName,
    size: Annotated[int, Query(ge=64, le=1920, description="The picture's longer side, at most.")] = 640,
) -> CameraView:
    """The latest frame that tracking has looked at, and the people in that frame. It works while the store is away."""
    view = await backend.views.get(camera, size)
    if view is None:
        raise RefusedError(404, "There is no such camera. /v1/cameras lists those that exist.")
    return CameraView(
        time=view.time_s,
        width=view.width_px,
        height=view.height_px,
        picture=base64.b64encode(view.picture_jpeg).decode() if view.picture_jpeg else None,
        in_view=[_in_view(person) for person in view.people],
    )


def _in_view(person: Person) -> InView:
    return InView.model_validate(vars(person) | {"track": track_id(person.key), "box": person.box_xyxy})


def _camera(status: CameraStatus) -> Camera:
    width, height = status.size_wh or (None, None)
    in_view = [_in_view(person) for person in status.in_view]
    return Camera.model_validate(
        vars(status) | {"id": status.camera, "width": width, "height": height, "in_view": in_view}
    )

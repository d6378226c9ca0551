"""Checks what callers give to `update`, and brings it into one form."""

import math
import os
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reid_plugin.boxes import MAX_NORMALISED
from reid_plugin.errors import UserError
from reid_plugin.plugin.told import TrackId
from reid_plugin.records import Detections, Floats, Image
from reid_plugin.site import DEFAULT_SCORE, MAX_PEOPLE

MIN_SIDE_PX = 2.0
"""A smaller box in the corner would look normalised to a service."""
KEYPOINTS = 17
MAX_TIME_S = 1e10


class InputError(UserError, ValueError):
    def __init__(self, name: str, expected: str, found: object, fix: str = "") -> None:
        super().__init__(f"{name}: expected {expected}, found {found}. {fix}".strip())


@dataclass(frozen=True)
class Frame:
    image_bgr: Image
    """It may be the caller's buffer, so nothing of it can be kept without a copy."""
    track_ids: list[TrackId]
    """One for each of the caller's boxes."""
    usable: list[int]
    """The boxes that have pixels in the image. The fields below hold only those."""
    detections: Detections
    keypoints: Floats | None


def check_process(pid: int) -> None:
    """A forked child has none of its parent's threads, and would share its connections."""
    if pid != os.getpid():
        raise UserError("This ReID belongs to another process. Make one in each process, with a store or a service.")


def checked_frame(image: object, boxes: object, track_ids: object, scores: object, keypoints: object) -> Frame:
    image_bgr, boxes_xyxy = checked_image(image), _boxes(boxes)
    count, (height, width) = len(boxes_xyxy), image_bgr.shape[:2]
    inside = boxes_xyxy.clip(0, np.array([width, height, width, height], np.float32))
    sure = _scores(scores, count)
    usable = np.flatnonzero((inside[:, 2:] - inside[:, :2] >= MIN_SIDE_PX).all(axis=1) & np.isfinite(sure))
    if len(usable) > MAX_PEOPLE:
        usable = usable[np.argsort(-sure[usable], kind="stable")[:MAX_PEOPLE]]
    points = None if keypoints is None or not count else _keypoints(keypoints, count)[usable]
    return Frame(image_bgr, _ids(track_ids, count), usable.tolist(), Detections(inside[usable], sure[usable]), points)


def checked_image(image: object) -> Image:
    """A view of shape (height, width, 3)."""
    if not (hasattr(image, "shape") or isinstance(image, list)):
        fix = "Check that the frame was read." if image is None else "Give its pixels in BGR order, as OpenCV does."
        raise InputError("image", "an array", type(image).__name__, fix)
    pixels = _array("image", image, np.uint8 if isinstance(image, list) else None)
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (1,), (3,), (4,)):
        raise InputError("image", "shape (height, width, 3) or (height, width)", pixels.shape, "Put the colours last.")
    if pixels.dtype != np.uint8:
        raise InputError("image", "uint8", pixels.dtype, "Give the frame as it was read, from 0 to 255.")
    pixels = np.atleast_3d(pixels)
    return pixels[..., :3] if pixels.shape[2] > 1 else np.broadcast_to(pixels, (*pixels.shape[:2], 3))


def checked_time_s(time: Any, name: str = "time") -> float:
    try:
        time_s = float(time.timestamp() if hasattr(time, "timestamp") else time)
    except TypeError, ValueError:
        raise InputError(name, "a number of seconds", type(time).__name__) from None
    if not abs(time_s) < MAX_TIME_S:
        raise InputError(name, "seconds", time_s, "Divide milliseconds by 1000." if math.isfinite(time_s) else "")
    return time_s


def _boxes(boxes: object) -> Floats:
    boxes_xyxy = _array("boxes", [] if boxes is None else boxes, np.float32)
    if not boxes_xyxy.size:
        return boxes_xyxy.reshape(0, 4)
    if boxes_xyxy.shape[1:] != (4,):
        raise InputError("boxes", "shape (n, 4)", boxes_xyxy.shape, "Give one row of x1, y1, x2, y2 for each person.")
    if _is_normalised(boxes_xyxy):
        found = f"normalised coordinates {_rounded(boxes_xyxy[0])}"
        raise InputError("boxes", "pixels", found, "Multiply by the image's width and height.")
    if (is_inverted := (boxes_xyxy[:, 2:] < boxes_xyxy[:, :2]).any(axis=1)).any():
        found = _rounded(boxes_xyxy[is_inverted.argmax()])
        raise InputError("boxes", "x1 <= x2 and y1 <= y2", found, "Give two corners, not a point and a size.")
    return boxes_xyxy


def _scores(scores: object, count: int) -> Floats:
    if scores is None:
        return np.full(count, DEFAULT_SCORE, np.float32)
    sure = _column("scores", _array("scores", scores, np.float32), count)
    if (is_wrong := (sure < 0) | (sure > 1)).any():
        raise InputError("scores", "numbers from 0 to 1", f"{sure[is_wrong][0]:g}")
    return sure


def _ids(track_ids: object, count: int) -> list[TrackId]:
    given = _array("track_ids", [] if track_ids is None else track_ids, object)
    return [_id(each) for each in _column("track_ids", given, count).tolist()] if given.size else [None] * count


def _id(given: Any) -> TrackId:
    """Trackers give whole numbers as floats, and say "none" by NaN or -1."""
    value = given.item() if hasattr(given, "item") else given
    if isinstance(value, int | float):
        return (int(value) if value % 1 == 0 else value) if value >= 0 else None
    if not isinstance(value, Hashable):
        raise InputError("track_ids", "numbers, text or None", type(value).__name__)
    return value


def _keypoints(keypoints: object, count: int) -> Floats:
    points = _array("keypoints", keypoints, np.float32)
    if points.shape not in ((count, KEYPOINTS, 2), (count, KEYPOINTS, 3)):
        raise InputError("keypoints", f"shape ({count}, {KEYPOINTS}, 3)", points.shape, "Give COCO's x, y, visibility.")
    if _is_normalised(points[..., :2]):
        raise InputError("keypoints", "pixels", "normalised coordinates", "Multiply by the image's width and height.")
    return np.insert(points, 2, 1, axis=2) if points.shape[-1] == 2 else points


def _array(name: str, given: Any, dtype: type | None) -> NDArray[Any]:
    try:
        return np.asarray(_without_torch(given), dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise InputError(name, "an array of numbers", f"{type(given).__name__} ({error})") from None


def _without_torch(given: Any) -> Any:
    """A tensor may be on a GPU, need gradients, or be of a kind of float that NumPy lacks."""
    if hasattr(given, "detach"):
        return (given.float() if given.is_floating_point() else given).numpy(force=True)
    if isinstance(given, list | tuple):
        return [_without_torch(each) for each in given]
    return given


def _column(name: str, values: NDArray[Any], count: int) -> NDArray[Any]:
    if values.shape not in ((count,), (count, 1)):
        raise InputError(name, f"shape ({count},), one for each box", values.shape)
    return values.reshape(count)


def _is_normalised(coordinates: Floats) -> bool:
    return bool(0 < np.fmax.reduce(np.abs(coordinates), axis=None) <= MAX_NORMALISED)


def _rounded(box_xyxy: Floats) -> str:
    return str([round(each, 3) for each in box_xyxy.tolist()])

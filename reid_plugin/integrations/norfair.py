"""For Norfair's tracked objects."""

from collections.abc import Callable, Sequence
from numbers import Real
from weakref import WeakKeyDictionary

import numpy as np
from norfair.tracker import Detection, TrackedObject
from numpy.typing import ArrayLike

from reid_plugin.integrations.people import Classes, are_people, ask
from reid_plugin.plugin.camera import Camera
from reid_plugin.plugin.inputs import InputError
from reid_plugin.plugin.told import Answer
from reid_plugin.site import DEFAULT_SCORE

_last: WeakKeyDictionary[TrackedObject, tuple[Detection, Answer | None]] = WeakKeyDictionary()
"""Norfair returns an object for a while after its last detection, and does not say when that was."""


def identify(
    camera: Camera,
    image_bgr: object,
    objects: Sequence[TrackedObject],
    *,
    time: float | None = None,
    classes: Classes = None,
    box: Callable[[Detection], ArrayLike] | None = None,
) -> list[Answer | None]:
    """Take the next frame, and give an answer for each object, or None if it is not a person.

    An object that was not detected in this frame keeps its answer: the pixels at its estimate may be somebody else's.

    Args:
        objects: What the tracker's `update` returned.
        box: Gives a detection's x1, y1, x2, y2. It is needed unless the detection's points are those two corners.
    """
    if others := [each for each in objects if not isinstance(each, TrackedObject)]:
        fix = "Give what the tracker's update returned."
        raise InputError("objects", "Norfair's TrackedObject", type(others[0]).__name__, fix)
    seen = [each for each in objects if each not in _last or _last[each][0] is not each.last_detection]
    # With `period`, the detector skips frames. As empty ones, they would use up the camera's few looks.
    if seen or not objects:
        detections = [each.last_detection for each in seen]
        people = are_people(classes, map(_kind, detections))
        boxes = np.zeros((len(seen), 4))
        for row in np.flatnonzero(people):
            boxes[row] = _box(detections[row], box)
        scores = np.array([DEFAULT_SCORE if each.scores is None else np.mean(each.scores) for each in detections])
        track_ids = np.array([each.id for each in seen])
        answers = ask(camera, image_bgr, people, time, boxes_xyxy=boxes, track_ids=track_ids, scores=scores)
        _last.update(zip(seen, zip(detections, answers, strict=True), strict=True))
    return [_last[each][1] for each in objects]


def _kind(detection: Detection) -> tuple[int | None, str | None]:
    if isinstance(detection.label, Real):
        return int(float(detection.label)), None
    return None, None if detection.label is None else str(detection.label)


def _box(detection: Detection, box: Callable[[Detection], ArrayLike] | None) -> ArrayLike:
    corners = np.asarray(detection.points if box is None else box(detection))
    if corners.shape not in ((4,), (2, 2)):
        fix = "Give box=, a function from a detection to its x1, y1, x2, y2."
        raise InputError("points" if box is None else "box", "two corners", f"shape {corners.shape}", fix)
    return corners.reshape(4)

"""For supervision's `Detections`, from any detector or tracker."""

from dataclasses import replace

import numpy as np
from supervision import Detections
from supervision.config import CLASS_NAME_DATA_FIELD

from reid_plugin.integrations.people import Classes, are_people, ask, label
from reid_plugin.plugin.camera import Camera
from reid_plugin.plugin.inputs import InputError
from reid_plugin.plugin.told import Answer

FIELDS = {"identity": "identity", "identity_status": "status", "identity_confidence": "confidence"}
"""The keys that `Detections.data` gains, and the fields of `Answer` that they hold."""


def identify(
    camera: Camera, image_bgr: object, detections: Detections, *, time: float | None = None, classes: Classes = None
) -> Detections:
    """Take the next frame. Gives a copy of its detections with `FIELDS`, which are None where there is no answer."""
    if not isinstance(detections, Detections):
        raise InputError("detections", "supervision's Detections", type(detections).__name__)
    unknown = [None] * len(detections)
    numbers = unknown if detections.class_id is None else detections.class_id.tolist()
    names = detections.data.get(CLASS_NAME_DATA_FIELD, unknown)
    answers = ask(
        camera,
        image_bgr,
        are_people(classes, zip(numbers, names, strict=True)),
        time,
        boxes_xyxy=detections.xyxy,
        track_ids=detections.tracker_id,
        scores=detections.confidence,
    )
    added = {key: np.array([each and getattr(each, name) for each in answers], object) for key, name in FIELDS.items()}
    return replace(detections, data=detections.data | added)


def labels(detections: Detections) -> list[str]:
    """For a `LabelAnnotator`, given what `identify` returned, or a selection of it."""
    if not len(detections):
        return []
    if "identity" not in detections.data:
        raise InputError("detections", "those that identify returned", "some without identities")
    rows = zip(*(detections.data[key] for key in FIELDS), strict=True)
    return [label(Answer(identity, status, sure) if status else None) for identity, status, sure in rows]

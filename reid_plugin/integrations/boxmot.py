"""For what BoxMOT's trackers return."""

from typing import Any

import numpy as np

from reid_plugin.integrations.people import Classes, are_people, ask
from reid_plugin.plugin.camera import Camera
from reid_plugin.plugin.inputs import InputError
from reid_plugin.plugin.told import Answer
from reid_plugin.records import Floats

UPRIGHT_COLUMNS, ORIENTED_COLUMNS = 8, 9
"""The box, then the id, the score, the class and the detection's index."""


def identify(
    camera: Camera, frame: Any, tracks: Any, *, time: float | None = None, classes: Classes = None
) -> list[Answer | None]:
    """Take the next frame, and give an answer for each track, or None if it is not a person.

    Args:
        frame: What the tracker was given: a BGR array, or a `Frame`, whose timestamp is the default `time`.
        tracks: What its `update` returned: an array or `Tracks`, with upright or oriented boxes.
    """
    if hasattr(frame, "timestamp_s"):
        time = frame.timestamp_s if time is None else time
        frame = frame.image.numpy()[::-1].transpose(1, 2, 0)  # It is RGB, with the colours first.
    rows = _rows(tracks)
    boxes = rows[:, :4] if rows.shape[1] == UPRIGHT_COLUMNS else _around(rows[:, :5])
    track_ids, scores, numbers = rows[:, -4:-1].T
    people = are_people(classes, [(int(number), None) for number in numbers])
    return ask(camera, frame, people, time, boxes_xyxy=boxes, track_ids=track_ids, scores=scores)


def _rows(tracks: Any) -> Floats:
    if hasattr(tracks, "to_aabb_rows"):
        tracks = tracks.to_obb_rows() if tracks.is_obb else tracks.to_aabb_rows()
    rows: Floats = np.asarray(tracks)
    if not rows.size:
        return np.empty((0, UPRIGHT_COLUMNS), np.float32)
    if rows.shape[1:] not in ((UPRIGHT_COLUMNS,), (ORIENTED_COLUMNS,)):
        found = rows.shape or type(tracks).__name__
        raise InputError("tracks", "shape (n, 8) or (n, 9)", found, "Give what the tracker's update returned.")
    return rows


def _around(oriented: Floats) -> Floats:
    """The upright boxes around some of centre, size and angle in radians."""
    centres, sizes, angles = oriented[:, :2], oriented[:, 2:4], oriented[:, 4:]
    halves = (sizes * np.abs(np.cos(angles)) + sizes[:, ::-1] * np.abs(np.sin(angles))) / 2
    return np.hstack([centres - halves, centres + halves])

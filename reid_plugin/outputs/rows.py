"""From a camera's tracklets to one box per person per frame."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from reid_plugin.boxes import at_side
from reid_plugin.records import POINT, Floats, Points, Tracklet

ROW = np.dtype([*POINT.descr, ("track", "<i8"), ("identity", "<i8"), ("live_identity", "<i8")])
"""Identities count from 1, so a `live_identity` of 0 is one that was pending."""
Rows = NDArray[np.void]

MAX_BRIDGE_S = 3.0
MAX_EDGE_BRIDGE_S = 0.5
"""Somebody who vanishes or reappears at the frame's side was not hidden, but had left."""
MAX_BRIDGE_HEIGHTS = 1.5
"""Somebody who reappears further away than this many body heights did not walk there in a straight line."""
SMOOTHING_S = 0.12
FLUSH_EVERY = 64


def rows_in_order(tracklets: Iterable[Tracklet], frame_times_s: Floats, width_px: int) -> Iterator[Rows]:
    """Batches of rows, sorted by frame and identity throughout. Only some seconds' worth is held at a time.

    Args:
        tracklets: One recording's tracklets with their final identities, in the order in which they started.
        frame_times_s: The event time of each of its frames.
        width_px: Their width.
    """
    latest: dict[int, Tracklet] = {}
    held = [np.empty(0, ROW)]
    for tracklet in tracklets:
        assert tracklet.identity is not None
        held.append(_rows(tracklet, _smoothed(tracklet.points), frame_times_s))
        if (earlier := latest.get(tracklet.identity)) and is_bridged(earlier.points[-1], tracklet.points[0], width_px):
            held.append(_rows(earlier, np.array([earlier.points[-1], tracklet.points[0]]), frame_times_s)[1:-1])
        latest[tracklet.identity] = tracklet
        if len(held) >= FLUSH_EVERY:
            settled_s = tracklet.start_s - MAX_BRIDGE_S
            latest = {identity: last for identity, last in latest.items() if last.end_s >= settled_s}
            rows = _sorted(held)
            yield rows[rows["time_s"] < settled_s]
            held = [rows[rows["time_s"] >= settled_s]]
    yield _sorted(held)


def _rows(tracklet: Tracklet, points: Points, frame_times_s: Floats) -> Rows:
    """Interpolate points over the frames from the first to the last, under a tracklet's number and answers."""
    frames = np.arange(points["frame"][0], points["frame"][-1] + 1)
    rows = np.empty(len(frames), ROW)
    rows["frame"], rows["time_s"] = frames, frame_times_s[frames]
    rows["track"], rows["identity"] = tracklet.key.number, tracklet.identity
    rows["score"] = np.interp(rows["time_s"], points["time_s"], points["score"])
    for corner in range(4):
        rows["box_xyxy"][:, corner] = np.interp(rows["time_s"], points["time_s"], points["box_xyxy"][:, corner])
    told = np.searchsorted([time_s for time_s, _ in tracklet.answers], rows["time_s"], side="right")
    rows["live_identity"] = np.array([0, *(identity or 0 for _, identity in tracklet.answers)])[told]
    return rows


def _smoothed(points: Points) -> Points:
    """Take the detector's jitter out of the boxes by local linear regression, which leaves steady motion as it is."""
    times_s, boxes, rows = points["time_s"], points["box_xyxy"], np.arange(len(points))
    reach = (np.searchsorted(times_s, times_s + 4 * SMOOTHING_S) - rows).max()
    around = rows[:, None] + np.arange(-reach, reach + 1)
    neighbours = around.clip(0, len(points) - 1)
    offsets = (times_s[neighbours] - times_s[:, None]) / SMOOTHING_S
    kernel = np.exp(-0.5 * offsets**2) * (neighbours == around)
    first, second = ((kernel * offsets**power).sum(axis=1, keepdims=True) for power in (1, 2))
    weights = kernel * (second + 1e-6 - offsets * first)
    fitted = np.einsum("nk,nkc->nc", weights / weights.sum(axis=1, keepdims=True), boxes[neighbours])
    smooth = points.copy()
    smooth["box_xyxy"] = fitted.clip(boxes.min(axis=0), boxes.max(axis=0))
    return smooth


def is_bridged(last: np.void, first: np.void, width_px: int) -> bool:
    """Whether somebody was in the view, but hidden, between two points."""
    boxes = np.array([last["box_xyxy"], first["box_xyxy"]])
    max_gap_s = MAX_EDGE_BRIDGE_S if at_side(boxes, width_px).any() else MAX_BRIDGE_S
    is_near = np.abs(boxes[1] - boxes[0]).max() <= MAX_BRIDGE_HEIGHTS * (boxes[:, 3] - boxes[:, 1]).max()
    return bool(is_near and 0 < first["time_s"] - last["time_s"] <= max_gap_s)


def _sorted(batches: list[Rows]) -> Rows:
    rows = np.concatenate(batches)
    return rows[np.lexsort((rows["identity"], rows["frame"]))]

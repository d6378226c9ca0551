"""Links boxes from frame to frame while there is no doubt, and cuts where there is.

A cut costs little, as the engine joins the pieces by appearance. A tracklet that holds two people is beyond repair.
"""

import math
from collections.abc import Container, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from reid_plugin.boxes import iou
from reid_plugin.records import Bools, Detections, Floats

MIN_IOU = 0.35
MIN_LEAD = 0.4
"""By how much a link's IoU must beat that of every rival for its box or its tracklet."""
MIN_START_SCORE = 0.5
"""A doubtful box may continue a tracklet, but does not start one."""
MAX_UNSEEN_S = 0.4
MAX_STEP_S = 1.5
"""After a longer pause in the footage, whoever stands in the same place may be somebody else."""
MAX_DURATION_S = 20.0
"""Bounds a tracklet's size, and the harm of a swap that went unnoticed."""
MAX_STARTS_PER_S, MAX_STARTS_AT_ONCE = 30, 100
"""The engine weighs each new tracklet against all recent ones, so a flood in one camera would hold up all."""
SLOW_STEP_S = 0.25
MAX_HEIGHTS_PER_S = 1.5
"""In a longer step, a walker's boxes need not overlap. They stay within this reach."""
VELOCITY_MEMORY_S = 0.25
SIDE_MARGIN = 0.05
"""In body heights. A walker's box is narrow and changes with each stride, so it is widened before it is compared."""

Hints = Sequence[Hashable | None]
"""The id that a caller's own tracker gave each box, if any."""


@dataclass
class _Trail:
    """Where an open tracklet was last seen, and where it is heading."""

    number: int
    start_s: float
    time_s: float
    box_xyxy: Floats
    hint: Hashable | None
    velocity_xy: Floats | None = None

    def predict(self, time_s: float) -> Floats:
        if self.velocity_xy is None:
            return self.box_xyxy
        return self.box_xyxy + self.velocity_xy[[0, 1, 0, 1]] * (time_s - self.time_s)

    def extend(self, time_s: float, box_xyxy: Floats) -> None:
        elapsed_s = time_s - self.time_s
        moved = box_xyxy - self.box_xyxy
        velocity = (moved[:2] + moved[2:]) / (2 * elapsed_s)
        if self.velocity_xy is not None:
            velocity += (self.velocity_xy - velocity) * np.exp(-elapsed_s / VELOCITY_MEMORY_S)
        self.time_s, self.box_xyxy, self.velocity_xy = time_s, box_xyxy, velocity


class Linker:
    """Numbers one camera's tracklets from 1. A hint that changes cuts a tracklet.

    One that stays counts only across a slow step, and where nobody else is within reach.
    """

    def __init__(self, trusts_hints: bool = False) -> None:
        """Hints are trusted only if they are another linker's numbers."""
        self._trusts_hints = trusts_hints
        self._trails: list[_Trail] = []
        self._count = 0
        self._starts_due_s = -math.inf

    def link(
        self, time_s: float, detections: Detections, may_start: Bools | bool = True, hints: Hints = ()
    ) -> tuple[dict[int, int], list[int]]:
        """Take the next frame. Gives the row of `detections` for each tracklet in it, and the tracklets that ended."""
        boxes, hints = detections.boxes_xyxy, hints or [None] * len(detections.scores)
        overlap, clear = self._compare(time_s, boxes, hints)
        rows: dict[int, int] = {}
        kept, ended = [], []
        for trail, overlaps, linked in zip(self._trails, overlap, clear, strict=True):
            if time_s - trail.start_s > MAX_DURATION_S or time_s - trail.time_s > MAX_STEP_S:
                ended.append(trail.number)
            elif linked.any():
                rows[trail.number] = row = int(linked.argmax())
                trail.extend(time_s, boxes[row])
                trail.hint = trail.hint if hints[row] is None else hints[row]
                kept.append(trail)
            elif overlaps.max(initial=0) >= MIN_IOU or time_s - trail.time_s > MAX_UNSEEN_S:
                ended.append(trail.number)
            else:
                kept.append(trail)
        starting = np.flatnonzero((detections.scores >= MIN_START_SCORE) & may_start).tolist()
        for row in self._allowed(time_s, {*starting} - {*rows.values()}, detections.scores):
            self._count += 1
            rows[self._count] = row
            kept.append(_Trail(self._count, time_s, time_s, boxes[row], hints[row]))
        self._trails = kept
        return rows, ended

    def end_tracklets(self, numbers: Container[int]) -> list[int]:
        """End the open tracklets that are among `numbers`, and return their numbers."""
        ended = [trail.number for trail in self._trails if trail.number in numbers]
        self._trails = [trail for trail in self._trails if trail.number not in numbers]
        return ended

    def follow(self, time_s: float, detections: Detections, hints: Hints = ()) -> dict[int, int]:
        """The row for each open tracklet that is clearly in a frame between two links. It changes nothing."""
        _, clear = self._compare(time_s, detections.boxes_xyxy, hints)
        found = [(self._trails[index], row) for index, row in np.argwhere(clear).tolist()]
        return {trail.number: row for trail, row in found if abs(time_s - trail.time_s) <= MAX_STEP_S}

    def _allowed(self, time_s: float, rows: set[int], scores: Floats) -> list[int]:
        """Those of some rows that may start a tracklet now, in order. If not all may, the surest do."""
        due_s = max(self._starts_due_s, time_s - MAX_STARTS_AT_ONCE / MAX_STARTS_PER_S)
        surest = sorted(rows, key=lambda row: -scores[row])[: max(round((time_s - due_s) * MAX_STARTS_PER_S), 0)]
        self._starts_due_s = due_s + len(surest) / MAX_STARTS_PER_S
        return sorted(surest)

    def _compare(self, time_s: float, boxes_xyxy: Floats, hints: Hints) -> tuple[Floats, Bools]:
        """Each trail's overlap with each box, and whether that is a link beyond doubt."""
        predicted = np.array([trail.predict(time_s) for trail in self._trails]).reshape(-1, 4)
        overlap = iou(_widen(predicted), _widen(boxes_xyxy))
        if self._trusts_hints:
            return overlap, self._same(hints)
        clear = (overlap >= MIN_IOU) & (overlap - _best_rival(overlap) >= MIN_LEAD)
        for index, row in np.argwhere(clear).tolist() if hints else ():
            clear[index, row] = None in (both := {hints[row], self._trails[index].hint}) or len(both) == 1
        if hints and any(time_s - trail.time_s > SLOW_STEP_S for trail in self._trails):
            is_alone = self._alone_in_reach(time_s, boxes_xyxy) & (_best_rival(overlap) < MIN_IOU)
            clear |= is_alone & self._same(hints)
        return overlap, clear

    def _same(self, hints: Hints) -> Bools:
        same = [hint is not None and hint == trail.hint for trail in self._trails for hint in hints]
        return np.array(same, bool).reshape(len(self._trails), len(hints))

    def _alone_in_reach(self, time_s: float, boxes_xyxy: Floats) -> Bools:
        last = np.array([trail.box_xyxy for trail in self._trails])
        steps_s = time_s - np.array([[trail.time_s] for trail in self._trails])
        reach = MAX_HEIGHTS_PER_S * steps_s * (last[:, 3:] - last[:, 1:2])
        near = np.abs(boxes_xyxy - last[:, None]).max(axis=2) <= reach
        alone: Bools = near & (near.sum(axis=0) == 1) & (near.sum(axis=1, keepdims=True) == 1)
        alone &= steps_s > SLOW_STEP_S
        return alone


def _widen(boxes_xyxy: Floats) -> Floats:
    margins = SIDE_MARGIN * (boxes_xyxy[:, 3] - boxes_xyxy[:, 1])
    widened: Floats = boxes_xyxy + np.outer(margins, [-1, 0, 1, 0])
    return widened


def _best_rival(overlap: Floats) -> Floats:
    """For each cell, the largest other value in its row or its column."""
    padded = np.zeros(np.add(overlap.shape, 2))
    padded[:-2, :-2] = overlap
    rivals = []
    for axis in (0, 1):
        ordered = np.sort(padded, axis=axis)
        first, second = ordered.take([-1], axis), ordered.take([-2], axis)
        rivals.append(np.where(padded == first, second, first))
    best: Floats = np.maximum(*rivals)[:-2, :-2]
    return best

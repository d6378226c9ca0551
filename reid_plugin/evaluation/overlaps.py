"""Finds the true and the tracked boxes that overlap, and pairs them off frame by frame."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from reid_plugin.errors import UserError
from reid_plugin.evaluation.boxes import MAX_NUMBER, Boxes

MIN_IOU = 0.5
MAX_BOXES_PER_FRAME = 2_000


@dataclass(frozen=True)
class Overlaps:
    """Pairs of a true box and a tracked box of the same camera and frame, ordered by camera and frame."""

    views: NDArray[np.int64]  # (P,), one number for each camera and frame
    truth_rows: NDArray[np.int64]  # (P,)
    track_rows: NDArray[np.int64]  # (P,)
    iou: NDArray[np.float64]  # (P,), above 0
    places: NDArray[np.int16]  # (P, 2), of the two boxes among their frame's
    shapes: NDArray[np.int16]  # (P, 2), how many true and tracked boxes the frame has

    def __getitem__(self, pairs: NDArray[np.int64] | NDArray[np.bool_]) -> Self:
        return replace(self, **{name: column[pairs] for name, column in vars(self).items()})

    def close(self) -> Self:
        """The pairs that overlap enough to be the same person."""
        return self[self.iou >= MIN_IOU]

    def matched(self, weights: NDArray[np.float64]) -> Self:
        """The pairs of greatest total weight in which no box is used twice. Weights are positive."""
        keep = np.ones(len(self.iou), bool)
        rivalled = (np.bincount(self.truth_rows)[self.truth_rows] > 1) | (
            np.bincount(self.track_rows)[self.track_rows] > 1
        )
        contested = np.unique(self.views[rivalled])
        starts, ends = np.searchsorted(self.views, contested), np.searchsorted(self.views, contested, "right")
        for pairs in map(slice, starts.tolist(), ends.tolist(), strict=True):
            # The frame's whole matrix, in file order, so that ties fall as they do in other scorers.
            matrix, cells = np.zeros(self.shapes[pairs.start]), tuple(self.places[pairs].T)
            matrix[cells] = weights[pairs]
            matrix[linear_sum_assignment(matrix, maximize=True)] = -1
            keep[pairs] = matrix[cells] < 0
        return self[keep]


def find_overlaps(truth: Boxes, tracks: Boxes) -> Overlaps:
    """Every overlapping pair. Both sides must number their cameras alike."""
    truth_order, truth_views = _by_view(truth)
    track_order, track_views = _by_view(tracks)
    truth_starts, truth_counts = _spans(truth_views, truth_views)
    track_starts, track_counts = _spans(track_views, truth_views)
    true_xyxy, tracked_xyxy = truth.boxes_xyxy[truth_order].T.copy(), tracks.boxes_xyxy[track_order].T.copy()

    # Pass k compares every true box with the k-th tracked box of its frame: few passes, and little memory in a crowd.
    found = []
    for place in range(track_counts.max(initial=1)):
        i = np.flatnonzero(track_counts > place)
        j = track_starts[i] + place
        for low, high in (0, 2), (1, 3):
            touch = (true_xyxy[low, i] < tracked_xyxy[high, j]) & (tracked_xyxy[low, j] < true_xyxy[high, i])
            i, j = i[touch], j[touch]
        found.append((i, j, _iou(true_xyxy[:, i], tracked_xyxy[:, j])))
    i, j, iou = map(np.concatenate, zip(*found, strict=True))

    order = np.flatnonzero(iou > 0)
    order = order[np.argsort(i[order], kind="stable")]
    i, j = i[order], j[order]
    places = np.stack([i - truth_starts[i], j - track_starts[i]], axis=1, dtype=np.int16)
    shapes = np.stack([truth_counts[i], track_counts[i]], axis=1, dtype=np.int16)
    return Overlaps(truth_views[i], truth_order[i], track_order[j], iou[order], places, shapes)


def _by_view(boxes: Boxes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The order of rows by camera and frame, and their views in that order."""
    views = boxes.cameras * MAX_NUMBER + boxes.frames
    order = np.argsort(views, kind="stable")
    views = views[order]
    if (views[MAX_BOXES_PER_FRAME:] == views[:-MAX_BOXES_PER_FRAME]).any():
        raise UserError(f"{boxes.path} has over {MAX_BOXES_PER_FRAME} boxes in one frame. Check its frame column.")
    return order, views


def _spans(ordered: NDArray[np.int64], values: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each value starts in `ordered`, and how often it is there."""
    starts = np.searchsorted(ordered, values)
    return starts, np.searchsorted(ordered, values, "right") - starts


def _iou(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of corresponding boxes, each side (4, N) xyxy."""
    shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0).prod(axis=0)
    union = (a[2:] - a[:2]).prod(axis=0) + (b[2:] - b[:2]).prod(axis=0) - shared
    return np.asarray(shared / np.maximum(union, 1e-9))

"""Geometry of (n, 4) arrays of x1, y1, x2, y2."""

import numpy as np

from reid_plugin.records import Bools, Floats

SIDE_MARGIN = 0.005
MAX_NORMALISED = 1.5
"""A normalised box that is partly outside the frame goes past 1."""


def area(boxes_xyxy: Floats) -> Floats:
    return (boxes_xyxy[:, 2] - boxes_xyxy[:, 0]) * (boxes_xyxy[:, 3] - boxes_xyxy[:, 1])


def at_side(boxes_xyxy: Floats, width_px: int) -> Bools:
    """Which boxes touch the frame's left or right side."""
    return np.minimum(boxes_xyxy[:, 0], width_px - boxes_xyxy[:, 2]) <= SIDE_MARGIN * width_px


def intersection(a_xyxy: Floats, b_xyxy: Floats) -> Floats:
    """The (len(a), len(b)) areas that boxes share."""
    sides = np.minimum(a_xyxy[:, None, 2:], b_xyxy[:, 2:]) - np.maximum(a_xyxy[:, None, :2], b_xyxy[:, :2])
    shared: Floats = np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)
    return shared


def iou(a_xyxy: Floats, b_xyxy: Floats) -> Floats:
    """The (len(a), len(b)) intersections over unions."""
    shared = intersection(a_xyxy, b_xyxy)
    return shared / np.maximum(area(a_xyxy)[:, None] + area(b_xyxy) - shared, 1e-9)


def mirrored(fractions_xyxy: Floats) -> Floats:
    """Where boxes that are given in fractions of a picture lie in its mirror image."""
    return fractions_xyxy[..., [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)

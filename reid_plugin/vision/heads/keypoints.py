"""A head's box from the face and shoulder keypoints, by a linear map that commutes with shifts, zooms and mirroring."""

import numpy as np

from reid_plugin.records import Floats

FACE = slice(0, 5)
NOSE, EYES, EARS, SHOULDERS = slice(0, 1), slice(1, 3), slice(3, 5), slice(5, 7)
LEFT, RIGHT = [1, 3, 5], [2, 4, 6]
MIN_VISIBILITY = 0.3
"""For the clearest face keypoint. From behind, that is an ear at 0.5 or more."""

# `python -m benchmarks.heads` fits and prints both.
CENTRE_WEIGHTS = np.array([-1.036, 1.338, 0.119])
EXTENT_WEIGHTS = np.array(
    [
        [1.41, -0.293, 0.491, 0.284, 0.21, -0.032, 0.014],
        [-1.743, -0.043, -0.8, -0.089, -0.016, -0.008, -0.008],
        [0.854, 0.028, 0.575, 0.129, 0.715, -0.211, 0.01],
    ]
)
"""Rows: half the width, the top, the bottom."""


def heads_from_keypoints(keypoints: Floats) -> Floats:
    """(n, 4) head boxes for (n, 17, 3) COCO keypoints: x, y and visibility. NaN where no head is visible.

    Boxes are in the keypoints' pixels, and may reach beyond the picture. The map needs the model's guess for hidden
    keypoints too, so a person with one of the first seven at (0, 0) or NaN has no box.
    """
    boxes = map_keypoints(keypoints, CENTRE_WEIGHTS, EXTENT_WEIGHTS)
    visible = (keypoints[:, FACE, 2] >= MIN_VISIBILITY).any(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    placed = (np.abs(keypoints[:, : SHOULDERS.stop, :2]).max(axis=2) > 0).all(axis=1)
    return np.where((visible & placed)[:, None], boxes, np.nan).astype(np.float32)


def map_keypoints(keypoints: Floats, centre_weights: Floats, extent_weights: Floats) -> Floats:
    """The linear map itself, for any weights."""
    points = keypoints[..., :2]
    between_ears = points[:, EARS].mean(axis=1)
    offsets = np.stack([points[:, part].mean(axis=1) - between_ears for part in (NOSE, EYES, SHOULDERS)], axis=1)
    spans = np.linalg.norm(points[:, LEFT] - points[:, RIGHT], axis=2)
    lengths = np.c_[offsets[..., 1], np.abs(offsets[:, 0, 0]), spans]
    x, y = between_ears[:, 0] + offsets[..., 0] @ centre_weights, between_ears[:, 1]
    half_width, top, bottom = extent_weights @ lengths.T
    return np.stack([x - half_width, y + top, x + half_width, y + bottom], axis=1)

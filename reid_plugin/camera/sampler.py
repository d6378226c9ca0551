"""Chooses the few crops that are worth describing."""

import math
from dataclasses import dataclass

from reid_plugin.boxes import area, at_side, intersection
from reid_plugin.records import Detections, Floats, Image

CLEAR_SCORE = 0.85
"""What the detector gives a clear view of a whole person. Such a crop weighs 1."""
SIDE_WEIGHT = 0.5
MIN_WEIGHT = 0.02
MIN_INTERVAL_S = 0.12
INTERVAL_PER_WEIGHT_S = 0.3
MAX_INTERVAL_S = 4.0


def crop_weights(detections: Detections, width_px: int) -> Floats:
    """How much each box's crop says of its person: less if doubtful, behind somebody, or cut by the frame's side."""
    boxes = detections.boxes_xyxy
    is_nearer = boxes[:, 3] > boxes[:, 3, None]
    covered = (intersection(boxes, boxes) * is_nearer).sum(axis=1) / area(boxes)
    weights: Floats = detections.scores / CLEAR_SCORE * (1 - covered.clip(0, 1)) ** 2
    weights[at_side(boxes, width_px)] *= SIDE_WEIGHT
    return weights.clip(MIN_WEIGHT)


def cut(image_bgr: Image, box_xyxy: Floats) -> Image:
    """A view of a box's pixels."""
    x1, y1, x2, y2 = box_xyxy.tolist()
    return image_bgr[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)]


@dataclass
class Sampler:
    """Samples one tracklet: often at first, less as it gets known, and less still while the view is poor."""

    time_s: float = -math.inf
    total_weight: float = 0.0
    best_weight: float = 0.0

    def takes(self, time_s: float, weight: float, thrift: float = 1.0) -> bool:
        """`thrift` stretches the time between crops. The first is always taken."""
        interval_s = thrift * min(MIN_INTERVAL_S + INTERVAL_PER_WEIGHT_S * self.total_weight, MAX_INTERVAL_S)
        if (time_s - self.time_s) * weight / max(self.best_weight, 0.5) < interval_s:
            return False
        self.time_s = time_s
        self.total_weight += weight
        self.best_weight = max(self.best_weight, weight)
        return True

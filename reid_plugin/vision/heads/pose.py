"""Heads from a YOLO pose model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reid_plugin.boxes import iou
from reid_plugin.config import Device, Precision
from reid_plugin.records import Floats, Image
from reid_plugin.vision.heads.framing import Framing
from reid_plugin.vision.heads.keypoints import CENTRE_WEIGHTS, EXTENT_WEIGHTS, MIN_VISIBILITY, heads_from_keypoints
from reid_plugin.vision.runtime import Recipe, load_network
from reid_plugin.vision.weights import weights_digest

FRAMING = Framing(size_wh=(96, 160), room_wh=(88, 144))
MIN_SCORE = 0.1
"""Low, because a detector has already said that the crop holds a person."""
SAME_PERSON_IOU = 0.8
CONSTANTS = (FRAMING, MIN_SCORE, SAME_PERSON_IOU, MIN_VISIBILITY, CENTRE_WEIGHTS.tolist(), EXTENT_WEIGHTS.tolist())


class PoseHeads:
    def __init__(self, weights: Path, device: Device, precision: Precision) -> None:
        digest = weights_digest(weights)
        recipe = Recipe("pose", weights, digest, FRAMING.size_wh, False, FRAMING.samples, _agreement, 0.9)
        self._network, self.runtime = load_network(recipe, device, precision)

    def __call__(self, crops_bgr: Sequence[Image]) -> Floats:
        """(n, 4) boxes in each crop's pixels, or NaN."""
        return heads_from_keypoints(self.keypoints(crops_bgr))

    def keypoints(self, crops_bgr: Sequence[Image]) -> Floats:
        """(n, 17, 3) keypoints in each crop's pixels, of the person who fills it. None is visible if nobody does."""
        found = []
        for crop, candidates in zip(crops_bgr, self._network(np.stack([*map(FRAMING, crops_bgr)])), strict=True):
            place = FRAMING.place(crop)
            keypoints = _subject(candidates, place)
            keypoints[:, :2] = (keypoints[:, :2] - place[:2]) * crop.shape[1::-1] / (place[2:] - place[:2])
            found.append(keypoints)
        return np.stack(found)


def _subject(candidates: Floats, place_xyxy: Floats) -> Floats:
    """The mean keypoints of the candidates for the person whose box is most like the crop's."""
    boxes, scores = candidates[:, :4], candidates[:, 4]
    best = (scores * iou(place_xyxy[None], boxes)[0]).argmax()
    votes = scores * (iou(boxes[best, None], boxes)[0] > SAME_PERSON_IOU)
    if votes[best] < MIN_SCORE:
        return np.zeros((17, 3), np.float32)
    keypoints: Floats = (votes @ candidates[:, 5:] / votes.sum()).reshape(17, 3)
    return keypoints


def _agreement(exact: Floats, approximate: Floats) -> float:
    """The mean IoU of the exact output's heads with the approximate one's."""
    whole = np.array([0, 0, *FRAMING.size_wh], np.float32)
    truth, guess = (
        heads_from_keypoints(np.stack([_subject(candidates, whole) for candidates in output]))
        for output in (exact, approximate)
    )
    overlaps = np.nan_to_num(iou(truth, guess).diagonal())[np.isfinite(truth[:, 0])]
    return float(overlaps.mean()) if len(overlaps) else float(np.array_equal(exact, approximate))

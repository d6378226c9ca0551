"""Finds people in a picture."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from reid_plugin.boxes import iou
from reid_plugin.config import DetectorConfig, Device
from reid_plugin.records import SMALLEST_PERSON_PX, Detections, Floats, Image
from reid_plugin.vision.heads.keypoints import heads_from_keypoints
from reid_plugin.vision.heads.locator import heads_in_crops
from reid_plugin.vision.runtime import Recipe, load_network
from reid_plugin.vision.samples import sample_scenes
from reid_plugin.vision.weights import find_repository, find_weights, weights_digest

STRIDE = 32
MAX_IOU = 0.6
MIN_SIDE_PX = 4
SAMPLE_SIZE_WH = (320, 256)
SQUASH = 0.82
"""Of YOLO's picture's height. People are narrow, so columns tell more than rows."""
SURE_HEIGHT_PX, MAX_RAISE = 64, 2.0
"""YOLO doubts people who are lower than that in its picture, though it still finds them. So their odds are raised,
unless they are tiny in the source too, as are most things that it mistakes for people."""
DETR_ENLARGEMENT = 1.5
"""DETR sees only a grid of 32 pixels. At YOLO's size, its boxes are loose and many people get two."""


class Detector:
    """A YOLO or DETR person detector on the fastest runtime at hand."""

    def __init__(self, config: DetectorConfig, device: Device = "auto", with_keypoints: bool = False) -> None:
        """`with_keypoints`, it must be a pose model, and finds heads too."""
        weights = find_weights(config.weights) if config.backend == "yolo" else find_repository(config.weights)
        self.digest = weights_digest(weights)
        self._config = config
        backend = "yolo-pose" if with_keypoints else config.backend
        recipe = Recipe(backend, weights, self.digest, SAMPLE_SIZE_WH, True, sample_scenes, _agreement, 0.9)
        self._network, self.runtime = load_network(recipe, device, config.precision)

    def __call__(self, image_bgr: Image, size_px: int) -> Detections:
        """The people in a (height, width, 3) picture, seen with its longer side scaled to `size_px`."""
        return detect_with(lambda reduced: self.find([reduced])[0], self._config, image_bgr, size_px)

    def find(self, fitted_bgr: Sequence[Image]) -> list[Floats]:
        """Boxes, scores and any keypoints for each picture that `detect_with` fitted. One size runs as one batch."""
        candidates: dict[int, Floats] = {}
        for shape in {image.shape for image in fitted_bgr}:
            rows = [row for row, image in enumerate(fitted_bgr) if image.shape == shape]
            candidates.update(zip(rows, self._network(np.stack([fitted_bgr[row] for row in rows])), strict=True))
        least = float(_with_odds(np.array(self._config.min_score), 1 / MAX_RAISE))
        return [_suppress(candidates[row], least) for row in range(len(fitted_bgr))]


def detect_with(find: Callable[[Image], Floats], config: DetectorConfig, image_bgr: Image, size_px: int) -> Detections:
    """The people in a picture, by a `Detector.find` that may be in another process, and gets a reduced copy only."""
    size_wh, is_yolo = np.array(image_bgr.shape[1::-1], np.float32), config.backend == "yolo"
    wanted_wh = size_wh * size_px / size_wh.max() * np.array((1, SQUASH) if is_yolo else DETR_ENLARGEMENT)
    width, height = (STRIDE * max(2, round(side / STRIDE)) for side in wanted_wh)
    found, back = find(_fit(image_bgr, width, height)), size_wh / np.array([width, height], np.float32)
    heights_px = (found[:, 3] - found[:, 1]).clip(1)
    is_shrunk = is_yolo & (heights_px * back[1] >= SMALLEST_PERSON_PX)
    scores = _with_odds(found[:, 4], np.where(is_shrunk, SURE_HEIGHT_PX / heights_px, 1).clip(1, MAX_RAISE))
    boxes = (found[:, :4].reshape(-1, 2) * back).clip(0, size_wh).reshape(-1, 4)
    kept = (scores >= config.min_score) & (boxes[:, 2:] - boxes[:, :2] >= MIN_SIDE_PX).all(axis=1)
    if found.shape[1] == 5:
        return Detections(boxes[kept], scores[kept])
    heads_xyxy = heads_from_keypoints(found[kept, 5:].reshape(-1, 17, 3) * [*back, 1])
    return Detections(boxes[kept], scores[kept], heads_in_crops(heads_xyxy, boxes[kept]))


def _with_odds(scores: Floats, factors: Floats | float) -> Floats:
    """Scores whose odds are multiplied."""
    raised: Floats = scores * factors / (1 + scores * (factors - 1))
    return raised


def _fit(image: Image, width: int, height: int) -> Image:
    """Stretch a picture. Halving first averages every pixel, as area interpolation does at several times the cost."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = np.asarray(cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)), np.uint8)
    return np.asarray(cv2.resize(image, (width, height)), np.uint8)


def _suppress(candidates: Floats, min_score: float) -> Floats:
    """Non-maximum suppression of candidates. Each kept box, with any keypoints, is the mean of its near matches."""
    rest = candidates[candidates[:, 4] >= min_score]
    rest = rest[np.argsort(-rest[:, 4], kind="stable")]
    kept = []
    while len(rest):
        overlap = iou(rest[:1, :4], rest[:, :4])[0]
        overlap[0] = 1
        votes = rest[:, 4] * (overlap > 0.8)
        kept.append([*(votes @ rest[:, :4] / votes.sum()), rest[0, 4], *(votes @ rest[:, 5:] / votes.sum())])
        rest = rest[overlap <= MAX_IOU]
    return np.array(kept, np.float32).reshape(-1, candidates.shape[1])


def _agreement(exact: Floats, approximate: Floats) -> float:
    """The mean IoU of each clear person in the exact output with the best box in the approximate one."""
    overlaps = [
        iou(_suppress(truth, 0.6)[:, :4], _suppress(guess, 0.4)[:, :4]).max(axis=1, initial=0)
        for truth, guess in zip(exact, approximate, strict=True)
    ]
    people = np.concatenate(overlaps)
    return float(people.mean()) if len(people) else float(np.array_equal(exact, approximate))

"""LightMBN's augmentation, on bytes: converting and normalising is left to the device."""

import math

import cv2
import numpy as np

from reid_plugin.boxes import mirrored
from reid_plugin.records import Floats, Image

ENLARGEMENT = 1.05
ERASED_SHARE = (0.02, 0.4)
ERASED_ASPECT = (0.3, 1 / 0.3)
MEAN_BGR = (104, 116, 124)


def vary(
    picture: Image, box: Floats, mirror: bool, erasing: float, random: np.random.Generator
) -> tuple[Image, Floats]:
    """A varied copy of a picture, and where a box that is given in fractions of it has gone."""
    height, width = picture.shape[:2]
    if random.random() < 0.5:
        larger = cv2.resize(picture, None, fx=ENLARGEMENT, fy=ENLARGEMENT)
        top, left = random.integers((larger.shape[0] - height + 1, larger.shape[1] - width + 1))
        picture = np.asarray(larger[top : top + height, left : left + width], np.uint8)
        box = (box * np.tile(larger.shape[1::-1], 2) - (left, top, left, top)) / (width, height, width, height)
    if mirror:
        picture, box = np.asarray(cv2.flip(picture, 1), np.uint8), mirrored(box)
    if random.random() < erasing:
        picture = _erased(picture, random)
    return picture, box


def _erased(picture: Image, random: np.random.Generator) -> Image:
    """Random erasing (Zhong et al., 2020)."""
    height, width = picture.shape[:2]
    while True:
        area, aspect = random.uniform(*ERASED_SHARE) * height * width, random.uniform(*ERASED_ASPECT)
        tall, wide = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if tall < height and wide < width:
            top, left = random.integers((height - tall + 1, width - wide + 1)).tolist()
            return np.asarray(cv2.rectangle(picture.copy(), (left, top, wide, tall), MEAN_BGR, cv2.FILLED), np.uint8)

"""Puts a crop in the middle of a network's input, with a margin: the networks were trained on whole pictures."""

from dataclasses import dataclass

import cv2
import numpy as np

from reid_plugin.records import Floats, Image
from reid_plugin.vision.samples import sample_crops

MARGIN_GREY = 114


@dataclass(frozen=True)
class Framing:
    size_wh: tuple[int, int]
    room_wh: tuple[int, int]
    """The most that a crop takes up. It keeps its shape."""

    def __call__(self, crop_bgr: Image) -> Image:
        x1, y1, x2, y2 = self.place(crop_bgr).astype(int)
        framed = np.full((*self.size_wh[::-1], 3), MARGIN_GREY, np.uint8)
        framed[y1:y2, x1:x2] = resized(crop_bgr, (x2 - x1, y2 - y1))
        return framed

    def place(self, crop_bgr: Image) -> Floats:
        """The crop's box in the framed picture, in whole pixels."""
        crop_wh = np.array(crop_bgr.shape[1::-1])
        fitted_wh = (crop_wh * (self.room_wh / crop_wh).min()).round().clip(1)
        corner = (self.size_wh - fitted_wh) // 2
        return np.concatenate([corner, corner + fitted_wh], dtype=np.float32)

    def samples(self, count: int, size_wh: tuple[int, int], seed: int) -> list[Image]:
        """Typical inputs, for a `Recipe`."""
        return [self(crop) for crop in sample_crops(count, (96, 256), seed)]


class Stretching(Framing):
    """Gives every crop the same place, whatever its shape."""

    @property
    def room_xyxy(self) -> Floats:
        corner = np.subtract(self.size_wh, self.room_wh) // 2
        return np.concatenate([corner, corner + self.room_wh], dtype=np.float32)

    def place(self, crop_bgr: Image) -> Floats:
        return self.room_xyxy


def resized(image: Image, size_wh: tuple[int, int]) -> Image:
    """Bilinear, after halving for as long as that would skip pixels."""
    while image.shape[1] >= 2 * size_wh[0] and image.shape[0] >= 2 * size_wh[1]:
        image = np.asarray(cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)), np.uint8)
    return np.asarray(cv2.resize(image, size_wh), np.uint8)

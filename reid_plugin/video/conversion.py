"""From a decoded picture to upright BGR pixels."""

import struct
import threading
from dataclasses import dataclass
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from reid_plugin.records import Image

UNSPECIFIED_MATRIX = 2
CONVERTIBLE_MATRICES = {1, 4, 5, 6, 7, 9}  # ITU-T H.273: BT.709, FCC, BT.601 twice, SMPTE 240M, BT.2020.
FULL_FROM_LIMITED_RANGE = np.interp(np.arange(256), (16, 235), (0, 255)).round().astype(np.uint8)


class _PerThread(threading.local):
    """A reformatter keeps its tables between frames, but cannot be shared."""

    def __init__(self) -> None:
        self.reformatter = VideoReformatter()


_per_thread = _PerThread()


@dataclass(frozen=True)
class Conversion:
    """The size and orientation that a video's first picture sets for all of them."""

    stored_wh: tuple[int, int]
    transpose: bool
    flip_x: bool
    flip_y: bool

    @classmethod
    def of(cls, picture: av.VideoFrame) -> Self:
        """Reads the display matrix, which takes (x, y) to (ax + cy, bx + dy). `picture.rotation` misses mirroring."""
        matrix = picture.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else struct.unpack_from("5i", bytes(matrix))
        transpose = abs(b) > abs(a)
        x_scale, y_scale = (c, b) if transpose else (a, d)
        return cls((picture.width, picture.height), transpose, x_scale < 0, y_scale < 0)

    @property
    def size_wh(self) -> tuple[int, int]:
        width, height = self.stored_wh
        return (height, width) if self.transpose else (width, height)

    def to_bgr(self, picture: av.VideoFrame) -> Image:
        """Converts by the picture's own colour range and matrix."""
        if picture.colorspace not in CONVERTIBLE_MATRICES:  # FFmpeg refuses the odd tags that some cameras write.
            picture.colorspace = UNSPECIFIED_MATRIX
        converted = _per_thread.reformatter.reformat(picture, *self.stored_wh, format="bgr24", threads=1)
        image: cv2.typing.MatLike = converted.to_ndarray()
        if converted is picture:  # The pixels are still the decoder's.
            image = image.copy()
        if picture.format.name.startswith("gray") and picture.color_range == ColorRange.MPEG:
            image = cv2.LUT(image, FULL_FROM_LIMITED_RANGE)  # FFmpeg takes all grey video for full range.
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_x or self.flip_y:
            image = cv2.flip(image, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return np.ascontiguousarray(image, np.uint8)

"""Finds the person to look for in a picture, which may be a whole snapshot or already a crop."""

from collections.abc import Callable

import cv2
import numpy as np

from reid_plugin.boxes import area
from reid_plugin.records import Detections, Floats, Image

Detect = Callable[[Image, int], Detections]

CROP_SIZE_PX, SNAPSHOT_SIZE_PX, CLOSE_SIZE_PX = 320, 640, 1280
CROP_FILL = 0.8
"""A detector misses people who touch every edge of its picture."""
MARGIN_GREY = 114
MIN_CROP_ASPECT = 1.4
MIN_CROP_HEIGHT_SHARE = 0.6
MIN_TIGHT_AREA_SHARE = 0.55
MIN_PORTRAIT_PX = 480
"""An upright picture that is lower than this is no camera's whole frame."""
BLANK_GRID_SIZE_WH = (16, 16)
MAX_BLANK_RANGE = 10
"""Of a channel's 255 levels, between the cell means of a blank image. The cells average noise out."""


def is_blank_image(image_bgr: Image) -> bool:
    """Return whether an image is one flat color, apart from noise. Its embedding would describe no person."""
    cells_bgr = cv2.resize(image_bgr, BLANK_GRID_SIZE_WH, interpolation=cv2.INTER_AREA)
    return bool(np.ptp(cells_bgr, axis=(0, 1)).max() <= MAX_BLANK_RANGE)


def people_in(image_bgr: Image, detect: Detect, is_crop: bool | None = None) -> Floats:
    """Their (n, 4) boxes, the largest first. A crop has one, whoever else shows in it."""
    height, width = image_bgr.shape[:2]
    whole = np.array([[0, 0, width, height]], np.float32)
    if is_crop:
        return whole
    if is_crop is None and height >= MIN_CROP_ASPECT * width:
        boxes = _detected(image_bgr, detect, CROP_SIZE_PX, CROP_FILL)
        tall = boxes[boxes[:, 3] - boxes[:, 1] >= MIN_CROP_HEIGHT_SHARE * height]
        if len(tall):
            middle = tall[[np.abs(tall[:, 0] + tall[:, 2] - width).argmin()]]
            return whole if area(middle)[0] >= MIN_TIGHT_AREA_SHARE * width * height else middle
        if height < MIN_PORTRAIT_PX:
            return whole
    boxes = _detected(image_bgr, detect, SNAPSHOT_SIZE_PX)
    if not len(boxes) and max(height, width) > SNAPSHOT_SIZE_PX:
        boxes = _detected(image_bgr, detect, CLOSE_SIZE_PX)
    return boxes[np.argsort(-area(boxes))]


def _detected(image_bgr: Image, detect: Detect, side_px: int, fill: float = 1.0) -> Floats:
    """In the middle of a square, as a runtime prepares each new shape of picture anew."""
    size_wh = np.array(image_bgr.shape[1::-1])
    fitted_wh = np.maximum(size_wh * round(fill * side_px) // size_wh.max(), 1)
    (left, top), (width, height) = (side_px - fitted_wh) // 2, fitted_wh.tolist()
    square = np.full((side_px, side_px, 3), MARGIN_GREY, np.uint8)
    interpolation = cv2.INTER_AREA if width < size_wh[0] else cv2.INTER_LINEAR
    square[top : top + height, left : left + width] = cv2.resize(
        image_bgr, (width, height), interpolation=interpolation
    )
    corners = (detect(square, side_px).boxes_xyxy.reshape(-1, 2) - (left, top)) * size_wh / fitted_wh
    boxes: Floats = corners.clip(0, size_wh).reshape(-1, 4)
    return boxes[area(boxes) > 0]

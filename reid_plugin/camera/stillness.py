"""Tells when a picture is as it was, so that the detector need not look again."""

import math

import cv2
import numpy as np

from reid_plugin.records import Image

CELL_PX = 8
"""The smallest person that is tracked covers several. A sensor's noise is averaged out."""
MAX_CHANGE = 6
"""Of a cell's 255 levels, in any colour."""
MAX_STILL_S = 2.0


class Stillness:
    """It compares with the last picture that was not still, so that slow changes add up."""

    def __init__(self) -> None:
        self._cells: Image | None = None
        self._time_s = -math.inf

    def holds(self, time_s: float, image_bgr: Image) -> bool:
        """Takes one camera's pictures in order, all of one size."""
        rows, columns = (max(side // CELL_PX, 1) for side in image_bgr.shape[:2])
        whole = image_bgr[: rows * CELL_PX, : columns * CELL_PX]  # A whole factor is several times faster.
        cells = np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
        is_fresh = 0 <= time_s - self._time_s < MAX_STILL_S
        if self._cells is not None and is_fresh and cv2.norm(cells, self._cells, cv2.NORM_INF) <= MAX_CHANGE:
            return True
        self._cells, self._time_s = cells, time_s
        return False

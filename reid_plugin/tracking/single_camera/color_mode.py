"""Detects whether a camera delivers color or, as in infrared mode, only luma with at most a constant tint."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from reid_plugin.records import Floats, Image

GRID_SIZE_WH = (8, 16)
SAMPLES_PER_CELL_SIDE = 4
NEUTRAL_CHROMA = 0.5
"""The Cr and Cb of gray in OpenCV's floating-point conversion."""


@dataclass(frozen=True)
class ColorModeParams:
    """Thresholds of `ColorModeDetector`. A level is one step of an 8-bit channel."""

    max_monochrome_chroma: float = 0.3
    """Levels. Night-mode crops measure at most 0.02, or 0.13 with color noise of 3 levels. Color crops measure at
    least 0.39 on mot17-04, 0.61 on Market-1501 and 0.81 on terrace."""
    min_color_chroma: float = 0.9
    """Levels. Three times `max_monochrome_chroma`, for hysteresis. Over 95% of color crops exceed it."""
    max_tint: float = 48.0
    """Levels of chroma. A stronger cast is a colored object. Chosen: half the chroma of saturated red."""
    max_tint_slope: float = 0.25
    """Levels of chroma per level of luma. Chosen: it reaches `max_tint` at a luma of about 200."""
    min_luma_deviation: float = 4.0
    """Levels. A crop with less contrast is flat. Crops of people have at least 9 on mot17-04, at night."""
    min_clipped_share: float = 0.45
    """Share of a crop's cells. The flash at a switch to infrared starts at 0.59 or more. People reach 0.31."""
    unclipped_luma_range: tuple[float, float] = (4.0, 240.0)
    """Levels. Outside it, a cell is clipped. Chosen: black and white, with a margin for compression."""
    max_flash_s: float = 1.0
    """Seconds for which clipped crops are dropped. Later ones are how the camera shows that person, and are kept.
    The flash of a switch to infrared lasts about 0.5 s."""
    min_flash_interval_s: float = 10.0
    """Seconds without a clipped crop after which one starts a new flash. Chosen: over twice the longest interval
    between a tracklet's crops."""


def compute_cells_ycrcb(image_bgr: Image) -> Floats:
    """Return the (16, 8, 3) cell means of an image: luma, and two chroma channels that are 0 for gray."""
    sample_size_wh = [SAMPLES_PER_CELL_SIDE * side for side in GRID_SIZE_WH]
    samples_bgr = cv2.resize(image_bgr, sample_size_wh, interpolation=cv2.INTER_LINEAR).astype(np.float32)
    cells_bgr = cv2.resize(samples_bgr, GRID_SIZE_WH, interpolation=cv2.INTER_AREA)
    cells_ycrcb = np.asarray(cv2.cvtColor(cells_bgr, cv2.COLOR_BGR2YCrCb), np.float32)
    cells_ycrcb[..., 1:] -= NEUTRAL_CHROMA
    return cells_ycrcb


def compute_residual_chroma(cells_ycrcb: Floats, params: ColorModeParams) -> Floats:
    """Return the (rows, columns, 2) chroma that no tint explains. A tint is an affine function of luma."""
    centered = cells_ycrcb - cells_ycrcb.mean(axis=(0, 1))
    luma, chroma = centered[..., :1], centered[..., 1:]
    slopes = (luma * chroma).sum(axis=(0, 1)) / max(float((luma * luma).sum()), 1e-6)
    residual: Floats = chroma - luma * slopes.clip(-params.max_tint_slope, params.max_tint_slope)
    return residual


def measure_chroma(cells_ycrcb: Floats, params: ColorModeParams) -> float:
    """Return the deviation of a crop's residual chroma in levels, or infinity if its chroma exceeds `max_tint`.

    It is taken from the covariance of vertically adjacent cells, to which independent noise adds nothing.
    """
    if np.abs(cells_ycrcb[..., 1:]).max() > params.max_tint:
        return math.inf
    residual = compute_residual_chroma(cells_ycrcb, params)
    covariance = 2 * float((residual[1:] * residual[:-1]).mean())
    return math.sqrt(max(covariance, 0.0))


class ColorModeDetector:
    """Holds one camera's color mode. It decides from crops, which are all that a site receives of a pushed camera."""

    def __init__(self, params: ColorModeParams | None = None) -> None:
        self._params = params or ColorModeParams()
        self._has_informative_crop = False
        self._flash_start_s = -math.inf
        self._last_clipped_s = -math.inf
        self.is_monochrome = False

    def update(self, time_s: float, crops_bgr: Sequence[Image | None], frame_bgr: Image | None = None) -> list[bool]:
        """Update `is_monochrome` from one frame, and return for each crop whether it may be embedded.

        Args:
            time_s: The frame's time. Frames come in order.
            crops_bgr: The pixels of each box, or None where they are unknown.
            frame_bgr: The whole frame, if known. While it shows color, gray crops do not switch the mode.
        """
        is_usable, informative_cells = [], []
        for crop_bgr in crops_bgr:
            if crop_bgr is None or not crop_bgr.size:
                is_usable.append(False)
                continue
            cells_ycrcb = compute_cells_ycrcb(crop_bgr)
            luma = np.ascontiguousarray(cells_ycrcb[..., 0])
            is_clipped = self._is_clipped(luma)
            is_usable.append(not (is_clipped and self._update_flash(time_s)))
            if not is_clipped and cv2.meanStdDev(luma)[1].item() >= self._params.min_luma_deviation:
                informative_cells.append(cells_ycrcb)
        if informative_cells:
            self._has_informative_crop = True
            self.is_monochrome = self._decide_monochrome(informative_cells, frame_bgr)
        return is_usable

    def _update_flash(self, time_s: float) -> bool:
        """Record a clipped crop, and return whether it is part of a flash, which interrupts normal exposure."""
        if self._has_informative_crop and time_s - self._last_clipped_s > self._params.min_flash_interval_s:
            self._flash_start_s = time_s
        self._last_clipped_s = time_s
        return time_s - self._flash_start_s <= self._params.max_flash_s

    def _is_clipped(self, luma: Floats) -> bool:
        min_luma, max_luma = self._params.unclipped_luma_range
        is_white = np.count_nonzero(luma > max_luma) >= self._params.min_clipped_share * luma.size
        return bool(is_white or luma.max() < min_luma)

    def _decide_monochrome(self, crop_cells: Sequence[Floats], frame_bgr: Image | None) -> bool:
        """Enter monochrome mode if no crop has color, and leave it if most crops have."""
        params = self._params
        chromas = (measure_chroma(cells_ycrcb, params) for cells_ycrcb in crop_cells)
        if self.is_monochrome:
            return statistics.median_low(chromas) < params.min_color_chroma
        if any(chroma > params.max_monochrome_chroma for chroma in chromas):
            return False
        if frame_bgr is None:
            return True
        # The median ignores a colored overlay, such as a timestamp.
        residual = compute_residual_chroma(compute_cells_ycrcb(frame_bgr), params)
        return float(np.median(np.linalg.norm(residual, axis=2))) < params.min_color_chroma

"""Compares the pixels at one fixed location of a camera's frame over time."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from reid_plugin.records import Floats, Image

MIN_CELL_COUNT = 12
SMOOTHING_SIZE_CELLS = (3, 3)


@dataclass(frozen=True)
class TemplateParams:
    """Resolution and limits of a `Template`. A level is one step of an 8-bit channel."""

    row_count: int = 32
    """Cells over the template's height. Chosen: a hand covers about two."""
    min_cell_px: int = 2
    """Pixels per side of a cell. Chosen: the smallest size that averages noise."""
    min_contrast: float = 6.0
    """Levels of luma deviation. Flatter pixels cannot show motion. People have at least 9 on mot17-04, at night."""
    min_visible_share: float = 0.5
    """Share of the cells that a comparison needs. Chosen: more than the background in a person's box."""
    max_gain: float = 3.0
    """Ratio of contrasts that counts as a change of light. Chosen: about what automatic exposure leaves."""
    box_margin: float = 0.06
    """Share of a box's width and height that is left out on each side. It is the detector's jitter on a poster."""
    occluder_margin: float = 0.15
    """Share of an occluder's width that is added on each side. Chosen: a swinging arm."""
    noise_peak_ratio: float = 3.5
    """Multiple of the median difference that is put down to noise, which is even while motion is local. Gaussian noise
    peaks at about 4.5 times its median."""
    max_noise: float = 0.12
    """Share of the contrast that is put down to noise at most. It is the median change of a very noisy poster."""
    adaptation_rate: float = 0.05
    """Weight of each matching crop in the template. Chosen: it follows daylight within about 20 crops."""


@dataclass(frozen=True)
class Patch:
    """The pixels of a box. `image_bgr` may be scaled, as a remote caller's large crops are."""

    image_bgr: Image
    box_xyxy: Floats

    def get_extent_xyxy(self) -> tuple[int, int, int, int]:
        """Return the whole pixels of the frame that the image covers."""
        x1, y1, x2, y2 = self.box_xyxy.tolist()
        return math.floor(x1), math.floor(y1), math.ceil(x2), math.ceil(y2)


class Template:
    """Mean luma on a grid that is fixed in frame coordinates, so that a detector's jitter does not shift it."""

    def __init__(self, patch: Patch, params: TemplateParams) -> None:
        self._params = params
        left_px, top_px, right_px, bottom_px = patch.get_extent_xyxy()
        self._left_px = left_px + round(params.box_margin * (right_px - left_px))
        self._top_px = top_px + round(params.box_margin * (bottom_px - top_px))
        width_px = right_px + left_px - 2 * self._left_px
        height_px = bottom_px + top_px - 2 * self._top_px
        self._cell_px = max(round(max(width_px, height_px) / params.row_count), params.min_cell_px)
        self._shape = (height_px // self._cell_px, width_px // self._cell_px)
        self._luma = self._sample_luma(patch)

    def has_contrast(self) -> bool:
        return self._luma.size >= MIN_CELL_COUNT and float(self._luma.std()) >= self._params.min_contrast

    def measure_change(self, patch: Patch, occluders_xyxy: Floats | None = None) -> float | None:
        """Return the largest local difference from `patch`, as a share of the contrast, net of light and noise.

        Cells that touch one of the (n, 4) `occluders_xyxy` are ignored. Returns None if too few cells remain.
        """
        luma = self._sample_luma(patch)
        for x1, y1, x2, y2 in () if occluders_xyxy is None else self._convert_to_cells(occluders_xyxy).tolist():
            luma[math.floor(y1) : math.ceil(y2), math.floor(x1) : math.ceil(x2)] = np.nan
        is_visible = ~np.isnan(luma)
        expected, observed = self._luma[is_visible], luma[is_visible]
        if len(observed) < self._params.min_visible_share * luma.size:
            return None
        expected -= expected.mean()
        observed -= observed.mean()
        contrast = math.sqrt(float(expected @ expected) / len(expected))
        if contrast < self._params.min_contrast:
            return None
        gain = float(expected @ observed) / float(expected @ expected)
        if not 1 / self._params.max_gain <= gain <= self._params.max_gain:
            return math.inf
        residual = np.zeros_like(luma)
        residual[is_visible] = observed / gain - expected
        smoothed = cv2.blur(residual, SMOOTHING_SIZE_CELLS, borderType=cv2.BORDER_CONSTANT)
        differences = np.sort(np.abs(smoothed[is_visible])) / contrast
        noise = min(self._params.noise_peak_ratio * differences[len(differences) // 2], self._params.max_noise)
        return max(float(differences[-1] - noise), 0.0)

    def adapt_to(self, patch: Patch) -> None:
        """Move the template toward a patch that matches it, to follow slow and uneven changes of light."""
        luma = self._sample_luma(patch)
        is_visible = ~np.isnan(luma)
        expected, observed = self._luma[is_visible], luma[is_visible]
        normalized = (observed - observed.mean()) * (expected.std() / observed.std()) + expected.mean()
        self._luma[is_visible] += self._params.adaptation_rate * (normalized - expected)

    def _convert_to_cells(self, boxes_xyxy: Floats) -> Floats:
        origin_xyxy = np.array([self._left_px, self._top_px] * 2)
        margins_px = self._params.occluder_margin * (boxes_xyxy[:, 2] - boxes_xyxy[:, 0])
        widened_xyxy = boxes_xyxy + np.outer(margins_px, [-1, -1, 1, 1])
        cells_xyxy: Floats = np.maximum((widened_xyxy - origin_xyxy) / self._cell_px, 0)
        return cells_xyxy

    def _sample_luma(self, patch: Patch) -> Floats:
        """Return the patch's mean luma in each cell, and NaN in the cells that it does not cover."""
        left_px, top_px, right_px, bottom_px = patch.get_extent_xyxy()
        height_px, width_px = patch.image_bgr.shape[:2]
        rows, pixel_rows = self._slice_axis(top_px - self._top_px, bottom_px - top_px, height_px, self._shape[0])
        columns, pixel_columns = self._slice_axis(left_px - self._left_px, right_px - left_px, width_px, self._shape[1])
        luma = np.full(self._shape, np.nan, np.float32)
        covered, pixels_bgr = luma[rows, columns], patch.image_bgr[pixel_rows, pixel_columns]
        if covered.size and pixels_bgr.size:
            pixels = cv2.cvtColor(pixels_bgr, cv2.COLOR_BGR2GRAY)
            covered[:] = cv2.resize(pixels, covered.shape[::-1], interpolation=cv2.INTER_AREA)
        return luma

    def _slice_axis(self, offset_px: int, extent_px: int, image_px: int, cell_count: int) -> tuple[slice, slice]:
        """Return the cells that lie wholly in a patch along one axis, and their pixels in its image."""
        first = max(math.ceil(offset_px / self._cell_px), 0)
        stop = max(min((offset_px + extent_px) // self._cell_px, cell_count), first)
        scale = image_px / max(extent_px, 1)
        first_px, stop_px = (round((cell * self._cell_px - offset_px) * scale) for cell in (first, stop))
        return slice(first, stop), slice(first_px, stop_px)

"""The floor that two cameras share: where feet in one picture are in the other."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from reid_plugin.records import Bools, Floats, Points
from reid_plugin.topology import Overlap

MARGIN_HEIGHTS = 0.5
"""How far beyond the known floor a homography still holds."""
FAR_HEIGHTS = 10.0


def footprints(points: Points) -> Floats:
    """(n, 3) the x and y of the feet, and the body's height, in pixels."""
    x1, y1, x2, y2 = points["box_xyxy"].T.astype(float)
    return np.column_stack([(x1 + x2) / 2, y2, np.maximum(y2 - y1, 1)])


def mapped(homography: Floats, spots_xy: Floats) -> Floats:
    projected = spots_xy @ homography[:, :2].T + homography[:, 2]
    spots: Floats = projected[:, :2] / np.where(projected[:, 2:], projected[:, 2:], 1e-12)
    return spots


def misses(homography: ArrayLike, source: Floats, target: Floats) -> Floats:
    """(n,) body heights between where some footprints are mapped to, and the target's."""
    apart_px = mapped(np.asarray(homography), source[:, :2]) - target[:, :2]
    heights: Floats = np.minimum(np.hypot(*apart_px.T) / target[:, 2], FAR_HEIGHTS)
    return heights


@dataclass(frozen=True, eq=False)
class Ground:
    """From an overlap's first camera to its second, and back."""

    homographies: tuple[Floats, Floats]
    edges: tuple[Floats, Floats]
    """In each picture, (m, 3) lines whose values are positive outside the known floor, and are distances."""

    @classmethod
    def of(cls, overlap: Overlap) -> Ground:
        first, second = np.hsplit(np.array(overlap.points), 2)
        homography = np.asarray(cv2.findHomography(first, second)[0], float)
        edges = ConvexHull(first).equations, ConvexHull(second).equations
        return cls((homography, np.linalg.pinv(homography)), edges)

    def covers(self, first: Floats) -> Bools:
        """Which of the first camera's footprints the second is known to see."""
        return _heights_outside(self.edges[0], first) < 0

    def misses(self, first: Floats, second: Floats) -> Floats:
        """(n,) for simultaneous footprints, the mean miss of those on the known floor. NaN where neither is."""
        total, count = np.zeros(len(first)), np.zeros(len(first))
        for homography, edges, source, target in zip(
            self.homographies, self.edges, (first, second), (second, first), strict=True
        ):
            is_inside = _heights_outside(edges, source) < MARGIN_HEIGHTS
            total += is_inside * misses(homography, source, target)
            count += is_inside
        return total / np.where(count, count, np.nan)


def _heights_outside(edges: Floats, feet: Floats) -> Floats:
    heights: Floats = (feet[:, :2] @ edges[:, :2].T + edges[:, 2]).max(axis=1) / feet[:, 2]
    return heights

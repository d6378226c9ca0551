"""Finds the floor that two cameras share, and how far their clocks differ, from people whom both saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from reid_plugin.ground import Ground, footprints, misses
from reid_plugin.records import Floats, Points
from reid_plugin.topology import Overlap

MAX_OFFSET_S = 30.0
COARSE_STEP_S, FINE_STEP_S = 0.5, 0.04
MAX_GAP_S = 1.1
"""Between two points of one walk. Nobody knows where a person was during a longer one."""
MAX_PEOPLE, LATEST_PEOPLE = 40, 10
MAX_SAMPLES, MIN_SAMPLES = 1000, 30
TOLERANCE = 0.15
"""In body heights. Half of the held-out feet must be mapped to within it."""
MIN_AGREEING = 0.4
RANSAC_TRIES = 60
MIN_GAIN = 0.1
CORNERS = 12
MIN_ERROR = 0.03

Walks = Sequence[tuple[Points, Points]]
"""For each of some people, their points in the first camera and in the second."""


class Matches:
    """The footprints that two cameras have of the same people, at any offset of their clocks."""

    def __init__(self, walks: Walks) -> None:
        first, second = (np.concatenate(side) for side in zip(*walks, strict=True))
        # Each person gets a stretch of time to themselves, so that one search serves all.
        start_s = min(first["time_s"].min(), second["time_s"].min())
        stretch_s = max(first["time_s"].max(), second["time_s"].max()) - start_s + 1e6
        self._first_s, self._second_s = (
            np.concatenate([points["time_s"] - start_s + person * stretch_s for person, points in enumerate(side)])
            for side in zip(*walks, strict=True)
        )
        self._first, self._second = footprints(first), footprints(second)

    def at(self, offset_s: float) -> tuple[Floats, Floats, int]:
        """Some simultaneous footprints of each camera, and of how many they are a sample."""
        times_s = self._first_s + offset_s
        after = self._second_s.searchsorted(times_s, side="right").clip(1, len(self._second_s) - 1)
        before_s, after_s = self._second_s[after - 1], self._second_s[after]
        rows = np.flatnonzero((before_s <= times_s) & (times_s <= after_s) & (after_s - before_s <= MAX_GAP_S))
        some = rows[:: len(rows) // MAX_SAMPLES + 1]
        second = [np.interp(times_s[some], self._second_s, column) for column in self._second.T]
        return self._first[some], np.column_stack(second), len(rows)

    def misses(self, overlap: Overlap) -> Floats:
        """Of the feet that are on an overlap's floor."""
        missed = Ground.of(overlap).misses(*self.at(overlap.clock_offset_s)[:2])
        return missed[np.isfinite(missed)]


@dataclass(frozen=True, eq=False)
class _Fit:
    offset_s: float
    homography: Floats
    agreeing: Floats
    """The first camera's footprints that it maps well."""
    share: float
    support: float
    """How many agree, with each counting by how closely."""


def find_overlap(cameras: tuple[str, str], walks: Walks, current: Overlap | None) -> Overlap | None:
    """The cameras' overlap, if it holds for people whom it was not fitted to, and better than the current one."""
    walks = [(first, second) for first, second in walks if _are_near_in_time(first, second)][-MAX_PEOPLE:]
    # After a camera has moved, only the latest people agree.
    tries = [walks, walks[-LATEST_PEOPLE:]] if current and len(walks) > LATEST_PEOPLE else [walks]
    return next(filter(None, (_proved(cameras, some, current) for some in tries)), None)


def _proved(cameras: tuple[str, str], walks: Walks, current: Overlap | None) -> Overlap | None:
    if len(walks) < 2 or not (whole := _fit_overlap(cameras, Matches(walks))):
        return None
    halves, held_out = (Matches(walks[::2]), Matches(walks[1::2])), []
    for fitted, held in (halves, halves[::-1]):
        if overlap := _fit_overlap(cameras, fitted):
            held_out.append(held.misses(overlap))
    missed = np.concatenate([[], *held_out])
    if len(missed) < MIN_SAMPLES or (error := float(np.median(missed))) > TOLERANCE:
        return None
    if current and current.points:
        before = np.concatenate([half.misses(current) for half in halves])
        if len(before) >= len(missed) / 2 and error > (1 - MIN_GAIN) * np.median(before):
            return None
    return whole.model_copy(update={"error": round(max(error, MIN_ERROR), 3)})


def _are_near_in_time(first: Points, second: Points) -> bool:
    gap_s = max(first["time_s"][0], second["time_s"][0]) - min(first["time_s"][-1], second["time_s"][-1])
    return len(second) > 1 and bool(gap_s < MAX_OFFSET_S)


def _fit_overlap(cameras: tuple[str, str], matches: Matches) -> Overlap | None:
    rough = _best(matches, np.arange(-MAX_OFFSET_S, MAX_OFFSET_S + COARSE_STEP_S, COARSE_STEP_S))
    fit = rough and _best(matches, rough.offset_s + np.arange(-COARSE_STEP_S, COARSE_STEP_S, FINE_STEP_S))
    if not fit or fit.share < MIN_AGREEING:
        return None
    spots = _outline(fit.agreeing[:, :2])
    points = np.hstack([spots, cv2.perspectiveTransform(spots[None], fit.homography)[0]]).round(1)
    try:
        return Overlap(cameras=cameras, clock_offset_s=round(fit.offset_s, 2), points=points.tolist())
    except ValueError:  # All walked on one line.
        return None


def _best(matches: Matches, offsets_s: Floats) -> _Fit | None:
    """No more feet can agree than there are, so offsets with fewer than the best support need no fit."""
    samples = sorted(((matches.at(offset_s), offset_s) for offset_s in offsets_s.tolist()), key=lambda x: -x[0][2])
    best = None
    for (first, second, count), offset_s in samples:
        if count < max(MIN_SAMPLES, best.support if best else 0):
            break
        fit = _fit(first, second, count, offset_s)
        if fit and (best is None or fit.support > best.support):
            best = fit
    return best


def _fit(first: Floats, second: Floats, count: int, offset_s: float) -> _Fit | None:
    tolerance_px = TOLERANCE * float(np.median(second[:, 2]))
    homography = cv2.findHomography(first[:, :2], second[:, :2], cv2.RANSAC, tolerance_px, maxIters=RANSAC_TRIES)[0]
    for _ in range(2):  # RANSAC's own choice of feet depends on its luck, which would blur the best offset.
        if homography is None or (agrees := misses(homography, first, second) < TOLERANCE).sum() < MIN_SAMPLES / 2:
            return None
        homography = cv2.findHomography(first[agrees, :2], second[agrees, :2])[0]
    if homography is None:
        return None
    support = count * float(np.exp(-2 * (misses(homography, first, second) / TOLERANCE) ** 2).mean())
    return _Fit(offset_s, np.asarray(homography, float), first[agrees], float(agrees.mean()), support)


def _outline(spots_xy: Floats) -> Floats:
    """The outermost in some directions, and their middle."""
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    reaches = spots_xy / (spots_xy.std(axis=0) + 1) @ [np.cos(angles), np.sin(angles)]
    corners = spots_xy[np.unique(reaches.argmax(axis=0))]
    return np.vstack([corners, corners.mean(axis=0)])

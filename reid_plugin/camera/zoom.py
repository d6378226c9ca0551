"""Chooses how large a picture the detector is shown: as small as the camera's people allow."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from reid_plugin.records import SMALLEST_PERSON_PX, Detections

BASE_PX = 180
"""The shorter side of the usual picture, so its longer one is 225 to 320."""
MAX_ASPECT = 3
"""A frame that is thinner gets no longer picture."""
STEPS = (0.85, 1, 1.4, 1.7, 2, 3, 4, 6)
"""The pictures, as multiples of that. They are few, as a runtime prepares each one anew. The first is the lean one."""
DETECTABLE_PX, CLEAR_PX = 30, 45
"""How tall everybody must be at the picture's scale, and how tall most must be."""
MOST = 0.75
SCOUT_SCORE = 0.7
SCOUT_INTERVAL_S = 4.0
HOLD_S = 20.0


class Zoom:
    """A small picture cannot show what it misses. So in a large frame a scout looks closely every few seconds."""

    def __init__(self, size_wh: tuple[int, int], coarseness: float = 1.0) -> None:
        """`coarseness` enlarges every picture, for a detector that needs people larger."""
        short_px, self._long_px = sorted(size_wh)
        self._coarseness, self._base_px = coarseness, BASE_PX * min(self._long_px / short_px, MAX_ASPECT)
        self._scout_step = self._needed_step = self._step_for(DETECTABLE_PX / SMALLEST_PERSON_PX)
        self._next_scout_s = -math.inf
        self._heights_px: deque[tuple[float, float]] = deque()
        """Of the people that scouts have found lately, each with the time."""

    def size_px(self, time_s: float, detect: Callable[[int], Detections], *, lean: bool = False) -> int:
        """The longer side for the frame at a time. `detect` looks at that frame in a given size.

        A lean picture is smaller than the usual one, if the people allow it.
        """
        step = self._scout_step
        if step > 1:
            if time_s >= self._next_scout_s:
                self._scout(time_s, detect(self._size_px(step)))
            step = min(step, self._needed_step)
        return self._size_px(step if lean else max(step, 1))

    def _scout(self, time_s: float, found: Detections) -> None:
        boxes, seen = found.boxes_xyxy[found.scores >= SCOUT_SCORE], self._heights_px
        seen.extend((time_s, height_px) for height_px in (boxes[:, 3] - boxes[:, 1]).tolist())
        while seen and seen[0][0] < time_s - HOLD_S:
            seen.popleft()
        smallest_px, usual_px = np.quantile([height for _, height in seen] or [self._long_px], [0, 1 - MOST])
        self._needed_step = self._step_for(max(DETECTABLE_PX / smallest_px, CLEAR_PX / usual_px))
        self._next_scout_s = time_s + SCOUT_INTERVAL_S

    def _step_for(self, scale: float) -> float:
        return next((step for step in STEPS if step * self._base_px >= scale * self._long_px), STEPS[-1])

    def _size_px(self, step: float) -> int:
        return round(step * self._base_px * self._coarseness)

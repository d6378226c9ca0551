"""Picks frames at a steady rate, whatever the camera's own."""

import math

LOOKS_PER_SECOND = 6.25
"""How often tracklets are linked, cut and sampled. At a higher rate a box can creep from one person to another, and
each flicker of the detector is a cut."""
ROUNDING_S = 1e-4


class Pace:
    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._slot: int | None = None

    def takes(self, time_s: float) -> bool:
        """Whether a frame is the first of its slot."""
        before, self._slot = self._slot, math.floor((time_s + ROUNDING_S) * self._per_second)
        return self._slot != before

"""Turns a file's timestamps, however faulty, into times that only go forward."""

import math

REWIND_FRAMES = 4.5  # Stamps that are merely out of order go back by less.
RESOLUTION_S = 1e-4


class Clock:
    """Follows the stamps where they make sense, and the nominal rate where they do not. It never looks ahead."""

    def __init__(self, fps: float, max_gap_s: float = math.inf) -> None:
        """`max_gap_s` is the longest jump forward that is a pause in the recording, and not a reset of its clock."""
        self._step_s = 1 / fps
        self._max_gap_s = max_gap_s
        self._time_s = -self._step_s
        self._stamp_s = math.inf  # So the first stamp is a reset, and sets the offset.
        self._offset_s = 0.0

    def tick(self, stamp_s: float | None) -> float:
        """Gives the time of the next frame in display order."""
        next_s = self._time_s + self._step_s
        if stamp_s is not None:
            advance_s, self._stamp_s = stamp_s - self._stamp_s, stamp_s
            if not -REWIND_FRAMES * self._step_s < advance_s <= self._max_gap_s:
                self._offset_s = next_s - stamp_s
            elif stamp_s + self._offset_s > self._time_s + RESOLUTION_S:
                next_s = stamp_s + self._offset_s
            elif advance_s > RESOLUTION_S:
                # Repeated stamps have put us ahead of the file. Let it catch up, or the error would add up for hours.
                next_s = self._time_s + advance_s / 2
        self._time_s = next_s
        return round(next_s, 9)

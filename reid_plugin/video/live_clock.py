"""From a camera's timestamps to this machine's monotonic time, and from that to Unix time."""

import math

DRIFT = 0.002
"""How much slower than ours a sound clock may run. Stamping 29.97 frames a second as 30 takes half of it."""
SLEW = 0.1
"""How much faster or slower time may run while it returns to a clock that has moved."""
JITTER_S = 0.2
MIN_STEP_S = 1e-5


class StreamClock:
    """Spaces frames as their stamps do, as late as it can without dating any after its arrival.

    So the frame that came quickest sets the anchor, and a stamp that jumps ahead does no harm.
    """

    def __init__(self) -> None:
        self._stamp_s: float | None = None
        self._arrived_s = self._taken_s = -math.inf

    def taken_s(self, stamp_s: float | None, arrived_s: float, waited_s: float) -> float:
        """When the next frame in display order was taken. The reader was idle for `waited_s` before it arrived."""
        interval_s = arrived_s - self._arrived_s
        if self._arrived_s == -math.inf:
            taken_s = arrived_s
        elif stamp_s is None or self._stamp_s is None or stamp_s <= self._stamp_s:
            taken_s = self._taken_s + interval_s
        else:
            step_s = stamp_s - self._stamp_s
            # A reader that mostly waits has no backlog. If frames are late all the same, the stamps run slow.
            runs_slow = self._arrived_s - self._taken_s > JITTER_S and waited_s > max(interval_s, step_s) / 2
            taken_s = self._taken_s + step_s * (1 + (SLEW if runs_slow else DRIFT))
        self._stamp_s, self._arrived_s, self._taken_s = stamp_s, arrived_s, min(taken_s, arrived_s)
        return self._taken_s


class EventClock:
    """Unix time that only goes forward. When the wall clock is set back, it runs slow until they meet."""

    def __init__(self) -> None:
        self._taken_s = 0.0
        self._time_s = -math.inf

    def time_s(self, taken_s: float, wall_offset_s: float) -> float:
        """`wall_offset_s` is Unix time less monotonic time, as they stand now."""
        least_step_s = max(MIN_STEP_S, (taken_s - self._taken_s) * (1 - SLEW))
        self._taken_s, self._time_s = taken_s, max(taken_s + wall_offset_s, self._time_s + least_step_s)
        return self._time_s

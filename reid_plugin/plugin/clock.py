"""Places the caller's times on the site's clock, where they never go back."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable

from reid_plugin.camera.linker import MAX_STEP_S
from reid_plugin.records import folded_name

log = logging.getLogger(__name__)

DATED_FROM_S = 1e8
"""Later times are Unix times. Earlier ones count from a start that only the caller knows."""
PAUSE_S = 60
MAX_JITTER_S = 1.0
"""A frame that is further back than this has started the clock anew."""
REPLAY_FPS = 25
MAX_FPS, MAX_LEAD_S = 120, 2.0
"""Frames without times that come in a burst were not taken in one, so they are spread."""
ODD_STEPS = 50
MAX_RUNS = 10_000


class Timeline:
    """The start that all of a caller's cameras count from."""

    def __init__(self, stored_end_s: Callable[[], float] | None) -> None:
        """With `stored_end_s` it is a replay, which follows what the store holds, as in `track`. Others begin now."""
        self.is_replay = stored_end_s is not None
        self.offset_s = 0.0
        self.latest_s = -math.inf
        self._stored_end_s, self._lock = stored_end_s, threading.Lock()
        self._has_begun = False
        self._runs: deque[tuple[str, float, float]] = deque(maxlen=MAX_RUNS)
        """Each one's camera, its start on the site's clock, and its offset."""

    def offset_for(self, camera: str, time_s: float, after_s: float) -> float:
        """What to add to a camera's times from now on. Cameras that start over together stay together."""
        is_dated = time_s >= DATED_FROM_S
        with self._lock:
            if not is_dated and (not self._has_begun or time_s + self.offset_s <= max(after_s, -math.ulp(0))):
                self.offset_s, self._has_begun = self._new_offset_s(time_s), True
            offset_s = 0.0 if is_dated else self.offset_s
            self._runs.append((folded_name(camera), time_s + offset_s, offset_s))
            return offset_s

    def for_caller_s(self, camera: str | None, site_s: float) -> float:
        """On the clock that the camera had then, or else on the latest. A replay from 0 has no place for a date."""
        name = camera and folded_name(camera)
        with self._lock:
            own = (offset_s for each, start_s, offset_s in reversed(self._runs) if each == name and start_s <= site_s)
            offset_s = next(own, self.offset_s)
        return site_s if site_s >= DATED_FROM_S > offset_s else site_s - offset_s

    def on_site_s(self, time_s: float) -> float:
        return time_s if time_s >= DATED_FROM_S else time_s + self.offset_s

    def _new_offset_s(self, time_s: float) -> float:
        if self._stored_end_s is None:
            return max(time.time(), self.latest_s + MAX_STEP_S) - time_s
        end_s = max(self._stored_end_s(), self.latest_s)
        # A whole number, or rounding would tip a decision here and there.
        return math.ceil(end_s + PAUSE_S * (end_s > 0) - min(time_s, 0))


class Clock:
    """One camera's."""

    def __init__(self, camera: str, timeline: Timeline) -> None:
        self.offset_s = 0.0
        self.time_s = -math.inf
        """The caller's latest."""
        self._camera, self._timeline, self._odd_steps = camera, timeline, 0

    def guess_s(self) -> float:
        """The time of a frame that came without one."""
        if self._timeline.is_replay:
            return max(self.time_s + 1 / REPLAY_FPS, 0)
        now_s = time.time()
        return min(max(now_s, self.time_s + 1 / MAX_FPS), now_s + MAX_LEAD_S)

    def has_jumped(self, time_s: float) -> bool:
        """Whether a frame cannot follow the one before it. That is true of the first."""
        is_other_kind = (time_s >= DATED_FROM_S) != (self.time_s >= DATED_FROM_S)
        return is_other_kind or not -MAX_JITTER_S <= time_s - self.time_s < math.inf

    def restart(self, time_s: float) -> None:
        after_s = self.time_s + self.offset_s if self.time_s < DATED_FROM_S else -math.inf
        self.offset_s, self.time_s = self._timeline.offset_for(self._camera, time_s, after_s), -math.inf

    def advance(self, time_s: float) -> bool:
        """Whether the frame is later than all before it."""
        step_s, self.time_s = time_s - self.time_s, max(time_s, self.time_s)
        self._timeline.latest_s = max(self._timeline.latest_s, time_s + self.offset_s)
        self._odd_steps = 0 if 0 < step_s <= MAX_STEP_S else self._odd_steps + 1
        if self._odd_steps == ODD_STEPS:
            log.warning(
                "Camera %s: expected frames less than %g s apart and in order, found a step of %g s, so nobody can be "
                "followed. Give time in seconds, not in milliseconds or frames.",
                *(self._camera, MAX_STEP_S, step_s),
            )
        return step_s > 0

"""Tells when a camera should save work, so that it need not drop frames."""

import math

from reid_plugin.live.meters import Rate

BUDGET_S = 0.25
"""For detecting and embedding one frame."""
LATE_IN_A_ROW = 3
HOLD_S = 60.0
"""Saving soon ends the lateness that called for it, and going back would bring that on again."""
THRIFT = 1.25
"""Crops any rarer than that cost several points of IDF1."""
OVERLOADED_FROM, OVERLOADED_UNTIL = 0.3, 0.05
"""Shares of the frames that are dropped. Preparing for a new size of picture drops fewer than the first."""


class Economy:
    def __init__(self) -> None:
        self.is_saving = self.is_overloaded = False
        self._drops, self._detections = Rate(), Rate()
        self._late, self._until_s = 0, -math.inf

    @property
    def thrift(self) -> float:
        return THRIFT if self.is_saving else 1.0

    def note_drops(self, drops: int, detections: int) -> None:
        """Take the counts so far, about every second. Drops without late frames are the network's fault."""
        self._drops.note(drops)
        self._detections.note(detections)
        share = OVERLOADED_UNTIL if self.is_overloaded else OVERLOADED_FROM
        due = self._drops.per_second + self._detections.per_second
        self.is_overloaded = self.is_saving and self._drops.per_second > share * due

    def note(self, started_s: float, done_s: float) -> None:
        """Take the monotonic times at which the work on a frame began and ended."""
        self._late = self._late + 1 if done_s - started_s > BUDGET_S else 0
        if self._late >= (1 if self.is_saving else LATE_IN_A_ROW):
            self._until_s = done_s + HOLD_S
        self.is_saving = done_s < self._until_s

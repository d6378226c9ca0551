"""Counts and times what a running site does, in constant memory. Any thread may write or read."""

import logging
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from reid_plugin.errors import UserError
from reid_plugin.site import BUCKETS_S, Durations, StageStatus, UnavailableError

log = logging.getLogger(__name__)

RATE_SPAN_S = 5.0
PROBLEM_LASTS_S = 5.0
"""A stage that nobody calls after a failure must not look broken for good."""
OVERDUE_S = 3.0


class Histogram:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts, self._total_s = list(Durations().counts), 0.0

    def add(self, seconds: float) -> None:
        with self._lock:
            self._counts[bisect_left(BUCKETS_S, seconds)] += 1
            self._total_s += seconds

    def durations(self) -> Durations:
        with self._lock:
            return Durations(tuple(self._counts), self._total_s)


class Rate:
    """How fast a count has grown over the last few seconds. It needs a `note` about every second."""

    def __init__(self) -> None:
        self.per_second = 0.0
        self._notes: deque[tuple[float, int]] = deque([(time.monotonic(), 0)])

    def note(self, count: int) -> None:
        now_s = time.monotonic()
        while len(self._notes) > 1 and self._notes[1][0] <= now_s - RATE_SPAN_S:
            self._notes.popleft()
        then_s, before = self._notes[0]
        self.per_second = (count - before) / max(now_s - then_s, 1)
        self._notes.append((now_s, count))


class StageMeter:
    """Watches the calls to one stage."""

    def __init__(self, stage: str) -> None:
        self.stage, self.shed = stage, 0
        self._failures, self._latencies = 0, Histogram()
        self._problem: str | None = None
        self._failed_s = 0.0
        self._calls_s: dict[int, float] = {}

    @contextmanager
    def calling(self) -> Iterator[None]:
        """Time a call. However it fails, that is logged once and becomes an `UnavailableError`."""
        self._calls_s[threading.get_ident()] = started_s = time.monotonic()
        try:
            yield
        except Exception as error:
            is_foreseen = isinstance(error, UserError | UnavailableError)
            problem = str(error) if is_foreseen else f"The {self.stage} failed. The service's log has the cause."
            if problem != self._problem:
                log.warning(problem, exc_info=not is_foreseen)
            self._problem, self._failed_s = problem, time.monotonic()
            self._failures += 1
            raise UnavailableError(problem) from None
        else:
            if self._problem:
                log.warning("The %s works again.", self.stage)
            self._problem = None
            self._latencies.add(time.monotonic() - started_s)
        finally:
            del self._calls_s[threading.get_ident()]

    def status(self, owner: int, queued: int) -> StageStatus:
        now_s = time.monotonic()
        problem = self._problem if now_s - self._failed_s < PROBLEM_LASTS_S else None
        if (waited_s := now_s - min(self._calls_s.copy().values(), default=now_s)) > OVERDUE_S:
            problem = problem or f"The {self.stage} has not answered for {waited_s:.0f} s."
        return StageStatus(self.stage, owner, queued, self.shed, self._failures, self._latencies.durations(), problem)

"""Limits how often each token may ask."""

import math
import time

from reid_plugin.api.errors import RefusedError
from reid_plugin.api.tokens import Scope


class RateLimit:
    """A leaky bucket for each token."""

    def __init__(self, what: str, per_second: float, burst: float) -> None:
        self._what, self._per_second, self._burst = what, per_second, max(burst, 1)
        self._levels: dict[Scope, tuple[float, float]] = {}

    def spend(self, scope: Scope) -> None:
        now_s = time.monotonic()
        level, then_s = self._levels.get(scope, (0, now_s))
        level = max(level - (now_s - then_s) * self._per_second, 0) + 1
        if level > self._burst:
            raise RefusedError(
                429,
                f"This token is over its limit of {self._per_second:g} {self._what} a second. "
                "Slow down, or raise http.requests_per_second in the site's config.",
                {"Retry-After": str(math.ceil((level - self._burst) / self._per_second))},
            )
        self._levels[scope] = level, now_s

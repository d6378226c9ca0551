"""Deletes what a store has held for too long."""

import time

from reid_plugin.stores.contract import Store

DEFAULT_HOURS = 72
MAX_SWEEP_INTERVAL_S = 60.0
MAX_SCRUB_INTERVAL_S = 3600.0


class Retention:
    def __init__(self, hours: float | None) -> None:
        """Without `hours`, it is what the store was last told."""
        self._hours = hours
        self._next_sweep_s = self._next_scrub_s = 0.0
        self._scrubbed_at = 0

    def expire(self, store: Store) -> float:
        """Gives the retention in seconds."""
        retention_s = 3600 * (store.retention_hours(self._hours) or DEFAULT_HOURS)
        store.expire(retention_s)
        return retention_s

    def keep(self, store: Store) -> None:
        """Call it often. When that is due, it expires records, and has their bytes taken off the disk."""
        if time.monotonic() < self._next_sweep_s:
            return
        retention_s = self.expire(store)
        now_s, deleted_at = time.monotonic(), store.head().deleted_at
        self._next_sweep_s = now_s + min(retention_s / 10, MAX_SWEEP_INTERVAL_S)
        if now_s >= self._next_scrub_s and deleted_at != self._scrubbed_at:
            store.scrub()
            self._scrubbed_at, self._next_scrub_s = deleted_at, now_s + min(retention_s, MAX_SCRUB_INTERVAL_S)

"""Calls one callback from a thread of its own, so that it can hold up neither tracking nor other callbacks."""

import logging
from collections.abc import Callable, Collection
from typing import get_args

from reid_plugin.plugin.inputs import InputError
from reid_plugin.plugin.told import Event, Kind
from reid_plugin.plugin.worker import Worker

log = logging.getLogger(__name__)

KINDS = get_args(Kind)
MAX_QUEUED = 10_000


class Subscription:
    def __init__(self, callback: Callable[[Event], object], kinds: Collection[str] | None) -> None:
        self._kinds = {kinds} if isinstance(kinds, str) else set(KINDS if kinds is None else kinds)
        if unknown := self._kinds.difference(KINDS):
            raise InputError("kinds", f"some of {', '.join(KINDS)}", ", ".join(sorted(map(repr, unknown))))
        if not callable(callback):
            raise InputError("callback", "a function", type(callback).__name__)
        self._callback = callback
        self._worker = Worker("a subscription", self._call, MAX_QUEUED)

    @property
    def is_open(self) -> bool:
        return not self._worker.is_stopped

    def cancel(self) -> None:
        """No call begins after this."""
        self._worker.stop()

    def put(self, event: Event) -> None:
        if event.kind in self._kinds and self._worker.put(event) and self._worker.drops == 1:
            log.warning("%r is %d events behind, and loses the oldest. Make it quicker.", self._callback, MAX_QUEUED)

    def flush(self, timeout_s: float) -> bool:
        return self._worker.flush(timeout_s)

    def _call(self, event: Event) -> None:
        try:
            self._callback(event)
        except Exception:
            log.exception("%r has failed on %s. It still gets the next events.", self._callback, event)

"""Carries events to one receiver, in order and each at least once.

The store's events are the queue, so nothing piles up here, and tracking neither knows of a receiver nor waits for one.
"""

import asyncio
import logging
import math
import random
import time
import uuid
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from aiohttp import ClientSession

from reid_plugin.api.feed import OUTAGE_POLL_S, POLL_S, events_after
from reid_plugin.config import WebhookConfig
from reid_plugin.live.threads import Crew
from reid_plugin.records import folded_name
from reid_plugin.site import WebhookStatus
from reid_plugin.stores.contract import Store, StoreError
from reid_plugin.webhooks.delivery import UndeliveredError, deliver, open_session

log = logging.getLogger(__name__)

LEASE_S = 30.0
"""Longer than a renewal and an attempt. If a courier dies, another takes over after this."""
RENEWAL_S = 5.0
SAVE_S = 1.0
"""Not after each event, or a backlog would keep the store's one writer busy. A crash repeats what came since."""
FIRST_WAIT_S, MAX_WAIT_S = 1.0, 60.0
LOOKAHEAD = 16
MAX_CPU_SHARE = 0.2
"""Of a core. A backlog would otherwise take a whole one from tracking."""


def enrol(name: str, store: Store) -> None:
    """Have a new webhook start from now, however long its courier takes to come up."""
    store.hold_cursor(folded_name(name), "", 0)


class Courier:
    """Any number may run for one webhook. The one that holds its cursor in the store delivers."""

    def __init__(self, name: str, config: WebhookConfig, open_store: Callable[[], Store], crew: Crew) -> None:
        self.status = WebhookStatus(name)
        self._config, self._open_store, self._stopping = config, open_store, crew.stopping
        self._name, self._holder = folded_name(name), uuid.uuid4().hex
        self._cursor: int | None = None
        """The last event that is done with. None while another courier has the turn."""
        self._saved: int | None = None
        self._held_s = self._retry_s = -math.inf
        self._wait_s = FIRST_WAIT_S
        crew.start(lambda: asyncio.run(self._run()))

    async def _run(self) -> None:
        """It has this loop to itself, so calls to the store may block."""
        async with open_session() as session:
            while not self._stopping.is_set():
                # The API reports a store that is away.
                with suppress(StoreError), closing(self._open_store()) as store:
                    while not self._stopping.is_set():
                        before_s = time.thread_time()
                        wait_s = await self._step(store, session)
                        await asyncio.sleep(max(wait_s, (time.thread_time() - before_s) * (1 / MAX_CPU_SHARE - 1)))
                    self._hold(store, 0)
                    return
                await asyncio.sleep(OUTAGE_POLL_S)

    async def _step(self, store: Store, session: ClientSession) -> float:
        """Make one attempt, if any is due. Gives how long to wait for the next step."""
        if time.monotonic() - self._held_s >= (RENEWAL_S if self._cursor == self._saved else SAVE_S):
            self._hold(store, LEASE_S)
        if self._cursor is None:
            self.status = replace(self.status, backlog=0, problem=None)
            return POLL_S
        self.status = replace(self.status, backlog=max(store.event_range()[1] - self._cursor, 0))
        if time.monotonic() < self._retry_s:
            return POLL_S
        # Read anew for each attempt, so that nothing goes out of somebody who has been erased meanwhile.
        events, end = events_after(store, self._cursor, LOOKAHEAD)
        event = next((each for each in events if each["kind"] in (*self._config.events, "gap")), None)
        if event is None:
            self._cursor = end
            self._recover()
            return 0 if events else POLL_S
        try:
            await deliver(session, self._config, event)
        except UndeliveredError as error:
            self._fail(error)
        else:
            self._cursor, self.status = event["id"], replace(self.status, delivered=self.status.delivered + 1)
            self._recover()
        return 0

    def _hold(self, store: Store, lease_s: float) -> None:
        asked_s = time.monotonic()
        self._cursor = self._saved = store.hold_cursor(self._name, self._holder, lease_s, self._cursor)
        self._held_s = asked_s

    def _fail(self, error: UndeliveredError) -> None:
        wait_s = max(self._wait_s * random.uniform(0.8, 1), error.retry_after_s)
        self._retry_s, self._wait_s = time.monotonic() + wait_s, min(2 * self._wait_s, MAX_WAIT_S)
        problem = f"The webhook {self.status.name} is failing, and its events wait. {error}"
        if problem != self.status.problem:
            log.warning("%s", problem)
        self.status = replace(self.status, failures=self.status.failures + 1, problem=problem)

    def _recover(self) -> None:
        if self.status.problem:
            log.warning("The webhook %s is no longer held up.", self.status.name)
        self._wait_s, self.status = FIRST_WAIT_S, replace(self.status, problem=None)

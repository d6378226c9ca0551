"""The store's events as a server-sent stream."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

from reid_plugin.api.backend import Backend
from reid_plugin.api.names import track_id
from reid_plugin.records import Event
from reid_plugin.site import UnavailableError
from reid_plugin.stores.contract import PAGE, Store, StoreError

POLL_S = 0.2
OUTAGE_POLL_S = 1.0
KEEP_ALIVE_S = 10.0
KEEP_ALIVE = ": keep-alive\n\n"

Told = dict[str, Any]
"""An event or a notice, as callers get it in JSON."""


async def follow(backend: Backend, cursor: int) -> AsyncIterator[str]:
    """Never ends."""
    yield f"id: {cursor}\n\n"  # A client that is cut off before the first event resumes from here.
    sent_s, was_away = time.monotonic(), False
    while True:
        try:
            news, cursor = await backend.polls.run(partial(backend.use_store, partial(events_after, cursor=cursor)))
        except (StoreError, UnavailableError) as error:
            news = [] if was_away else [{"kind": "unavailable", "message": str(error)}]
            was_away = True
        else:
            if was_away:
                news.insert(0, {"kind": "available", "message": "The store is back."})
            was_away = False
        if news or time.monotonic() - sent_s >= KEEP_ALIVE_S:
            yield "".join(map(_message, news)) or KEEP_ALIVE
            sent_s = time.monotonic()
        if len(news) < PAGE:
            await asyncio.sleep(OUTAGE_POLL_S if was_away else POLL_S)


def events_after(store: Store, cursor: int, limit: int = PAGE) -> tuple[list[Told], int]:
    """What follows a cursor, which may be a gap, and the cursor that follows that."""
    events = store.events(cursor, limit)
    lost, highest = store.event_range()  # Asked second, or events that expire between the calls would go unnoticed.
    if cursor < lost:
        return [_gap(lost, f"The events after {cursor}, up to {lost}, are no longer kept.")], lost
    if cursor > highest:
        return [_gap(highest, f"The store has no event {cursor}, so it may have been restored or replaced.")], highest
    return [_event(number, event) for number, event in events], events[-1][0] if events else cursor


def _gap(number: int, cause: str) -> Told:
    return {"kind": "gap", "id": number, "message": f"{cause} Read /v1/identities again."}


def _event(number: int, event: Event) -> Told:
    return {
        "kind": event.kind,
        "id": number,
        "time": event.time_s,
        "identity": event.identity,
        "previous": event.previous,
        "camera": event.key.camera if event.key else None,
        "track": track_id(event.key) if event.key else None,
    }


def _message(told: Told) -> str:
    number = f"id: {told['id']}\n" if "id" in told else ""
    return f"{number}event: {told['kind']}\ndata: {json.dumps(told)}\n\n"

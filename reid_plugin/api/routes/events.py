"""Opens a stream of events."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from fastapi.responses import StreamingResponse

from reid_plugin.api.backend import MAX_STREAMS, Backed
from reid_plugin.api.errors import documented
from reid_plugin.api.feed import follow
from reid_plugin.api.pages import MAX_NUMBER
from reid_plugin.site import UnavailableError

MEDIA_TYPE = "text/event-stream"

router = APIRouter(responses=documented(422))


async def _hold_stream(backend: Backed) -> AsyncIterator[None]:
    if backend.open_streams >= MAX_STREAMS:
        raise UnavailableError(f"The limit of {MAX_STREAMS} open event streams is reached. Close one, or share it.")
    backend.open_streams += 1
    try:
        yield
    finally:
        backend.open_streams -= 1


@router.get(
    "/v1/events",
    dependencies=[Depends(_hold_stream)],
    response_class=StreamingResponse,
    responses={200: {"content": {MEDIA_TYPE: {"schema": {"type": "string"}}}}},
)
async def stream_events(
    backend: Backed,
    after: Annotated[int | None, Query(ge=0, le=MAX_NUMBER, description="By default, now. 0 gives all.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_NUMBER, description="Overrides `after`.")] = None,
) -> StreamingResponse:
    """Server-sent events, whose data is JSON with `kind`, `id`, `time`, `identity`, `previous`, `camera` and `track`.

    The kinds are `new`, `identified`, `entered`, `split`, `merged` and `erased`.
    The notices `gap`, `unavailable` and `available` hold a `message` instead.
    """
    if last_event_id is not None:
        cursor = last_event_id
    elif after:
        cursor = after
    else:
        lost, highest = await backend.query(lambda store: store.event_range())
        cursor = highest if after is None else lost
    # Without the header, nginx holds events back until its buffer is full.
    return StreamingResponse(follow(backend, cursor), media_type=MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})

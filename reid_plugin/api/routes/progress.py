"""Tells a client how far the store has come."""

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.api.errors import documented
from reid_plugin.api.guard import BEARER

router = APIRouter(dependencies=[Depends(BEARER)], responses=documented(401, 403, 429, 503))


class Progress(BaseModel):
    end: float = Field(description="The latest time ever stored, or 0. A replay without a date goes after it.")
    last_event: int = Field(description="The id of the latest event, or 0.")


@router.get("/v1/progress")
async def read_progress(backend: Backed) -> Progress:
    """Any token may ask."""
    return await backend.query(lambda store: Progress(end=store.head().end_s, last_event=store.event_range()[1]))

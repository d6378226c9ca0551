"""How each webhook is doing."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.api.pages import Page

router = APIRouter()


class Webhook(BaseModel):
    """Counts run from when the API's process started."""

    id: str
    delivered: int
    failures: int = Field(description="Attempts that failed.")
    backlog: int = Field(description="Events of any kind since the last one that is done with.")
    problem: str | None = Field(description="Why its events wait, and the fix.")


@router.get("/v1/webhooks")
async def list_webhooks(backend: Backed) -> Page[Webhook]:
    """In the config's order, on one page. It works while the store is away."""
    items = [Webhook.model_validate(vars(status) | {"id": status.name}) for status in backend.webhooks()]
    return Page[Webhook](items=items, next=None)

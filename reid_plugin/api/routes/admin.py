"""Erases people, and shows the audit log."""

from contextlib import suppress

from fastapi import APIRouter
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.api.errors import RefusedError, documented
from reid_plugin.api.guard import Calling
from reid_plugin.api.names import IdentityId
from reid_plugin.api.pages import DEFAULT_LIMIT, Cursor, Limit, Page
from reid_plugin.site import Site, UnavailableError
from reid_plugin.stores.contract import Store, StoreError

router = APIRouter(responses=documented(422))


class Erasure(BaseModel):
    id: int
    track_count: int = Field(description="How many tracks were deleted.")
    message: str = Field(description="When the bytes are gone from the disk.")


class Audited(BaseModel):
    id: int
    time: float
    action: str
    actor: str = Field(description="For a request, the token's scope and the client's address.")
    identities: list[int]


@router.delete("/v1/identities/{identity}", responses=documented(404))
async def erase_identity(backend: Backed, caller: Calling, identity: IdentityId) -> Erasure:
    """Deletes a person's tracks, vectors, pictures, aliases and events, under any of their ids. It is audited."""
    return await backend.erasures.run(
        lambda: backend.use_store(lambda store: _erase(backend.site, store, identity, caller.actor))
    )


@router.get("/v1/audit")
async def list_audit(backend: Backed, cursor: Cursor = 0, limit: Limit = DEFAULT_LIMIT) -> Page[Audited]:
    """Searches, merges, splits, erasures, backups and restores, oldest first."""
    entries = await backend.query(lambda store: store.audit_entries(cursor, limit + 1))
    items = [
        Audited(id=number, time=entry.time_s, action=entry.action, actor=entry.actor, identities=list(entry.identities))
        for number, entry in entries
    ]
    return Page[Audited].of(items, limit, lambda last: last.id)


def _erase(site: Site, store: Store, identity: int, actor: str) -> Erasure:
    """One piece of work, so that a caller who hangs up cannot leave it half done."""
    count = store.erase(identity, actor)
    if not count:
        raise RefusedError(404, f"There is no identity {identity}. It may have expired or been erased: see /v1/audit.")
    with suppress(StoreError, UnavailableError):
        site.refresh()
    try:
        message = store.scrub()
    except StoreError as error:
        message = f"The person is erased, but the bytes may stay on the disk. {error}"
    return Erasure(id=identity, track_count=count, message=message)

"""The people whom the store knows."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.api.errors import RefusedError, documented
from reid_plugin.api.names import IdentityId, Printable, track_id
from reid_plugin.api.pages import DEFAULT_LIMIT, Cursor, Limit, Page
from reid_plugin.api.presences import Seen, Visit, visits
from reid_plugin.config import MAX_NAME_LENGTH
from reid_plugin.records import Presence, Tracklet
from reid_plugin.stores.contract import NoIdentityError, Store, find_presence
from reid_plugin.tracking.gallery.thumbnail import LATEST_SPAN_COUNT, select_thumbnail_tracklet

MAX_JOURNEY_TRACKS = 1000

SeenBy = Annotated[str, Query(max_length=MAX_NAME_LENGTH, description="Only those whom it has seen."), Printable]

router = APIRouter(responses=documented(422))


class Identity(BaseModel):
    id: int
    track_count: int
    first_seen: Seen
    last_seen: Seen


class IdentityDetail(Identity):
    aliases: list[int] = Field(description="The ids that were merged into it.")
    journey: list[Visit] = Field(description="In the order of their starts.")
    journey_is_cut: bool = Field(description=f"Whether it omits tracks before the latest {MAX_JOURNEY_TRACKS}.")


class TrackSpan(BaseModel):
    id: str
    camera: str
    start: float
    end: float


@router.get("/v1/identities")
async def list_identities(
    backend: Backed,
    order: Annotated[Literal["id", "recent"], Query(description="`recent` gives the one seen last first.")] = "id",
    camera: SeenBy = "",
    cursor: Cursor = 0,
    limit: Limit = DEFAULT_LIMIT,
) -> Page[Identity]:
    """Without those that were merged into others."""
    by_id = order == "id"
    presences = await backend.query(
        lambda store: (store.identities if by_id else store.recent)(cursor, limit + 1, camera or None)
    )
    return Page[Identity].of(list(map(_identity, presences)), limit, lambda last: last.id if by_id else cursor + limit)


@router.get("/v1/identities/{identity}", responses=documented(404))
async def read_identity(backend: Backed, identity: IdentityId) -> IdentityDetail:
    """A merged id answers with the identity that it is now part of."""
    return await backend.query(lambda store: _detail(store, identity))


@router.get("/v1/identities/{identity}/tracks", responses=documented(404))
async def list_tracks(
    backend: Backed, identity: IdentityId, cursor: Cursor = 0, limit: Limit = DEFAULT_LIMIT
) -> Page[TrackSpan]:
    """The track that ended last comes first, so one can come twice if the person is seen between two pages."""
    spans = await backend.query(lambda store: store.spans(_presence(store, identity).identity, cursor, limit + 1))
    items = [TrackSpan(id=track_id(key), camera=key.camera, start=start, end=end) for key, start, end in spans]
    return Page[TrackSpan].of(items, limit, lambda _: cursor + limit)


@router.get(
    "/v1/identities/{identity}/picture",
    response_class=Response,
    responses=documented(404) | {200: {"content": {"image/jpeg": {}}}},
)
async def read_portrait(backend: Backed, identity: IdentityId) -> Response:
    """The clearest crop of one of its latest long tracks."""

    def read_tracklet(store: Store) -> Tracklet | None:
        spans = store.spans(_presence(store, identity).identity, limit=LATEST_SPAN_COUNT)
        return select_thumbnail_tracklet(store, spans)

    tracklet = await backend.query(read_tracklet)
    if not tracklet:
        raise RefusedError(404, f"No picture of identity {identity} is stored. Ask again when it has been seen again.")
    return Response(tracklet.picture_jpeg, media_type="image/jpeg")


def _presence(store: Store, identity: int) -> Presence:
    if presence := find_presence(store, identity):
        return presence
    raise NoIdentityError(identity)


def _identity(presence: Presence) -> Identity:
    return Identity(
        id=presence.identity, track_count=presence.count, first_seen=Seen.first(presence), last_seen=Seen.last(presence)
    )


def _detail(store: Store, identity: int) -> IdentityDetail:
    presence = _presence(store, identity)
    spans = store.spans(presence.identity, limit=MAX_JOURNEY_TRACKS + 1)
    return IdentityDetail(
        **dict(_identity(presence)),
        aliases=sorted(store.aliases([presence.identity]).keys() - {presence.identity}),
        journey=visits(spans[:MAX_JOURNEY_TRACKS]),
        journey_is_cut=len(spans) > MAX_JOURNEY_TRACKS,
    )

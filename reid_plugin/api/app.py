"""Puts the application together."""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastapi import Depends, FastAPI
from starlette.types import ASGIApp

from reid_plugin.api.backend import Backend, Webhooks
from reid_plugin.api.errors import documented, handle_errors
from reid_plugin.api.guard import BEARER, Guard, needs
from reid_plugin.api.routes import (
    admin,
    cameras,
    console,
    corrections,
    crops,
    events,
    health,
    identities,
    metrics,
    pairs,
    progress,
    search,
    token,
    topology,
    tracks,
    webhooks,
)
from reid_plugin.api.tokens import Tokens
from reid_plugin.config import HttpConfig
from reid_plugin.site import Site
from reid_plugin.stores.contract import Store


def create_app(
    site: Site, open_store: Callable[[], Store], tokens: Tokens, http: HttpConfig, hooks: Webhooks = list
) -> ASGIApp:
    """Does no I/O and needs no lifespan events. It must be served from one event loop."""
    app = FastAPI(
        title="reid-plugin",
        summary="Tells who is the same person across many cameras. Times are Unix seconds.",
        version="1",
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        # FastAPI would record requests, and so cameras and identities, with any OpenTelemetry provider in the process.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.backend = Backend(site, open_store, http, hooks)
    handle_errors(app)

    guarded = documented(401, 403, 429, 503)
    app.include_router(health.router, responses=documented(403, 503))
    app.include_router(console.router)
    app.include_router(token.router)
    app.include_router(progress.router)
    for reading in (cameras, identities, tracks, events, search, pairs, topology, webhooks, metrics):
        app.include_router(reading.router, dependencies=[needs("read")], responses=guarded)
    app.include_router(crops.router, dependencies=[needs("ingest")], responses=guarded)
    for changing in (admin, corrections):
        app.include_router(changing.router, dependencies=[needs("admin")], responses=guarded)

    @cache
    def description() -> dict[str, Any]:
        schema = app.openapi()
        schema["components"]["schemas"] |= crops.SCHEMAS | corrections.SCHEMAS
        return schema

    @app.get("/openapi.json", dependencies=[Depends(BEARER)], responses=documented(401, 403, 429))
    async def describe_api() -> dict[str, Any]:
        """This description. Any token may read it."""
        return description()

    return Guard(app, tokens, http, open_paths={health.PATH, *console.FILES})

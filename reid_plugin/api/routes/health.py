"""Tells anybody whether the service is well, and nothing more."""

import asyncio
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from reid_plugin.api.backend import Backed
from reid_plugin.site import UnavailableError

PATH = "/healthz"

router = APIRouter()


class Health(BaseModel):
    status: Literal["ok"]


@router.get(PATH)
async def check_health(backend: Backed) -> Health:
    """Needs no token. A camera's own trouble does not count."""
    store_problem, site_is_well = await asyncio.gather(backend.store_problem.get(), backend.site_is_well.get())
    causes = ["The store is away."] if store_problem else []
    if not site_is_well:
        causes.append("A part of the pipeline is away.")
    if causes:
        raise UnavailableError(" ".join([*causes, "/v1/cameras gives the cause and the fix."]))
    return Health(status="ok")

"""Tells a client what its token may do."""

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.api.errors import documented
from reid_plugin.api.guard import BEARER, Calling
from reid_plugin.api.tokens import Scope

router = APIRouter(dependencies=[Depends(BEARER)], responses=documented(401, 403, 429))


class Token(BaseModel):
    scope: Scope
    requests_per_second: float = Field(description="Its limit, which all who use it share.")


@router.get("/v1/token")
async def read_token(backend: Backed, caller: Calling) -> Token:
    """Any token may ask. It works while the store and the pipeline are away."""
    return Token(scope=caller.scope, requests_per_second=backend.requests_per_second)

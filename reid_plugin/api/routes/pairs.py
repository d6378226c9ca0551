"""Which pair metrics are in use."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from reid_plugin.api.backend import Backed
from reid_plugin.site import LearnedPairs

router = APIRouter()


class Pairs(BaseModel):
    bundle: str | None = Field(description="Its folder, with symbolic links followed. Null without a model.")
    digest: str | None = Field(description="The SHA-256 of its pair metrics. Null if it has none.")
    since: float = Field(description="When the service started, or last took another bundle.")
    cameras: list[str] = Field(description="Those that the metrics were fitted for. A single metric has none.")
    known: list[str] = Field(description="The site's cameras that are among them.")
    unknown: list[str] = Field(description="The site's cameras that are new to them, and so get the site's metric.")
    own_pairs: list[tuple[str, str]] = Field(description="The pairs of `cameras` that have a metric of their own.")
    note: str | None = Field(description="What follows for the unknown cameras, and the fix.")
    refusal: str | None = Field(description="Why the config's model is not the one in use.")
    learned: LearnedPairs | None = Field(description="Metrics that the site has learned and validated, or null.")


@router.get("/v1/pairs")
async def describe_pairs(backend: Backed) -> Pairs:
    """As the association sees it. It works while the store is away."""
    status = await backend.pairs()
    return Pairs.model_validate(vars(status) | {"since": status.since_s})

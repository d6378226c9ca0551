"""How the cameras lie, as far as the association knows."""

from fastapi import APIRouter
from pydantic import Field

from reid_plugin.api.backend import Backed
from reid_plugin.topology import Topology

router = APIRouter()


class TopologyInUse(Topology):
    distrusted: list[tuple[str, str]] = Field(description="The overlaps whose positions do not agree, and are ignored.")


@router.get("/v1/topology")
async def describe_topology(backend: Backed) -> TopologyInUse:
    """What the config states, over what the service has learned, over the bundle's."""
    status = await backend.pairs()
    return TopologyInUse(**dict(status.topology or ()), distrusted=list(status.distrusted))

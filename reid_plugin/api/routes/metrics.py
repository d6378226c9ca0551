"""Serves Prometheus."""

import asyncio

from fastapi import APIRouter, Response
from prometheus_client import generate_latest

from reid_plugin.api.backend import Backed
from reid_plugin.api.collector import SiteCollector

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

router = APIRouter()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def read_metrics(backend: Backed) -> Response:
    """Prometheus metrics of each camera and stage. It works while the store is away."""
    status, store_problem = await asyncio.gather(backend.status(), backend.store_problem.get())
    collector = SiteCollector(status, backend.webhooks(), store_is_up=store_problem is None)
    text = await asyncio.to_thread(generate_latest, collector)
    return Response(text, media_type=CONTENT_TYPE)

"""Reads a request's body, within limits."""

import asyncio
from typing import Any

from fastapi import Request
from pydantic import BaseModel, ValidationError
from pydantic.json_schema import models_json_schema
from starlette.requests import ClientDisconnect

from reid_plugin.api.errors import RefusedError, invalid

MIB = 2**20
TIMEOUT_S = 30
REFERENCE = "#/components/schemas/{model}"


async def read_body(request: Request, max_bytes: int) -> bytes:
    """Routes call this instead of declaring a body, which FastAPI would read before it checks the scope."""
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)
    body = bytearray()
    try:
        async with asyncio.timeout(TIMEOUT_S):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body), max_bytes)
    except TimeoutError, ClientDisconnect:
        raise RefusedError(408, f"The body did not arrive within {TIMEOUT_S} s. Send smaller images.") from None
    return bytes(body)


def parsed[T: BaseModel](model: type[T], body: bytes) -> T:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise invalid(error.errors(include_url=False)) from None


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """A route's `openapi_extra` for such a body. It refers to the model's `schemas`."""
    schema = {"$ref": REFERENCE.format(model=model.__name__)}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def schemas(*models: type[BaseModel]) -> dict[str, Any]:
    return dict(models_json_schema([(model, "validation") for model in models], ref_template=REFERENCE)[1]["$defs"])


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise RefusedError(413, f"The body is over the limit of {max_bytes // MIB} MiB. Send smaller images, as JPEG.")

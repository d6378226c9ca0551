"""Finds a person by a photo."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from reid_plugin.api.backend import Backed
from reid_plugin.api.bodies import read_body
from reid_plugin.api.errors import RefusedError, documented
from reid_plugin.api.guard import Calling
from reid_plugin.api.images import photo_bgr
from reid_plugin.api.matches import Matches, audited_matches
from reid_plugin.api.questions import Question
from reid_plugin.photos import MAX_PHOTO_BYTES

BODY = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}

router = APIRouter(responses=documented(408, 409, 413, 415, 422))


@router.post("/v1/search", openapi_extra={"requestBody": BODY})
async def search(backend: Backed, caller: Calling, request: Request, question: Annotated[Question, Query()]) -> Matches:
    """The likeliest identities for the person in a JPEG, PNG, WebP or BMP image. Each search is audited."""
    backend.search_rate.spend(caller.scope)
    body, query = await read_body(request, MAX_PHOTO_BYTES), question.query()
    if body.startswith(b"--"):
        raise RefusedError(415, "The body is a form. Send the image's bytes alone: curl --data-binary @photo.jpg")
    found = await backend.searches.run(lambda: backend.site.search(photo_bgr("The body", body), query))
    return await backend.query(lambda store: audited_matches(store, found, query, caller.actor))

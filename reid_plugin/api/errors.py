"""The one shape in which a request is refused."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from reid_plugin.errors import UserError
from reid_plugin.site import ConflictError, UnavailableError
from reid_plugin.stores.contract import NoIdentityError, StoreError

RETRY_AFTER_S = 2
MAX_QUOTE_LENGTH = 60
MEANINGS = {
    401: "The token is missing or wrong.",
    403: "The token lacks the scope, or plain HTTP was used outside loopback.",
    404: "It never existed, has expired, or was erased.",
    408: "The body came too slowly.",
    409: "The request does not fit the site as it stands.",
    413: "The body or an image is over its limit.",
    415: "An image cannot be decoded.",
    422: "A parameter or the body is invalid.",
    429: "Too many requests. `Retry-After` says how many seconds to wait.",
    503: "A part of the service is away or overloaded. `Retry-After` says how many seconds to wait.",
}


class Error(BaseModel):
    message: str


class RefusedError(UserError):
    """The message names the cause and the fix."""

    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.response = JSONResponse({"message": message}, status, headers)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Errors, as a route's `responses`."""
    return {status: {"model": Error, "description": MEANINGS[status]} for status in statuses}


def invalid(errors: Sequence[Mapping[str, Any]]) -> RefusedError:
    """Words the first of pydantic's errors."""
    error = errors[0]
    place = _shortened(".".join(map(str, error["loc"]))) or "The body"
    if error["type"] == "value_error":
        return RefusedError(422, f"{place}: {error['ctx']['error']}.")
    is_quotable = isinstance(error["input"], str | float | int) and error["type"] != "json_invalid"
    found = f", found {_shortened(repr(error['input']))}" if is_quotable else ""
    return RefusedError(422, f"{place}: {error['msg']}{found}. Send it as /openapi.json describes.")


def handle_errors(app: FastAPI) -> None:
    expected = RefusedError, RequestValidationError, HTTPException, ConflictError, StoreError, UnavailableError
    for kind in (*expected, NoIdentityError, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> JSONResponse:
    return _refusal(error).response


def _refusal(error: Exception) -> RefusedError:
    match error:
        case RefusedError():
            return error
        case RequestValidationError():
            return invalid(error.errors())
        case HTTPException(status_code=status):
            message = f"{HTTPStatus(status).phrase}. /openapi.json lists the routes and their methods."
            return RefusedError(status, message, error.headers)
        case NoIdentityError():
            return RefusedError(404, str(error))
        case ConflictError():
            return RefusedError(409, str(error))
        case StoreError() | UnavailableError():
            return RefusedError(503, str(error), {"Retry-After": str(RETRY_AFTER_S)})
    return RefusedError(500, "The service has a bug. Report it, with the traceback from its log.")


def _shortened(text: str) -> str:
    return text if len(text) <= MAX_QUOTE_LENGTH else text[:MAX_QUOTE_LENGTH] + "..."

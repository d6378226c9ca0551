"""Decides who may ask what, before any body is read."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer
from starlette import types as asgi
from starlette.datastructures import MutableHeaders
from starlette.websockets import WebSocketClose

from reid_plugin.api.errors import RefusedError
from reid_plugin.api.rates import RateLimit
from reid_plugin.api.tokens import VARIABLES, Scope, Tokens
from reid_plugin.config import HttpConfig, is_loopback

CALLER = "reid.caller"
MAX_ADDRESS_LENGTH = 64
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
BEARER = HTTPBearer(scheme_name="bearer", auto_error=False, description="The admin token has every scope.")


@dataclass(frozen=True)
class Caller:
    scope: Scope
    address: str

    @property
    def actor(self) -> str:
        """Its name in the audit log. The address is cut because a proxy passes on any text as one."""
        return f"{self.scope}@{self.address[:MAX_ADDRESS_LENGTH]}"


class Guard:
    """Wraps the whole application, so that a path needs a token whether or not a route asks for one."""

    def __init__(self, app: asgi.ASGIApp, tokens: Tokens, http: HttpConfig, open_paths: Container[str]) -> None:
        self._app, self._tokens, self._http, self._open_paths = app, tokens, http, open_paths
        self._rate = RateLimit("requests", http.requests_per_second, burst=http.requests_per_second)

    async def __call__(self, scope: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        async def send_with_headers(message: asgi.Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        app = WebSocketClose() if scope["type"] == "websocket" else self._app
        if scope["type"] == "http":
            try:
                self._admit(Request(scope))
            except RefusedError as refusal:
                app = refusal.response
        await app(scope, receive, send_with_headers)

    def _admit(self, request: Request) -> None:
        if not self._is_private(request):
            raise RefusedError(
                403,
                "Plain HTTP is served on loopback only. Set http.tls_certificate and http.tls_key in the site's config "
                "and use https, or set http.behind_tls_proxy if a proxy provides TLS.",
            )
        if request.scope["path"].removeprefix(request.scope.get("root_path", "")) in self._open_paths:
            return
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        scope = self._tokens.scope_of(token.strip()) if scheme.lower() == "bearer" else None
        if scope is None:
            raise RefusedError(
                401,
                "The token is missing or wrong. Send the header 'Authorization: Bearer TOKEN', "
                "with the service's REID_TOKEN or the token that it showed when it started.",
                {"WWW-Authenticate": "Bearer"},
            )
        self._rate.spend(scope)
        request.scope[CALLER] = Caller(scope, _host(request, "client"))

    def _is_private(self, request: Request) -> bool:
        if self._http.behind_tls_proxy:
            return True
        came_to_loopback = is_loopback(_host(request, "server"))
        if request.scope.get("scheme") != "https":
            return came_to_loopback and is_loopback(_host(request, "client"))
        # With FORWARDED_ALLOW_IPS set, uvicorn takes the scheme from a stranger's header.
        return came_to_loopback or bool(self._http.tls_certificate) or "x-forwarded-proto" not in request.headers


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope[CALLER]
    return caller


Calling = Annotated[Caller, Depends(_caller)]


def needs(scope: Scope) -> Any:
    """A route's dependency, which also names the scope in OpenAPI."""

    async def check(caller: Calling, _: Annotated[object, Depends(BEARER)]) -> None:
        if caller.scope not in (scope, "admin"):
            raise RefusedError(
                403, f"This needs the {scope} scope, and the token's is {caller.scope}. Use {VARIABLES[scope]}."
            )

    return Security(check, scopes=[scope])


def _host(request: Request, end: str) -> str:
    return str((request.scope.get(end) or ["unknown"])[0])

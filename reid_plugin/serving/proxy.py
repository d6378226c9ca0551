"""Mends what Serve's HTTP proxy does before a request reaches the API's guards. Call these in the proxy's process."""

from typing import Any

from ray.serve._private.proxy import HTTPProxy
from ray.serve._private.proxy_request_response import ASGIProxyRequest
from starlette.types import Message, Receive

MAX_BODY_BYTES = 17 * 2**20
"""More than any route takes, so that the API sees enough of a body to refuse it."""


def close_proxy_routes() -> None:
    """It would answer /-/healthz and /-/routes to anybody."""
    for name in ("is_health_request", "is_route_request"):
        setattr(ASGIProxyRequest, name, False)


def limit_proxy_buffer() -> None:
    """It would read a body of any size into memory, as fast as that is sent."""
    forward = HTTPProxy.proxy_asgi_receive

    async def forward_some(proxy: HTTPProxy, receive: Receive, queue: Any) -> int | None:
        size = 0

        async def receive_some() -> Message:
            nonlocal size
            message = await receive()
            while size > MAX_BODY_BYTES and message["type"] == "http.request":
                message = await receive()
            size += len(message.get("body", b""))
            return message

        return await forward(proxy, receive_some, queue)

    HTTPProxy.proxy_asgi_receive = forward_some  # type: ignore[assignment, method-assign]

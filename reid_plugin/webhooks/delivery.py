"""One attempt to post one event, as Standard Webhooks (standardwebhooks.com) lays down."""

import asyncio
import base64
import hashlib
import hmac
import json
import math
import os
import time
from datetime import UTC, datetime
from http import HTTPStatus

import aiohttp

from reid_plugin.api.feed import Told
from reid_plugin.config import WebhookConfig, signing_keys
from reid_plugin.errors import UserError

TIMEOUT_S = 15.0
"""For the whole attempt, so that a receiver cannot stretch it by answering a byte at a time."""
MAX_RETRY_AFTER_S = 600.0


class UndeliveredError(UserError):
    """The message names the cause and the fix. It holds nothing of the URL or the answer, which may be secret."""

    def __init__(self, message: str, retry_after_s: float = 0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        headers={"Content-Type": "application/json", "User-Agent": "reid-plugin"},
        timeout=aiohttp.ClientTimeout(total=TIMEOUT_S),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
    )


async def deliver(session: aiohttp.ClientSession, config: WebhookConfig, event: Told) -> None:
    """Raises `UndeliveredError` unless the receiver answers with a 2xx status. Its body is not read."""
    body, headers = _signed(event, signing_keys(config.secret))
    try:
        url = config.url.get_secret_value()
        async with session.post(url, data=body, headers=headers, allow_redirects=False) as response:
            status, retry_after = response.status, response.headers.get("Retry-After", "")
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise UndeliveredError(_cause(error)) from None
    if status // 100 == 3:
        raise UndeliveredError(f"It answered {status}, and redirects are not followed. Give the final address as url.")
    if status == HTTPStatus.GONE:
        raise UndeliveredError("It answered 410, so it is not tried again until the service restarts.", math.inf)
    if status // 100 != 2:
        message = f"It answered {status}. Check its log, and that it has the same secret."
        raise UndeliveredError(message, min(float(retry_after), MAX_RETRY_AFTER_S) if retry_after.isdecimal() else 0)


def ping(config: WebhookConfig) -> str:
    """Try a receiver with a message that tells of nobody."""

    async def send() -> None:
        async with open_session() as session:
            await deliver(session, config, {"kind": "ping", "id": 0, "time": time.time()})

    asyncio.run(send())
    return "took a signed ping"


def _signed(event: Told, keys: list[bytes]) -> tuple[bytes, dict[str, str]]:
    now_s = int(time.time())
    happened = datetime.fromtimestamp(event.get("time", now_s), UTC)
    body = json.dumps({"type": event["kind"], "timestamp": happened.isoformat(), "data": event}).encode()
    # The same at every attempt. The number alone would come again from a new store.
    name = f"evt_{event['id']}_{hashlib.sha256(json.dumps(event).encode()).hexdigest()[:16]}"
    digests = (hmac.digest(key, f"{name}.{now_s}.".encode() + body, "sha256") for key in keys)
    signature = " ".join(f"v1,{base64.b64encode(digest).decode()}" for digest in digests)
    return body, {"webhook-id": name, "webhook-timestamp": str(now_s), "webhook-signature": signature}


def _cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return f"It did not answer within {TIMEOUT_S:g} s. Have it answer first, and do its work afterwards."
        case aiohttp.ClientConnectorCertificateError():
            return "Its certificate is not trusted for that host. Renew it, or name its authority in SSL_CERT_FILE."
        case aiohttp.ClientSSLError():
            return "TLS failed. Check that it serves https on that port."
        case aiohttp.ClientConnectorDNSError():
            return "Its host name is not known. Check url."
        case aiohttp.ClientConnectorError(errno=int(number)):
            return f"It cannot be reached ({os.strerror(number)}). Check url, and that it is running."
    return f"The exchange failed ({type(error).__name__}). Check url, and its log."

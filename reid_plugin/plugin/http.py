"""Requests to a service, on the standard library, with its refusals in plain words."""

import json
import os
import re
import selectors
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from reid_plugin.errors import UserError
from reid_plugin.site import UnavailableError

TIMEOUT_S = 25.0
"""Longer than the service takes to give up on a request, or to show that an event stream is alive."""
CONNECT_S = 3.0
RATE_PAUSE_S = 0.05
MAX_IDLE_S = 2.0
"""The service closes idle connections after five."""
MAX_REPLY_BYTES = 16 * 2**20
LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
EXAMPLE = "such as http://127.0.0.1:8000"


class Http:
    """Any thread may call it. It uses no proxy and follows no redirect, so the token goes nowhere else."""

    def __init__(self, url: str, token: str | None) -> None:
        try:
            parts = urlsplit(url := url.strip())
            self._host, self._port = parts.hostname or "", parts.port
        except AttributeError, TypeError, ValueError:
            raise UserError(f"The service's URL cannot be read. Give one {EXAMPLE}.") from None
        if parts.scheme not in ("http", "https") or not self._host or parts.username or parts.query:
            raise UserError(f"Expected a service's URL, {EXAMPLE}. Give a token as token=, and a store as store=.")
        if parts.scheme == "http" and not LOOPBACK.fullmatch(self._host):
            raise UserError(f"Plain HTTP to {self._host} would show the token and the people to others. Use https.")
        token = (token or os.environ.get("REID_TOKEN") or os.environ.get("REID_INGEST_TOKEN") or "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise UserError("The service needs its token, in printable ASCII. Give token=, or set REID_TOKEN.")
        self.url, self._root = url.rstrip("/"), parts.path.rstrip("/")
        self._headers = {"Authorization": f"Bearer {token}"}
        self._tls = ssl.create_default_context() if parts.scheme == "https" else None
        self._idle: SimpleQueue[tuple[HTTPConnection, float]] = SimpleQueue()
        self._streams: set[socket.socket] = set()
        self._is_closed = False

    def ask(self, path: str, body: bytes | None = None, timeout_s: float = TIMEOUT_S) -> dict[str, Any]:
        """GET, or with a body POST. Gives the JSON of the answer. It slows down to the token's rate."""
        due_s = time.monotonic() + timeout_s
        while True:
            with self._failures(), self._connection(timeout_s) as connection:
                connection.request("GET" if body is None else "POST", self._root + path, body, self._headers)
                response = connection.getresponse()
                data = response.read(MAX_REPLY_BYTES)
            if response.status != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() > due_s:
                return self._parsed(response, data)
            time.sleep(RATE_PAUSE_S)

    def lines(self, path: str) -> Iterator[bytes]:
        """Those of a stream, until it ends or `close` is called."""
        with self._failures(), closing(self._connect()) as connection:
            self._streams.add(stream := connection.sock)
            try:
                if self._is_closed:
                    return
                stream.settimeout(TIMEOUT_S)
                connection.request("GET", self._root + path, headers=self._headers)
                with connection.getresponse() as response:
                    if response.status != HTTPStatus.OK:
                        self._parsed(response, response.read(MAX_REPLY_BYTES))
                    while (line := response.readline(MAX_REPLY_BYTES)).endswith(b"\n"):
                        yield line
            finally:
                self._streams.remove(stream)

    def close(self) -> None:
        """It can still `ask`, but keeps no connection."""
        self._is_closed = True
        for stream in self._streams.copy():
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)
        with suppress(Empty):
            while True:
                self._idle.get_nowait()[0].close()

    @contextmanager
    def _connection(self, timeout_s: float) -> Iterator[HTTPConnection]:
        connection = self._reused() or self._connect()
        try:
            connection.sock.settimeout(timeout_s)
            yield connection
        except BaseException:
            connection.close()
            raise
        if connection.sock and not self._is_closed:
            self._idle.put((connection, time.monotonic()))
        else:
            connection.close()

    def _reused(self) -> HTTPConnection | None:
        with suppress(Empty):
            while True:
                connection, used_s = self._idle.get_nowait()
                # One that has something to read has been closed at the other end.
                if time.monotonic() - used_s < MAX_IDLE_S and not _is_readable(connection.sock):
                    return connection
                connection.close()
        return None

    def _connect(self) -> HTTPConnection:
        place = self._host, self._port or (443 if self._tls else 80)
        connection = (
            HTTPSConnection(*place, timeout=CONNECT_S, context=self._tls)
            if self._tls
            else HTTPConnection(*place, timeout=CONNECT_S)
        )
        connection.connect()
        return connection

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise UserError(
                f"The certificate of {self.url} is not trusted: {error.verify_message}. Use the name that it is for, "
                "and name a private authority's file in SSL_CERT_FILE."
            ) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise UnavailableError(
                f"The service at {self.url} does not answer: {cause}. Check the URL, or start `reid-plugin serve`."
            ) from None

    def _parsed(self, response: HTTPResponse, data: bytes) -> dict[str, Any]:
        status, reply = HTTPStatus.INTERNAL_SERVER_ERROR, None
        with suppress(ValueError):
            status = HTTPStatus(response.status)
            reply = json.loads(data)
        if status is HTTPStatus.OK and isinstance(reply, dict):
            return reply
        message = reply.get("message") if isinstance(reply, dict) else None
        if status is HTTPStatus.UNAUTHORIZED:
            raise UserError(f"The service at {self.url} refuses the token. Give its REID_TOKEN, or the one it showed.")
        if status.is_server_error or status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUEST_TIMEOUT):
            raise UnavailableError(f"The service at {self.url} cannot answer now. {message or status.phrase + '.'}")
        if message and status is not HTTPStatus.NOT_FOUND:
            raise UserError(message)
        # So does the service's own proxy while it starts or stops, which must not end the host.
        raise UnavailableError(f"{self.url} answers {status.value}, and not as reid-plugin does. Check the URL.")


def _is_readable(connection: socket.socket) -> bool:
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return bool(selector.select(0))

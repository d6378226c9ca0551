"""Downloads one file over HTTP(S), with a timeout, a checksum and a progress bar."""

import hashlib
import http.client
import logging
import urllib.request
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

from reid_plugin.drafts import replacing
from reid_plugin.terminal import STDERR_CONSOLE

log = logging.getLogger(__name__)

SOCKET_TIMEOUT_S = 20
"""Applies to the connection and to each read, not to the whole transfer."""
CHUNK_BYTES = 1 << 18


class DownloadError(Exception):
    """The request failed, or the response body was truncated or had another checksum."""


@dataclass(frozen=True)
class RemoteFile:
    """A downloadable file."""

    url: str
    sha256: str | None = None
    """The expected hex digest, or None to accept any content."""
    bearer_token: str | None = field(default=None, repr=False)
    """Sent to the host of `url` only, never to the target of a redirect."""


def download_file(remote_file: RemoteFile, path: Path) -> None:
    """Stream `remote_file` to a temporary file, verify it, and rename it to `path`. Create missing parent directories.

    Raises:
        DownloadError: The transfer or the verification failed. `path` is unchanged.
        OSError: `path` cannot be written.
    """
    digest = hashlib.sha256()
    with _open_response(remote_file) as response:
        log.info("Downloading %s", remote_file.url)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary_path:
            with temporary_path.open("wb") as file, closing(_read_chunks(response, path.name)) as chunks:
                for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
            if remote_file.sha256 not in (None, digest.hexdigest()):
                raise DownloadError(f"its SHA-256 is {digest.hexdigest()}, expected {remote_file.sha256}")


def _open_response(remote_file: RemoteFile) -> http.client.HTTPResponse:
    try:
        request = urllib.request.Request(remote_file.url)
        if remote_file.bearer_token:
            request.add_unredirected_header("Authorization", f"Bearer {remote_file.bearer_token}")
        response: http.client.HTTPResponse = urllib.request.urlopen(request, timeout=SOCKET_TIMEOUT_S)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise DownloadError(str(error)) from error
    return response


def _read_chunks(response: http.client.HTTPResponse, description: str) -> Generator[bytes]:
    """Yield the response body, and show its progress if standard error is a terminal."""
    columns = ("{task.description}", BarColumn(), DownloadColumn(), TransferSpeedColumn())
    is_hidden = not STDERR_CONSOLE.is_terminal
    with Progress(*columns, console=STDERR_CONSOLE, transient=True, redirect_stdout=False, disable=is_hidden) as bar:
        task_id = bar.add_task(description, total=response.length)
        try:
            while chunk := response.read(CHUNK_BYTES):
                yield chunk
                bar.advance(task_id, len(chunk))
        except (OSError, http.client.HTTPException) as error:
            raise DownloadError(str(error)) from error
    if response.length:  # `read(size)` does not raise when the server closes the connection before Content-Length.
        raise DownloadError(f"the connection closed with {response.length} bytes remaining")

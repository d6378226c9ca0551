"""`download_file` against a loopback server."""

import hashlib
import io
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from rich.console import Console

from reid_plugin.vision import download
from reid_plugin.vision.download import DownloadError, RemoteFile, download_file

CONTENT = bytes(range(256)) * 4096
CONTENT_SHA256 = hashlib.sha256(CONTENT).hexdigest()


class FileHandler(BaseHTTPRequestHandler):
    """Serves CONTENT. The request path selects a redirect or a fault."""

    def do_GET(self):
        self.server.authorization_by_path[self.path] = self.headers["Authorization"]
        if self.path == "/redirect":
            self.send_response(302)
            self.send_header("Location", "/file")
            self.end_headers()
            return
        self.send_response(200)
        if self.path != "/unknown-length":
            self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(CONTENT[:1000] if self.path in ("/truncated", "/stalled") else CONTENT)
        if self.path == "/stalled":
            self.server.stopping.wait()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), FileHandler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.authorization_by_path, server.stopping = {}, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.stopping.set()
        server.shutdown()


@pytest.mark.parametrize("url_path", ["/file", "/redirect", "/unknown-length"])
def test_download_file_writes_verified_content(server, tmp_path, capfd, url_path):
    path = tmp_path / "weights" / "model.pt"
    download_file(RemoteFile(server.url + url_path, CONTENT_SHA256), path)
    assert path.read_bytes() == CONTENT
    assert list(path.parent.iterdir()) == [path]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("url_path", "sha256", "message"),
    [
        ("/file", "0" * 64, f"SHA-256 is {CONTENT_SHA256}, expected 0000"),
        ("/truncated", None, f"closed with {len(CONTENT) - 1000} bytes remaining"),
        ("/stalled", None, "timed out"),
    ],
    ids=["checksum", "truncated", "stalled"],
)
def test_download_file_leaves_no_file_after_failure(server, tmp_path, monkeypatch, url_path, sha256, message):
    monkeypatch.setattr(download, "SOCKET_TIMEOUT_S", 0.5 if url_path == "/stalled" else 20)
    with pytest.raises(DownloadError, match=message):
        download_file(RemoteFile(server.url + url_path, sha256), tmp_path / "model.pt")
    assert not list(tmp_path.iterdir())


def test_download_file_reports_refused_connection(closed_port, tmp_path):
    with pytest.raises(DownloadError, match="Connection refused"):
        download_file(RemoteFile(f"http://127.0.0.1:{closed_port}/file"), tmp_path / "model.pt")


def test_download_file_does_not_send_token_after_redirect(server, tmp_path):
    download_file(RemoteFile(f"{server.url}/redirect", bearer_token="s3cret"), tmp_path / "model.pt")
    assert server.authorization_by_path == {"/redirect": "Bearer s3cret", "/file": None}


def test_download_file_shows_progress_on_terminal(server, tmp_path, monkeypatch):
    output = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(download, "STDERR_CONSOLE", Console(file=output, force_terminal=True, width=100))
    download_file(RemoteFile(f"{server.url}/file"), tmp_path / "model.pt")
    assert "model.pt" in output.getvalue()
    assert "1.0/1.0 MB" in output.getvalue()

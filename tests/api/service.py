"""The API on a real server, over a real store and a small stand-in for the site."""

import base64
import io
import json
import socket
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field

import httpx
import uvicorn
from PIL import Image

from reid_plugin.api.app import create_app
from reid_plugin.api.tokens import Tokens
from reid_plugin.config import HttpConfig
from reid_plugin.records import TrackKey
from reid_plugin.site import Found, PairsStatus, Person, SiteStatus
from tests.harness import wait_for

SECRETS = {"admin": "admin-secret", "read": "read-secret", "ingest": "ingest-secret"}
TOKENS = Tokens.of(SECRETS)
ODD_NAME = 'Hall "B"/café \\ 入口?#%2F/picture'
PATIENCE_S = 30


@dataclass
class FakeSite:
    now: SiteStatus = field(default_factory=SiteStatus)
    hits: list = field(default_factory=list)
    boxes: list = field(default_factory=lambda: [[0, 0, 20, 40]])
    in_use: PairsStatus = field(default_factory=lambda: PairsStatus(0))
    error: Exception | None = None
    pushes: list = field(default_factory=list)
    searches: list = field(default_factory=list)
    views: dict = field(default_factory=dict)
    statuses: int = 0
    refreshes: int = 0

    def status(self):
        self.statuses += 1
        return self.now

    def view(self, camera, side_px):
        self._fail()
        return self.views.get(camera)

    def push(self, camera, push):
        self._fail()
        self.pushes.append((camera, push))
        return [
            None if crop is None else Person(TrackKey(camera, "r1", row + 1), (0, 0, 1, 1), 7, "provisional")
            for row, crop in enumerate(push.crops_bgr)
        ]

    def search(self, image_bgr, query):
        self._fail()
        self.searches.append((image_bgr, query))
        return Found(self.hits, self.boxes)

    def pairs(self):
        self._fail()
        return self.in_use

    def refresh(self):
        self.refreshes += 1
        self._fail()

    def _fail(self):
        if self.error:
            raise self.error


class Faults:
    """Stands between the API and a store, to make its methods stall or fail."""

    def __init__(self, store):
        self._store = store
        self.error = None
        self.only = None
        self.calls = 0
        self.flowing = threading.Event()
        self.flowing.set()

    def __getattr__(self, name):
        self.calls += 1
        self.flowing.wait()
        if self.error and self.only in (None, name):
            raise self.error
        return getattr(self._store, name)


def bearer(scope):
    return {"Authorization": f"Bearer {SECRETS[scope]}"}


@contextmanager
def serving(site, opener, webhooks=list, **http):
    """Gives a client that holds the admin token."""
    app = create_app(site, opener, TOKENS, HttpConfig(**{"requests_per_second": 1e6} | http), webhooks)
    server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", http.get("port", 0))) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        options = {"timeout": PATIENCE_S, "trust_env": False, "verify": False, "limits": httpx.Limits()}
        try:
            wait_for(lambda: server.started, PATIENCE_S, 0.02)
            with httpx.Client(base_url=url, headers=bearer("admin"), **options) as client:
                yield client
        finally:
            server.should_exit = server.force_exit = True
            thread.join(PATIENCE_S)


def refusal(response, status):
    """The message of an error in the API's one shape."""
    assert response.status_code == status, response.text
    assert list(response.json()) == ["message"]
    assert len(response.content) < 500
    assert response.headers["cache-control"] == "no-store"
    assert ("retry-after" in response.headers) == (status in (429, 503))
    return response.json()["message"]


def all_pages(client, path, limit):
    page = client.get(path, params={"limit": limit}).json()
    pages = [page["items"]]
    while page["next"] is not None:
        page = client.get(path, params={"limit": limit, "cursor": page["next"]}).json()
        pages.append(page["items"])
    return pages


def encoded(image=None, kind="PNG", **options):
    file = io.BytesIO()
    (image or Image.new("RGB", (20, 40), (255, 0, 0))).save(file, kind, **options)
    return file.getvalue()


def person(image=None, **others):
    return {"box": [10, 20, 30, 60], "image": base64.b64encode(image or encoded()).decode()} | others


def frame(*people, **others):
    return json.dumps({"width": 640, "people": people} | others)


def status_before_body(client, path, headers):
    """Sends a POST's head and holds its body back."""
    with socket.create_connection((client.base_url.host, client.base_url.port), PATIENCE_S) as connection:
        lines = [f"POST {path} HTTP/1.1", "Host: test", *(f"{name}: {value}" for name, value in headers.items())]
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return int(connection.recv(4096).split()[1])

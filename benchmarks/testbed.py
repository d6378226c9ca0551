"""A site with RTSP cameras and Redis, in namespaces of its own: nothing can leave them, and nothing outlives them."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.rtsp import RtspServer

UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
HOST = "192.0.2.1"
REDIS_PORT = 6380
SERVE = [sys.executable, "-m", "reid_plugin", "serve", "--config"]


def isolate() -> None:
    """Runs this script again in new namespaces, with the address `HOST` on a bridge and a default route to nowhere."""
    if os.getpid() != 1:
        os.execvp("unshare", [*UNSHARE, "--map-root-user", sys.executable, "-u", *sys.argv])
    ip("link set lo up", "link add lan type bridge", f"address add {HOST}/24 dev lan", "link set lan up")
    ip("route add default via 192.0.2.254")
    os.environ.update({name: secrets.token_hex(16) for name in ("REID_TOKEN", "PASSWORD")})


def ip(*commands: str, prefix: tuple[str, ...] = ()) -> None:
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Cameras(RtspServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "viewer", os.environ["PASSWORD"])

    def _settings(self):
        return super()._settings() | {"rtspAddress": f":{self.port}"}


def start_site(scene: Path, scratch: Path) -> tuple[Path, Cameras]:
    """Starts Redis, and plays each of the scene's videos as a camera. Returns the site's config file."""
    settings = f"bind {HOST}\nport {REDIS_PORT}\nrequirepass {os.environ['PASSWORD']}\nappendonly yes\ndir {scratch}\n"
    (scratch / "redis.conf").write_text(settings)
    subprocess.Popen(["redis-server", scratch / "redis.conf"], stdout=subprocess.DEVNULL)
    server, cameras = Cameras(scratch), {}
    server.start()
    for video in sorted(scene.glob("*.mp4")):
        server.publish(video.stem, video, wait=False)
        source = f"rtsp://{HOST}:{server.port}/{video.stem}"
        cameras[video.stem] = {"source": source, "user": "viewer", "password": "${PASSWORD}"}
    config = scratch / "site.yaml"
    config.write_text(json.dumps({"cameras": cameras, "store": f"redis://:${{PASSWORD}}@{HOST}:{REDIS_PORT}"}))
    return config, server


def get(path: str) -> dict | None:
    """The service's answer, or None while it has none."""
    headers = {"Authorization": f"Bearer {os.environ['REID_TOKEN']}"}
    try:
        response = httpx.get(f"http://127.0.0.1:8000{path}", headers=headers, timeout=3, trust_env=False)
    except httpx.TransportError:
        return None
    return response.json() if response.is_success else None


def items(path: str) -> list[dict]:
    return (get(f"{path}?limit=200") or {"items": []})["items"]


def wait_for(what: str, condition, timeout_s: float = 120):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline_s:
            sys.exit(f"FAILED: waited {timeout_s} s for {what}. The cameras: {get('/v1/cameras')}")
        time.sleep(0.5)
    return result

"""Two real views of the same people as RTSP cameras, and what a service says of them."""

import subprocess
from contextlib import contextmanager

import pytest

from tests.rtsp import RtspServer, missing_programs

PASSWORD = " s3 #cr@t/%41é"
CAMERAS = ("c0", "c1")
CROWDED_S = (24, 40)
"""Somebody is always in both views."""
ALONE_S = (6, 12)
"""One person is in both, and nobody else in either."""


@contextmanager
def terrace(shared, folder, start_s, end_s):
    """Plays a stretch again and again."""
    if missing := missing_programs():
        pytest.skip(f"needs {' and '.join(missing)}")
    with RtspServer(folder, "viewer", PASSWORD) as server:
        for name in CAMERAS:
            source = ["-ss", str(start_s), "-t", str(end_s - start_s), "-i", shared(f"scenes/terrace/{name}.mp4")]
            subprocess.run(["ffmpeg", "-v", "error", *source, "-c", "copy", folder / f"{name}.mp4"], check=True)
            server.publish(name, folder / f"{name}.mp4")
        yield server


def camera(rtsp, name):
    return {"source": rtsp.url(name), "user": "viewer", "password": PASSWORD}


def is_answering(service, *names):
    cameras = service.cameras()
    return all(any(person["identity"] for person in cameras.get(name, {}).get("in_view", ())) for name in names)


def seen_by_both(service):
    for item in service.items("/v1/identities"):
        detail = service.get(f"/v1/identities/{item['id']}")
        if {visit["camera"] for visit in detail["journey"]} >= {*CAMERAS}:
            return detail
    return None

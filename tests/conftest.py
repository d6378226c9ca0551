import os
import shutil
import socket
from pathlib import Path

import av
import pytest
import redis
from threadpoolctl import threadpool_limits

import reid_plugin  # noqa: F401  Switches telemetry off before a test imports a library.
from tests.drawn import BlobDetector, ColourDescriber, scene
from tests.receiver import Receiver
from tests.redis_server import RedisServer

SHARED = Path(__file__).resolve().parents[2] / "shared"

os.environ.update(YOLO_AUTOINSTALL="false", YOLO_OFFLINE="true")  # For the tests that import Ultralytics as a host.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # Idle threads spin, on cores that other tests need.
os.environ.update(RAY_ENABLE_UV_RUN_RUNTIME_ENV="0")  # Under `uv run`, Ray workers would build their own environment.
threadpool_limits(1)

SLOWEST = ("test_end_to_end.py", "test_real_footage.py", "test_cpu.py", "test_service.py", "test_detector.py")


def pytest_collection_modifyitems(items):
    """A slow file that came last would leave the other workers idle."""
    items.sort(key=lambda item: (*SLOWEST, item.path.name).index(item.path.name))


@pytest.fixture(scope="session")
def shared():
    """Gives a path in the folder of weights and footage beside the checkout, or skips the test."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"needs ../shared/{name}")
        return SHARED / name

    return find


@pytest.fixture
def write(tmp_path):
    """Saves text exactly as given, and returns its path."""

    def write(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def closed_port():
    """A loopback port that refuses connections. It is held, so that nothing else can listen on it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="session")
def own_redis():
    """Gives `RedisServer`, for a test that stalls, kills or sets up a server of its own, or skips the test."""
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server: apt-get install redis-server")
    return RedisServer


@pytest.fixture(scope="session")
def redis_port(own_redis, tmp_path_factory):
    """The loopback port of a real Redis server that lives as long as the tests."""
    with own_redis(tmp_path_factory.mktemp("redis"), appendonly=False) as server:
        yield server.port


@pytest.fixture
def redis_url(redis_port):
    """The URL of an empty Redis."""
    with redis.Redis("127.0.0.1", redis_port) as client:
        client.flushall()
    return f"redis://127.0.0.1:{redis_port}"


@pytest.fixture
def drawn_networks(monkeypatch):
    """Has a `ReID` in this process know drawn people."""
    monkeypatch.setattr("reid_plugin.plugin.local.Describer", ColourDescriber)
    monkeypatch.setattr("reid_plugin.plugin.local.Detector", BlobDetector)


@pytest.fixture
def film(tmp_path):
    """Makes a video in which each colour walks along its own lane, from one second to another."""

    def make(name, seconds=4, fps=25, date=None, **walks):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with av.open(str(path), "w") as container:
            container.metadata.update({"creation_time": date} if date else {})
            stream = container.add_stream("libx264", fps, {"preset": "ultrafast"}, width=320, height=280)
            for frame in range(round(seconds * fps)):
                present = {
                    colour: span_s[0] for colour, span_s in walks.items() if span_s[0] <= frame / fps < span_s[1]
                }
                image = scene(**{colour: frame / fps - start_s for colour, start_s in present.items()})[0]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            container.mux(stream.encode())
        return path

    return make

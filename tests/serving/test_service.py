"""`reid-plugin serve` as a whole: real Ray, networks, RTSP and stores."""

import base64
import re
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS
from reid_plugin.stores.opening import open_store
from tests.fitted import pairs_bundle
from tests.receiver import SECRET
from tests.service import Listener, Service, name_of, wait_for
from tests.terrace import CROWDED_S, camera, is_answering, seen_by_both, terrace


@pytest.fixture(scope="module")
def models(shared):
    return {"REID_MODELS": str(shared("models"))}


@pytest.fixture(scope="module")
def rtsp(shared, tmp_path_factory):
    with terrace(shared, tmp_path_factory.mktemp("rtsp"), *CROWDED_S) as server:
        yield server


def test_the_default_site_from_start_to_ctrl_c(models, rtsp, shared, tmp_path, closed_port, receiver):
    cameras = {"c0": camera(rtsp, "c0"), "dead": f"rtsp://admin:hunter2@127.0.0.1:{closed_port}/x"}
    urls = {"alarm": receiver.url, "dead": f"http://127.0.0.1:{closed_port}/hunter2"}
    site = {"cameras": cameras, "webhooks": {name: {"url": url, "secret": SECRET} for name, url in urls.items()}}
    with Service(tmp_path, models | {"REID_TOKEN": ""}, **site) as service, Listener(service) as listener:
        for path in ("/v1/cameras", "/metrics", "/openapi.json", "/-/routes", "/-/healthz"):
            assert service.http.get(path).status_code == 401
        assert "Console" in service.http.get("/").text
        (token,) = wait_for(lambda: re.findall(r"shown once: (\S+)", service.log.read_text()))
        service.http.headers["Authorization"] = f"Bearer {token}"
        assert "detector" not in map(name_of, service.processes())
        wait_for(lambda: is_answering(service, "c0"))

        wait_for(lambda: service.get("/v1/cameras/C0/view")["picture"])
        frames = service.cameras()["c0"]["frames"]
        service.configure(cameras={name: camera(rtsp, name) for name in ("c0", "c1")})
        wait_for(lambda: seen_by_both(service))
        assert service.cameras().keys() == {"c0", "c1"}
        assert service.cameras()["c0"]["frames"] > frames
        pairs_bundle(tmp_path / "pairs", shared(f"models/{DEFAULT_EMBEDDER_WEIGHTS}.xml"), "c0", "yard", width=256)
        service.configure(model="pairs")
        wait_for(lambda: service.get("/v1/pairs")["known"] == ["c0"])
        wait_for(lambda: "('c1') are new to the bundle" in service.log.read_text())
        service.config.write_text("cameras: [")
        wait_for(lambda: "The cameras and the model stay as they were" in service.log.read_text())
        assert service.cameras().keys() == {"c0", "c1"}

        service.configure(model=None)
        wait_for(lambda: service.get("/v1/pairs")["bundle"] is None)
        person = wait_for(lambda: seen_by_both(service))
        seen = person["first_seen"]
        picture = service.http.get(f"/v1/tracks/{seen['camera']}/{seen['track']}/picture").raise_for_status().content
        assert service.http.post("/v1/search?crop=true&camera=c0", content=picture).json()["items"]
        body = {"width": 360, "people": [{"box": [100, 50, 140, 170], "image": base64.b64encode(picture).decode()}]}
        assert service.http.post("/v1/cameras/door/crops", json=body).json()["items"][0]["track"]
        assert service.http.post("/v1/cameras/C0/crops", json=body).status_code == 409
        assert service.http.post("/v1/cameras/door/crops", content=b" " * 2**25).status_code == 413
        before = service.replica("ProxyActor").memory_info().rss
        for _ in range(5):
            assert service.http.post("/v1/search", content=(bytes(2**20) for _ in range(500))).status_code == 413
        assert service.replica("ProxyActor").memory_info().rss - before < 250 * 2**20

        service.http.delete(f"/v1/identities/{person['id']}").raise_for_status()
        wait_for(lambda: any(event["kind"] == "erased" for event in listener.events))
        assert service.http.get(f"/v1/identities/{person['id']}").status_code == 404
        wait_for(lambda: any(event["kind"] == "erased" for event in receiver.events))
        assert receiver.events[0] == listener.events[0]
        assert "The webhook dead is failing" in service.log.read_text()
        said = "".join(service.http.get(path).text for path in ("/metrics", "/v1/cameras", "/v1/webhooks"))

        assert service.stop(signal.SIGINT) == []
    assert service.process.returncode == 0
    assert [path.name for path in tmp_path.glob("site.sqlite*")] == ["site.sqlite"]
    said += service.log.read_text()
    assert not re.search("hunter2|cr@t|cr%40t|Traceback", said)
    assert SECRET not in said
    with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
        assert store.hold_cursor("alarm", "the next start", 0) >= receiver.events[-1]["id"]


@pytest.mark.parametrize(
    ("config", "arguments", "message"),
    [
        ("cameras: {lobby: 'http://admin:hunter2@127.0.0.1/x'}", [], "Camera lobby"),
        ("cameras: {lobby: {user: admin}}", [], "Camera lobby"),
        ("http: {host: 0.0.0.0}", [], "TLS"),
        ("store: ':memory:'", [], "in memory"),
        ("serving: {layout: fused, owners: 2}", [], "layout: chained"),
        ("", ["--address", "auto"], "redis://"),
    ],
)
def test_a_mistake_is_one_message_before_ray_starts(config, arguments, message, tmp_path):
    (tmp_path / "site.yaml").write_text(config)
    command = [sys.executable, "-m", "reid_plugin", "serve", "--config", tmp_path / "site.yaml", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr
    assert "hunter2" not in done.stderr
    assert not (tmp_path / "site.sqlite").exists()


def test_weights_that_do_not_load_leave_the_store_free_for_others(models, tmp_path):
    (tmp_path / "wrong.pt").write_text("not a checkpoint")
    with pytest.raises(RuntimeError, match="not a whole OSNet checkpoint"):
        Service(tmp_path, models, embedder={"weights": "./wrong.pt"}).start()
    with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
        assert store.embedder() is None

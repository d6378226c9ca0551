"""The whole chain on real parts: Ray jobs train a tiny IRANet and fit its pairs, and their bundle is served.

Training is slow, so the same jobs also prove what it survives.
"""

import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
import torch

from reid_plugin.bundle import StockBundle, read_bundle
from reid_plugin.config import is_loopback
from reid_plugin.metric.descriptions import unpacked
from reid_plugin.stores.opening import open_store
from reid_plugin.training.run_folder import RunFolder
from reid_plugin.vision.iranet.saving import load_iranet
from tests import harness
from tests.densepose import write_checkpoint
from tests.service import Listener, Service
from tests.serving import probes
from tests.terrace import ALONE_S, CAMERAS, CROWDED_S, camera, is_answering, seen_by_both, terrace
from tests.training.tiny import write_people, write_unlabelled

ISOLATED = ["unshare", "-rnpf", "--kill-child", "--mount-proc", "sh", "-c", 'ip link set lo up; "$@"', "-"]
EXACT = {"precision": "f32"}

wait_for = partial(harness.wait_for, timeout_s=240)


def disturbed(mishap, config, *prefix):
    if not shutil.which("ip") or subprocess.run([*ISOLATED[:4], "true"], capture_output=True).returncode:
        pytest.skip("needs iproute2 and the right to make namespaces")
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # Ray's sockets need a short path.
        command = [*ISOLATED, *prefix, sys.executable, "-m", "tests.training.mishaps", mishap, config, home]
        done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stderr
        facts = SimpleNamespace(**json.loads(done.stdout), bundle=Path(home, "bundle"), pairs=Path(home, "pairs"))
        assert facts.code == 0, facts.output
        yield facts


@pytest.fixture(scope="module")
def people(shared, tmp_path_factory):
    return write_people(shared, tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="module")
def job(people, shared):
    write_unlabelled(shared, people.parent)
    yield from disturbed("killed_worker", people, "env", f"REID_MODELS={shared('models')}")


@pytest.fixture(scope="module")
def command(people):
    if not shutil.which("strace"):
        pytest.skip("needs strace: apt-get install strace")
    yield from disturbed("interrupted", people, *probes.STRACE, "-o", people.with_name("trace"))


@pytest.fixture
def serve(shared, own_redis, tmp_path):
    """Gives the service, chained, on two RTSP cameras, and its Redis."""

    @contextmanager
    def serve(stretch_s, model, heads, **serving):
        with terrace(shared, tmp_path / "rtsp", *stretch_s) as rtsp, own_redis(tmp_path / "redis") as redis:
            site = {"cameras": {name: camera(rtsp, name) for name in CAMERAS}, "store": redis.url, "model": str(model)}
            site |= {"embedder": EXACT, "heads": heads | EXACT, "serving": {"layout": "chained"} | serving}
            with Service(tmp_path, {"REID_MODELS": str(shared("models"))}, **site) as service:
                yield service, redis

    return serve


def check_chain(service, redis, model):
    """Gives somebody who has one identity in both cameras."""
    person = wait_for(lambda: seen_by_both(service), interval_s=0.5, explain=service.log.read_text)
    pairs = wait_for(lambda: service.get("/v1/pairs"))
    assert pairs["digest"] == read_bundle(model).manifest.pairs.sha256
    assert (pairs["known"], pairs["own_pairs"], pairs["note"]) == ([*CAMERAS], [[*CAMERAS]], None)
    wait_for(lambda: 'stage="head"' in service.http.get("/metrics").text)

    def cameras_with_heads():
        with closing(open_store(redis.url)) as store:
            tracklets = list(store.read(store.keys_since(0)))
        heads = [(each.key.camera, unpacked(each.vector, each.weight).get("head")) for each in tracklets]
        return {name for name, head in heads if head and np.linalg.norm(head[0]) > 0.1}

    wait_for(lambda: cameras_with_heads() == {*CAMERAS}, interval_s=0.5)
    return person


def swap(service, model):
    """Gives /v1/pairs, once somebody who was known before has been recognised by the new metrics."""
    known = {item["id"] for item in wait_for(lambda: service.items("/v1/identities"))}
    service.configure(model=str(model))
    pairs = wait_for(lambda: (now := service.get("/v1/pairs"))["bundle"] == str(model.resolve()) and now)

    def is_recognised():
        people = [item for item in service.items("/v1/identities") if item["id"] in known]
        return any(item["last_seen"]["time"] > pairs["since"] + 1 for item in people)

    wait_for(is_recognised, interval_s=0.5)
    return pairs


def has_news(listener, after_s):
    return {event["camera"] for event in listener.events if event["time"] > after_s} >= {*CAMERAS}


def test_with_pose_heads_the_service_swaps_rolls_back_and_outlives_its_replicas_and_redis(job, serve, tmp_path):
    first = shutil.copytree(job.pairs, tmp_path / "first")
    with serve(CROWDED_S, first, {}, owners=2, associations=2) as (service, redis), Listener(service) as listener:
        person = check_chain(service, redis, first)
        association = service.replica("association")
        assert swap(service, job.bundle)["digest"] is None
        assert swap(service, first)["own_pairs"] == [[*CAMERAS]]
        pairs = swap(service, job.pairs)
        assert service.replica("association") == association

        shutil.rmtree(first)
        for deployments in (("detector", "head", "embedder", "association"), ("cameras-0", "api")):
            for replica in [service.replica(name) for name in deployments]:
                replica.kill()
            wait_for(partial(has_news, listener, time.time() + 5), explain=service.log.read_text)
        assert wait_for(lambda: service.get("/v1/pairs")) == pairs | {"since": pytest.approx(pairs["since"], abs=60)}
        assert "The association deployment has lost a replica" in service.log.read_text()

        redis.kill()
        wait_for(lambda: service.http.get("/healthz").status_code == 503)
        assert service.http.get("/v1/identities").status_code == 503
        assert "Redis" in " ".join(service.get("/v1/cameras")["problems"])
        redis.start()
        wait_for(lambda: service.http.get("/healthz").is_success and is_answering(service, *CAMERAS))

        seen = person["first_seen"]
        assert service.get(f"/v1/tracks/{seen['camera']}/{seen['track']}")["answers"]
        new = [event["identity"] for event in listener.events if event["kind"] == "new"]
        assert len(new) == len(set(new))
        assert [event["id"] for event in listener.events] == list(range(1, len(listener.events) + 1))
        assert service.stop(signal.SIGKILL) == []
        with pytest.raises(httpx.ConnectError):
            service.http.get("/healthz")


def test_with_densepose_heads_one_person_is_known_in_both_cameras(job, serve, tmp_path):
    """The locator's weights are random, but for a few that put a head at the top of every crop."""
    heads = {"locator": "densepose", "weights": str(write_checkpoint(tmp_path / "densepose.pkl"))}
    with serve(ALONE_S, job.pairs, heads) as (service, redis):
        check_chain(service, redis, job.pairs)


def test_a_job_survives_the_kill_of_a_worker_and_its_bundle_loads_elsewhere(job, tmp_path):
    assert (job.workers, job.replaced) == (2, True)
    bundle = read_bundle(shutil.copytree(job.bundle, tmp_path / "elsewhere"))
    assert load_iranet(bundle).embed_heads(torch.rand(1, 3, 32, 32)).joined().norm().item() == pytest.approx(1)
    assert (bundle.manifest.origin.people, bundle.manifest.heads.weights) == (32, "yolo11n-pose.pt")


def test_a_run_leaves_its_scores_and_curves_and_no_checkpoints(job):
    folder = RunFolder.beside(job.bundle)
    history = folder.history()
    assert [(each["epoch"], "map/standard" in each) for each in history] == [
        (1, False),
        (2, True),
        (3, False),
        (4, True),
    ]
    assert f"rank-1 {history[-1]['rank1/standard']:.1f}" in job.output
    assert b"loss/fused" in next((folder.path / "curves").iterdir()).read_bytes()
    assert not folder.work.exists()


def test_a_job_learns_from_a_store_and_the_guard_refuses_an_embedder_that_has_barely_trained(job):
    assert re.search(r"Fine-tuned embedder: mAP .* on 15 held-out people, no clear gain", job.learning), job.learning
    assert "Epoch 1 of 1" in job.learning
    assert isinstance(read_bundle(job.bundle.with_name("learned")), StockBundle)
    assert not list(job.bundle.parent.glob("learned.*"))


def test_ctrl_c_ends_all_workers_and_resuming_gives_the_weights_of_a_run_that_broke_elsewhere(command, job):
    output, code = command.first
    assert (code, command.left) == (130, 0), output
    assert "--resume" in output
    assert "Traceback" not in output
    assert "Epoch 1 of" not in command.output
    assert read_bundle(command.bundle).manifest == read_bundle(job.bundle).manifest


def test_a_private_cluster_stays_on_loopback(command, people):
    assert {host for host, *_ in command.listeners} == {"127.0.0.1"}
    destinations = probes.destinations(people.with_name("trace").read_text())
    assert destinations
    assert all(is_loopback(host) for host, _ in destinations), destinations

from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from reid_plugin.api import backend
from reid_plugin.errors import UserError
from reid_plugin.records import TrackKey
from reid_plugin.site import BUCKETS_S, CameraStatus, Durations, Person, SiteStatus, StageStatus
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from tests.api.service import ODD_NAME, all_pages, frame, person, refusal, serving
from tests.harness import wait_for

LAGS = Durations((1, 2, *[0] * (len(BUCKETS_S) - 2), 4), 99.5)
SEEN = Person(TrackKey(ODD_NAME, "r1", 3), (1, 2, 30, 80), 7, "confirmed", 0.75)
CAMERAS = [
    CameraStatus("yard", "retrying", "The password was refused."),
    CameraStatus(ODD_NAME, "live", size_wh=(640, 360), drops=5, frames_per_second=25, lags=LAGS, in_view=(SEEN,)),
]


@pytest.fixture(autouse=True)
def cameras(site):
    site.now = SiteStatus(CAMERAS, [StageStatus("detector", 0, queued=2, shed=3, failures=4, latencies=LAGS)])


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_cameras_say_how_they_do_and_whom_they_see(client):
    (hall,), (yard,) = all_pages(client, "/v1/cameras", 1)
    assert (yard["id"], yard["state"], yard["problem"]) == ("yard", "retrying", "The password was refused.")
    assert (hall["id"], hall["width"], hall["drops"], hall["frames_per_second"]) == (ODD_NAME, 640, 5, 25)
    seen = {"track": "r1.3", "box": [1, 2, 30, 80], "identity": 7, "status": "confirmed", "confidence": 0.75}
    assert hall["in_view"] == [seen]
    assert client.get("/v1/cameras").json()["problems"] == []
    assert client.get("/healthz").is_success


def test_prometheus_reads_the_metrics(client):
    expected = {
        ("reid_store_up",): 1,
        ("reid_camera_state", "yard", "retrying"): 1,
        ("reid_camera_state", "yard", "live"): 0,
        ("reid_camera_drops_total", ODD_NAME): 5,
        ("reid_camera_frames_per_second", ODD_NAME): 25,
        ("reid_camera_lag_seconds_bucket", ODD_NAME, "0.01"): 3,
        ("reid_camera_lag_seconds_bucket", ODD_NAME, "15.0"): 3,
        ("reid_camera_lag_seconds_count", ODD_NAME): 7,
        ("reid_stage_queued", "0", "detector"): 2,
        ("reid_stage_shed_total", "0", "detector"): 3,
        ("reid_stage_failures_total", "0", "detector"): 4,
        ("reid_stage_latency_seconds_sum", "0", "detector"): 99.5,
    }
    assert expected.items() <= metrics(client).items()


def test_health_names_the_kind_of_part_and_nothing_more(client, site):
    site.now = SiteStatus(CAMERAS, problems=["The detector at 192.0.2.1 is away."])
    message = refusal(client.get("/healthz"), 503)
    assert "pipeline" in message
    assert "192.0.2.1" not in message
    assert client.get("/v1/cameras").json()["problems"] == site.now.problems


def test_strangers_cannot_load_the_site_through_health(site, faults, monkeypatch):
    monkeypatch.setattr(backend, "HEALTH_MAX_AGE_S", 1000)
    with serving(site, lambda: faults) as client, ThreadPoolExecutor(8) as pool:
        assert all(pool.map(lambda _: client.get("/healthz").is_success, range(40)))
    assert (site.statuses, faults.calls) == (1, 1)


def test_the_api_says_so_while_redis_is_away(site, closed_port):
    with serving(site, lambda: open_store(f"redis://:secret@127.0.0.1:{closed_port}")) as client:
        assert "Redis" in refusal(client.get("/v1/identities"), 503)
        message = refusal(client.get("/healthz"), 503)
        assert "store" in message
        assert str(closed_port) not in message
        response = client.get("/v1/cameras")
        assert (len(response.json()["items"]), len(response.json()["problems"])) == (2, 1)
        assert "secret" not in response.text
        assert metrics(client)["reid_store_up",] == 0


def test_the_store_is_opened_late_and_until_it_opens(site, store):
    failures = [StoreError("Away."), UserError("Still away.")]
    attempts = []

    def opener():
        attempts.append(None)
        if failures:
            raise failures.pop(0)
        return store

    with serving(site, opener) as client:
        assert not attempts
        assert [client.get("/v1/identities").status_code for _ in range(4)] == [503, 503, 200, 200]
    assert len(attempts) == 3


def test_a_stalled_store_holds_up_nothing_else_and_piles_up_no_work(client, faults):
    faults.flowing.clear()
    with ThreadPoolExecutor(50) as pool:
        try:
            asked = [pool.submit(client.get, "/v1/identities") for _ in range(50)]
            wait_for(lambda: sum(each.done() for each in asked) >= 50 - 4 - 32)
            assert "stalled" in refusal(next(each.result() for each in asked if each.done()), 503)
            assert "store" in refusal(client.get("/healthz"), 503)
            assert "store" in client.get("/v1/cameras").json()["problems"][0]
            assert metrics(client)["reid_store_up",] == 0
            assert client.post("/v1/cameras/door/crops", content=frame(person())).is_success
            assert faults.calls == 4 + 1
        finally:
            faults.flowing.set()
    wait_for(lambda: client.get("/healthz").is_success)
    assert client.get("/v1/identities").is_success


def test_a_bug_answers_in_the_usual_shape_and_shows_nothing(client, faults):
    faults.error = RuntimeError("inner workings")
    assert "inner workings" not in refusal(client.get("/v1/identities"), 500)

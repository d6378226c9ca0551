import json
import time
from contextlib import closing
from functools import partial

import pytest

from reid_plugin.config import WebhookConfig
from reid_plugin.live.threads import Crew
from reid_plugin.records import Event, TrackKey
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.webhooks import courier
from tests import harness
from tests.api.service import ODD_NAME, FakeSite, Faults, serving
from tests.receiver import SECRET, Receiver
from tests.stores.samples import tracklet, write

wait_for = partial(harness.wait_for, timeout_s=30, interval_s=0.01)
both_stores = pytest.mark.parametrize("url", ["sqlite", "redis"], indirect=True)


@pytest.fixture
def url(request, tmp_path):
    is_redis = getattr(request, "param", None) == "redis"
    return request.getfixturevalue("redis_url") if is_redis else str(tmp_path / "site.db")


@pytest.fixture
def store(url):
    with closing(open_store(url)) as store:
        yield store


@pytest.fixture
def start(url, store, receiver, monkeypatch):
    """Starts a courier as the service does, with short waits. Gives it, with its `crew`."""
    for name in ("POLL_S", "OUTAGE_POLL_S", "FIRST_WAIT_S", "SAVE_S"):
        monkeypatch.setattr(courier, name, 0.01)
    monkeypatch.setattr(courier, "MAX_WAIT_S", 0.04)
    crews = []

    def start(name="alarm", to=receiver, opener=lambda: open_store(url), **settings):
        courier.enrol(name, store)
        crews.append(Crew(name))
        started = courier.Courier(name, WebhookConfig(url=to.url, secret=SECRET, **settings), opener, crews[-1])
        started.crew = crews[-1]
        return started

    yield start
    receiver.flowing.set()
    for crew in crews:
        crew.stop(30)
        assert not crew.has_crashed


def happen(store, *identities, kind="new"):
    write(store, events=[Event(kind, 1767225600.5, each, TrackKey(ODD_NAME, "r1", each)) for each in identities])


@both_stores
def test_events_from_now_on_are_posted_in_order(start, store, receiver):
    happen(store, 6)
    start()
    happen(store, *range(7, 47))
    wait_for(lambda: len(receiver.events) == 40)
    assert receiver.numbers == list(range(2, 42))
    assert json.loads(receiver.attempts[0].body) == {
        "type": "new",
        "timestamp": "2026-01-01T00:00:00.500000+00:00",
        "data": {"kind": "new", "id": 2, "time": 1767225600.5, "identity": 7}
        | {"previous": None, "camera": ODD_NAME, "track": "r1.7"},
    }
    assert len({attempt.headers["webhook-id"] for attempt in receiver.attempts}) == 40


def test_only_the_chosen_kinds_are_posted(start, store, receiver):
    alarm = start(events=["entered"])
    happen(store, *range(1, 41))
    happen(store, 7, kind="entered")
    happen(store, 8)
    wait_for(lambda: receiver.events and alarm.status.backlog == 0)
    assert receiver.numbers == [41]


def test_a_failing_receiver_is_retried_reported_and_loses_nothing(start, store, receiver, caplog):
    receiver.status = 500
    alarm = start()
    happen(store, 1, 2, 3)
    with serving(FakeSite(), lambda: store, lambda: [alarm.status]) as client:
        wait_for(lambda: alarm.status.failures >= 3)
        (status,) = client.get("/v1/webhooks").json()["items"]
        assert (status["id"], status["delivered"], status["backlog"]) == ("alarm", 0, 3)
        assert "It answered 500" in status["problem"]
        assert 'reid_webhook_backlog{webhook="alarm"} 3.0' in client.get("/metrics").text
        assert client.get("/healthz").is_success
    assert len({attempt.headers["webhook-id"] for attempt in receiver.attempts}) == 1
    receiver.status = 200
    wait_for(lambda: alarm.status.delivered == 3)
    assert (receiver.numbers, alarm.status.problem) == ([1, 2, 3], None)
    assert [record.message for record in caplog.records if record.name == courier.__name__] == [
        status["problem"],
        "The webhook alarm is no longer held up.",
    ]


def test_a_receiver_that_asks_for_a_rest_gets_it_and_holds_up_no_other(start, store, receiver):
    with Receiver() as busy:
        busy.status, busy.headers = 429, {"Retry-After": "300"}
        resting = start("busy", busy)
        start()
        happen(store, 1)
        wait_for(lambda: resting.status.failures)
        happen(store, *range(2, 31))
        wait_for(lambda: len(receiver.events) == 30)
        assert len(busy.attempts) == 1


@both_stores
def test_the_store_is_free_while_a_receiver_hangs(start, store, url, receiver):
    receiver.flowing.clear()
    start()
    happen(store, 1)
    wait_for(lambda: receiver.attempts)
    with closing(open_store(url, timeout_s=2)) as writer:
        for identity in range(2, 21):
            happen(writer, identity)
    assert store.head().revision == 20, "A courier must never make a writer's decision stale."
    receiver.flowing.set()
    wait_for(lambda: receiver.numbers == list(range(1, 21)))


@both_stores
def test_a_restart_goes_on_where_it_stopped(start, store, receiver):
    first = start()
    happen(store, 1, 2)
    wait_for(lambda: first.status.delivered == 2)
    first.crew.stop(30)
    happen(store, 3)
    start("ALARM")
    wait_for(lambda: 3 in receiver.numbers, timeout_s=courier.LEASE_S / 2)
    assert receiver.numbers == [1, 2, 3]


def test_one_courier_sends_and_another_takes_over_when_it_is_cut_off(start, store, url, receiver, monkeypatch):
    monkeypatch.setattr(courier, "RENEWAL_S", 0.01)
    faults = Faults(open_store(url))
    first = start(opener=lambda: faults)
    happen(store, 1)
    wait_for(lambda: first.status.delivered)
    second = start()
    happen(store, 2, 3)
    wait_for(lambda: first.status.delivered == 3)
    monkeypatch.setattr(courier, "LEASE_S", 0.2)
    calls = faults.calls
    wait_for(lambda: faults.calls > calls + 20)
    faults.flowing.clear()
    happen(store, 4)
    wait_for(lambda: second.status.delivered)
    faults.flowing.set()
    assert receiver.numbers[:4] == [1, 2, 3, 4]


def test_it_outlasts_a_store_that_is_away(start, store, url, receiver):
    tries = []

    def opener():
        tries.append(None)
        if len(tries) < 3:
            raise StoreError("It is away.")
        return open_store(url)

    start(opener=opener)
    happen(store, 1)
    wait_for(lambda: receiver.numbers == [1])


def test_nothing_is_sent_of_somebody_erased_meanwhile(start, store, receiver):
    receiver.status = 503
    alarm = start()
    write(store, tracklet(identity=7))
    happen(store, 7, 8)
    wait_for(lambda: alarm.status.failures)
    store.erase(7, "ann")
    wait_for(lambda: json.loads(receiver.attempts[-1].body)["data"]["identity"] == 8)
    receiver.status = 200
    wait_for(lambda: alarm.status.delivered == 2)
    assert [(event["kind"], event["identity"]) for event in receiver.events] == [("new", 8), ("erased", 7)]


def test_events_that_expired_unsent_are_told_as_a_gap(start, store, receiver):
    courier.enrol("alarm", store)
    happen(store, 1, 2)
    time.sleep(0.01)
    store.expire(0)
    happen(store, 3, kind="entered")
    start(events=["entered"])
    wait_for(lambda: len(receiver.events) == 2)
    assert [(event["kind"], event["id"]) for event in receiver.events] == [("gap", 2), ("entered", 3)]

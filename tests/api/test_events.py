import json
from contextlib import ExitStack, contextmanager
from itertools import islice

import pytest

from reid_plugin.api import feed
from reid_plugin.api.backend import MAX_STREAMS
from reid_plugin.records import Event, TrackKey
from reid_plugin.stores.contract import PAGE, StoreError
from tests.api.service import ODD_NAME, refusal
from tests.harness import wait_for
from tests.stores.samples import write

both_stores = pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(feed, "POLL_S", 0.02)
    monkeypatch.setattr(feed, "OUTAGE_POLL_S", 0.02)


def announce(store, count=1):
    write(store, events=[Event("new", 12.5, 1)] * count)


def parsed(lines):
    fields = {}
    for line in lines:
        if line:
            name, _, fields[name] = line.partition(": ")
            continue
        if "data" in fields:
            event = json.loads(fields["data"])
            assert (fields["event"], fields.get("id")) == (event["kind"], str(event["id"]) if "id" in event else None)
            yield event
        fields = {}


@contextmanager
def listening(client, query="", last=None):
    with client.stream("GET", f"/v1/events{query}", headers={} if last is None else {"Last-Event-ID": last}) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        yield parsed(stream.iter_lines())


def first(client, count, query="", last=None):
    with listening(client, query, last) as events:
        return [(event["kind"], event["id"]) for event in islice(events, count)]


@both_stores
def test_a_stream_starts_now(client, store):
    announce(store)
    with listening(client) as events:
        write(store, events=[Event("split", 13.5, None, TrackKey(ODD_NAME, "r1", 4), previous=1)])
        assert next(events) == {
            "kind": "split",
            "id": 2,
            "time": 13.5,
            "identity": None,
            "previous": 1,
            "camera": ODD_NAME,
            "track": "r1.4",
        }


@both_stores
def test_a_stream_resumes_without_loss_or_repeat(client, store):
    count = 2 * PAGE + 5
    announce(store, count)
    assert first(client, count, "?after=0") == [("new", number + 1) for number in range(count)]
    assert first(client, 1, "?after=3") == [("new", 4)]
    assert first(client, 1, "?after=3", last="7") == [("new", 8)]
    refusal(client.get("/v1/events", headers={"Last-Event-ID": "yesterday"}), 422)


@both_stores
def test_lost_events_are_a_gap(client, store):
    announce(store, 3)
    store.expire(-1)
    announce(store)
    assert first(client, 2, "?after=1") == first(client, 2, last="0") == [("gap", 3), ("new", 4)]
    assert first(client, 1, "?after=3") == first(client, 1, "?after=0") == [("new", 4)]
    with listening(client, f"?after={2**53 - 1}") as events:
        assert next(events).items() >= {"kind": "gap", "id": 4}.items()
        announce(store)
        assert next(events)["id"] == 5


def test_a_stream_outlives_an_outage(client, store, faults):
    announce(store)
    with listening(client) as events:
        faults.error = StoreError("Redis is away.")
        assert next(events) == {"kind": "unavailable", "message": "Redis is away."}
        with listening(client, last="1") as resumed:
            assert next(resumed)["kind"] == "unavailable"
        refusal(client.get("/v1/events"), 503)
        announce(store)
        faults.error = None
        assert [(event["kind"], event.get("id")) for event in islice(events, 2)] == [("available", None), ("new", 2)]


def test_a_quiet_stream_tells_where_it_stands_and_that_it_lives(client, store, monkeypatch):
    monkeypatch.setattr(feed, "KEEP_ALIVE_S", 0.05)
    announce(store, 2)
    with client.stream("GET", "/v1/events") as stream:
        assert list(islice(stream.iter_lines(), 4)) == ["id: 2", "", ": keep-alive", ""]


def test_streams_are_capped_and_freed(client):
    def opens(stack):
        return stack.enter_context(client.stream("GET", "/v1/events")).is_success

    for _ in range(2):
        with ExitStack() as stack:
            for _ in range(MAX_STREAMS):
                wait_for(lambda: opens(stack))
            assert str(MAX_STREAMS) in refusal(client.get("/v1/events"), 503)
            assert client.get("/v1/identities").is_success

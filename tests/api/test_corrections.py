"""Merging and splitting over HTTP. `tests/tracking/gallery/test_corrections.py` tests their effect on the engine."""

import pytest

from reid_plugin.site import UnavailableError
from tests.api.service import ODD_NAME, refusal
from tests.stores.samples import tracklet, write

both_stores = pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)


@pytest.fixture(autouse=True)
def people(store):
    """The lobby saw 1 and 2 at once. 3 was in another camera then."""
    write(
        store,
        tracklet(1, start_s=10, identity=1),
        tracklet(2, start_s=10.25, identity=2),
        tracklet(3, start_s=20, identity=1, answers=((20, 1),)),
        tracklet(1, "r2", ODD_NAME, start_s=10, identity=3),
        last_identity=4,
    )


def merge(client, one, other):
    return client.post(f"/v1/identities/{one}/merge", json={"identity": other})


def split(client, identity, *tracks, camera="lobby"):
    named = [{"camera": camera, "track": track} for track in tracks]
    return client.post(f"/v1/identities/{identity}/split", json={"tracks": named})


def counts(client):
    return {item["id"]: item["track_count"] for item in client.get("/v1/identities").json()["items"]}


def audited(client):
    return [(each["action"], each["actor"], each["identities"]) for each in client.get("/v1/audit").json()["items"]]


def told(store):
    return [(event.kind, event.identity, event.previous) for _, event in store.events(0)]


@both_stores
def test_a_merge_keeps_the_older_id_and_is_published_and_audited(client, store, site):
    assert merge(client, 3, 1).json() == {"identity": 1}
    assert (counts(client), client.get("/v1/identities/3").json()["aliases"]) == ({1: 3, 2: 1}, [3])
    assert (audited(client), site.refreshes) == ([("merge", "admin@127.0.0.1", [1, 3])], 1)
    site.error = UnavailableError("The engine is away.")
    assert merge(client, 3, 1).json() == {"identity": 1}
    assert told(store) == [("merged", 1, 3)]


@both_stores
def test_a_split_gives_an_id_that_was_never_used_and_is_published_and_audited(client, store):
    merge(client, 1, 3)
    assert split(client, 3, "r2.1", "r2.1", camera=ODD_NAME.upper()).json() == {"identity": 5}
    assert split(client, 1, "r1.3").json() == {"identity": 6}
    assert counts(client) == {1: 1, 2: 1, 5: 1, 6: 1}
    assert [each["identity"] for each in client.get("/v1/tracks/lobby/r1.3").json()["answers"]] == [1, 6]
    assert told(store)[1:] == [("new", 5, None), ("split", 5, 1), ("new", 6, None), ("split", 6, 1)]
    assert audited(client)[1:] == [("split", "admin@127.0.0.1", [1, new]) for new in (5, 6)]


def test_people_seen_together_are_merged_only_once_that_track_is_split_off(client):
    assert "lobby saw both at once, in tracks r1.1 of 1 and r1.2 of 2" in refusal(merge(client, 2, 1), 409)
    split(client, 1, "r1.1")
    assert merge(client, 2, 1).json() == {"identity": 1}


def test_a_correction_that_does_not_fit_changes_nothing(client, store):
    client.delete("/v1/identities/3")
    before = store.head(), audited(client)
    for response in (merge(client, 1, 3), merge(client, 3, 1), merge(client, 1, 4), split(client, 3, "r2.1")):
        assert "expired or been erased" in refusal(response, 404)
    assert "itself" in refusal(merge(client, 1, 1), 409)
    assert "every track" in refusal(split(client, 1, "r1.1", "r1.3"), 409)
    assert "no track r1.2 in camera lobby" in refusal(split(client, 1, "r1.1", "r1.2"), 409)
    too_many = (f"r1.{number}" for number in range(1001))
    for response in (merge(client, 1, "2"), merge(client, 1, 0), split(client, 1), split(client, 1, *too_many)):
        refusal(response, 422)
    assert "tracks.0.track" in refusal(split(client, 1, "r1"), 422)
    assert "tracks.0.camera" in refusal(split(client, 1, "r1.1", camera="a\0b"), 422)
    assert (store.head(), audited(client)) == before

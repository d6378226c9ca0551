import time
from dataclasses import replace
from urllib.parse import quote

import numpy as np
import pytest

from reid_plugin.api.routes import identities, tracks
from reid_plugin.records import TrackKey
from reid_plugin.site import CameraStatus, Person, SiteStatus, UnavailableError
from reid_plugin.stores.contract import StoreError
from tests.api.service import ODD_NAME, all_pages, refusal
from tests.stores.samples import tracklet, write

both_stores = pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)


@pytest.fixture
def people(store):
    """Identity 1, into which 2 and 3 were merged, and 4 to 6."""
    write(
        store,
        tracklet(1, start_s=10, identity=1),
        tracklet(1, "r2", "yard", start_s=15, identity=2),
        tracklet(2, start_s=20, identity=3, answers=((20.5, 3),), picture_jpeg=b"the picture"),
        tracklet(3, start_s=100, identity=1),
        *(tracklet(number, identity=number) for number in (4, 5, 6)),
        last_identity=6,
    )
    write(store, aliases={3: 2})
    write(store, aliases={2: 1})


@both_stores
def test_lists_are_paged_and_omit_merged_ids(client, people):
    assert [[item["id"] for item in page] for page in all_pages(client, "/v1/identities", 2)] == [[1, 4], [5, 6]]
    pages = all_pages(client, "/v1/identities/3/tracks", 3)
    assert [[item["id"] for item in page] for page in pages] == [["r1.3", "r1.2", "r2.1"], ["r1.1"]]
    assert pages[1] == [{"id": "r1.1", "camera": "lobby", "start": 10, "end": 10.5}]


@both_stores
def test_the_list_can_start_with_the_last_seen_and_keep_to_one_camera(client, store, people):
    def ids(**query):
        pages = [client.get("/v1/identities", params=query | {"limit": 2}).json()]
        while pages[-1]["next"]:
            pages.append(client.get("/v1/identities", params=query | {"limit": 2, "cursor": pages[-1]["next"]}).json())
        return [item["id"] for page in pages for item in page["items"]]

    write(store, *(tracklet(n, camera=ODD_NAME, start_s=at_s, identity=n) for n, at_s in [(4, 50), (5, 200), (6, 60)]))
    assert ids(order="recent") == [5, 1, 6, 4]
    assert (ids(order="recent", camera=ODD_NAME.upper()), ids(camera=ODD_NAME)) == ([5, 6, 4], [4, 5, 6])
    assert (ids(camera="yard"), ids(camera="gate"), ids(camera="")) == ([1], [], [1, 4, 5, 6])
    assert "'id' or 'recent'" in refusal(client.get("/v1/identities?order=newest"), 422)


def test_an_identity_is_pictured_by_its_best_seen_track(client, store, people):
    assert client.get("/v1/identities/2/picture").content == b"the picture"
    write(store, replace(tracklet(9, identity=1, picture_jpeg=b"clearer"), weight=9))
    picture = client.get("/v1/identities/1/picture")
    assert (picture.content, picture.headers["content-type"]) == (b"clearer", "image/jpeg")
    assert "No picture" in refusal(client.get("/v1/identities/4/picture"), 404)
    assert "no identity 7" in refusal(client.get("/v1/identities/7/picture"), 404)


@both_stores
def test_a_merged_id_answers_with_its_heir_and_the_whole_journey(client, people, monkeypatch):
    assert client.get("/v1/identities/3").json() == {
        "id": 1,
        "aliases": [2, 3],
        "track_count": 4,
        "first_seen": {"camera": "lobby", "track": "r1.1", "time": 10},
        "last_seen": {"camera": "lobby", "track": "r1.3", "time": 100.5},
        "journey": [
            {"camera": "lobby", "start": 10, "end": 20.5},
            {"camera": "yard", "start": 15, "end": 15.5},
            {"camera": "lobby", "start": 100, "end": 100.5},
        ],
        "journey_is_cut": False,
    }
    monkeypatch.setattr(identities, "MAX_JOURNEY_TRACKS", 2)
    detail = client.get("/v1/identities/1").json()
    assert ([visit["start"] for visit in detail["journey"]], detail["journey_is_cut"]) == ([20, 100], True)


@both_stores
def test_a_track_answers_through_aliases(client, people, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_BOXES", 2)
    assert client.get("/v1/tracks/lobby/r1.2").json()["next"] == 2
    assert client.get("/v1/tracks/lobby/r1.2?cursor=2").json() == {
        "id": "r1.2",
        "camera": "lobby",
        "identity": 1,
        "status": "confirmed",
        "is_in_view": False,
        "start": 20,
        "end": 20.5,
        "answers": [{"time": 20.5, "identity": 3}],
        "boxes": [{"frame": 2, "time": 20.5, "box": [1.5, 2, 30, 80], "score": float(np.float32(0.9))}],
        "next": None,
    }
    picture = client.get("/v1/tracks/lobby/r1.2/picture")
    assert (picture.content, picture.headers["content-type"]) == (b"the picture", "image/jpeg")
    for path in ("lobby/r1.1/picture", "lobby/r1.9", "yard/r1.2"):
        refusal(client.get(f"/v1/tracks/{path}"), 404)


@both_stores
def test_a_camera_is_found_under_any_spelling_of_any_name(client, store, site):
    write(store, tracklet(camera=ODD_NAME, identity=1, picture_jpeg=b"jpeg"))
    for cameras in ([], [CameraStatus(ODD_NAME, "live")]):
        site.now = SiteStatus(cameras)
        for name in (ODD_NAME, ODD_NAME.upper().replace("É", "E\u0301")):
            for safe in ("", "/"):
                path = f"/v1/tracks/{quote(name, safe)}/r1.1"
                assert client.get(path).json()["camera"] == ODD_NAME
                assert client.get(f"{path}/picture").content == b"jpeg"


def test_a_track_goes_from_pending_to_confirmed(client, store, site):
    def answer():
        track = client.get("/v1/tracks/LOBBY/r1.1").json()
        return track["identity"], track["status"], track["is_in_view"]

    seen = Person(TrackKey("lobby", "r1", 1), (1, 2, 3, 4), None, "pending")
    site.now = SiteStatus([CameraStatus("lobby", "pushed", in_view=(seen,))])
    assert answer() == (None, "pending", True)
    write(store, tracklet(identity=1, answers=((10.5, 1),)))
    site.now = SiteStatus([CameraStatus("lobby", "pushed", in_view=(replace(seen, identity=1, status="provisional"),))])
    assert answer() == (1, "provisional", True)
    site.now = SiteStatus()
    assert answer() == (1, "confirmed", False)
    write(store, tracklet(identity=2, answers=((10.5, 1), (time.time() + 50, 2))))
    assert answer() == (2, "provisional", False)


@both_stores
def test_erasing_takes_every_id_of_a_person_and_is_audited(client, store, site, people):
    erasure = client.delete("/v1/identities/2").json()
    assert (erasure["track_count"], site.refreshes) == (4, 1)
    assert erasure["message"] == store.scrub()
    for path in ("identities/1", "identities/2", "identities/3/tracks", "tracks/lobby/r1.2/picture"):
        refusal(client.get(f"/v1/{path}"), 404)
    refusal(client.delete("/v1/identities/1"), 404)
    assert client.delete("/v1/identities/4").is_success
    (first,), (second,) = all_pages(client, "/v1/audit", 1)
    assert (first["action"], first["actor"], second["identities"]) == ("erase", "admin@127.0.0.1", [4])
    assert [item["id"] for item in client.get("/v1/identities").json()["items"]] == [5, 6]


def test_an_erasure_is_reported_even_if_what_follows_it_fails(client, site, faults, people):
    site.error = UnavailableError("The engine is away.")
    faults.error, faults.only = StoreError("The disk is full."), "scrub"
    message = client.delete("/v1/identities/4").json()["message"]
    assert "may stay" in message
    assert "The disk is full." in message


def test_an_expired_identity_is_gone(client, store, people):
    store.expire(-1)
    assert "expired" in refusal(client.get("/v1/identities/3"), 404)


@both_stores
def test_numbers_at_and_past_the_limit(client, people):
    for path in ("identities/{}", "identities?cursor={}", "identities/1/tracks?cursor={}", "audit?cursor={}"):
        assert client.get("/v1/" + path.format(2**53 - 1)).status_code in (200, 404)
        for number in (2**63, -1, "9" * 5000, "NaN", "%ED%A0%80"):
            refusal(client.get("/v1/" + path.format(number)), 422)
    for path in ("lobby/r1." + "9" * 30, "lobby/r1", "a%00b/r1.1", "x" * 201 + "/r1.1"):
        refusal(client.get(f"/v1/tracks/{path}"), 422)

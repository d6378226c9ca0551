"""A running engine evicts what is deleted from its store."""

import gc
import time
from dataclasses import replace

import pytest

from reid_plugin.records import Change
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.engine import Engine
from reid_plugin.tracking.gallery.gallery import WINDOW_SIZE
from reid_plugin.tracking.gallery.node import Node
from tests.redis_server import RedisServer
from tests.tracking.synthetic import SyntheticSite, make_direction


def search_matches(site, person):
    site.engine.run_maintenance(site.time_s)
    return {identity for identity, confidence in site.engine.search(make_direction(person), 10) if confidence > 0.5}


def test_search_matches_known_person_and_no_unknown_person():
    site = SyntheticSite()
    assert search_matches(site, "a") == set()
    site.observe("lobby", "a", "b", "c")
    assert (search_matches(site, "b"), search_matches(site, "z")) == ({2}, set())


@pytest.mark.parametrize("visit_count", [1, WINDOW_SIZE])
def test_erased_person_gets_new_identity_on_return(visit_count):
    site = SyntheticSite()
    keys = [key for _ in range(visit_count) for key in site.observe("lobby", "a", "b", "c", frame_count=4)]
    site.read_identities(keys)
    site.store.erase(2, "test")
    assert site.read_identities(site.observe("yard", "a", "b")) == [1, 4]
    assert site.read_tracklets(keys[1::3]) == []
    assert 2 not in dict(site.engine.search(make_direction("b"), 10))


def test_open_tracklet_of_erased_identity_is_not_stored_again():
    site = SyntheticSite()
    (tracklet,) = site.read_tracklets(site.observe("lobby", "a"))
    tracklet = replace(tracklet, key=tracklet.key._replace(run="open"), ended=False, identity=None)
    site.engine.update(site.time_s + 10, [tracklet])
    site.store.erase(site.engine.get_identity(tracklet.key), "test")
    for step in range(3):
        site.engine.update(site.time_s + 13 + 3 * step, [replace(tracklet, weight=9 + step, ended=step == 2)])
    assert site.read_tracklets([tracklet.key]) == []
    assert site.store.identities() == []


def test_expired_person_gets_new_identity_on_return():
    site = SyntheticSite()
    site.read_identities(site.observe("lobby", "a", "b"))
    site.store.expire(0)
    assert search_matches(site, "a") == set()
    assert site.read_identities(site.observe("lobby", "a")) == [3]


def test_expiry_removes_old_embeddings_from_prototype():
    site = SyntheticSite()
    old = site.read_tracklets(
        [key for _ in range(2 * WINDOW_SIZE) for key in site.observe("lobby", "monday", frame_count=3)]
    )
    between_s = time.time()
    time.sleep(0.5)
    later = [
        replace(
            tracklet,
            key=tracklet.key._replace(run="then"),
            points=tracklet.points.copy(),
            vector=make_direction("friday"),
        )
        for tracklet in old[: WINDOW_SIZE + 20]
    ]
    for tracklet in later:
        tracklet.points["time_s"] += 4 * 86_400
    site.store.commit(Change(later), site.store.head().revision)
    assert search_matches(site, "monday") == {1}
    site.store.expire(time.time() - between_s - 0.25)
    assert (search_matches(site, "monday"), search_matches(site, "friday")) == (set(), {1})


@pytest.mark.usefixtures("redis_port")
def test_identity_is_not_reused_after_store_reverts_to_snapshot(tmp_path):
    with RedisServer(tmp_path, appendonly=False) as redis:
        site = SyntheticSite(open_store(redis.url))
        assert site.read_identities(site.observe("lobby", "a")) == [1]
        redis.client.save()
        assert site.read_identities(site.observe("lobby", "b")) == [2]
        redis.kill()
        redis.start()
        assert site.read_identities(site.observe("lobby", "c", "a", "b")) == [3, 1, 4]


def test_maintenance_evicts_old_pending_fragments():
    site = SyntheticSite()
    (fragment,) = site.observe("lobby", "z", frame_count=1, crop_weight=0.3)
    site.engine.flush(site.time_s)
    site.engine.run_maintenance(site.time_s + 400)
    assert site.engine._replica.gallery.get_recent_nodes() == {}
    assert site.read_tracklets([fragment]) == []


@pytest.mark.parametrize("is_restarted", [False, True])
def test_erased_tracklet_is_ignored_when_sent_again(is_restarted):
    site = SyntheticSite()
    (tracklet,) = site.read_tracklets(site.observe("lobby", "a"))
    site.store.erase(1, "test")
    site.engine = Engine(site.store) if is_restarted else site.engine
    site.engine.update(site.time_s + 3, [tracklet if is_restarted else replace(tracklet, identity=None)])
    assert site.read_tracklets([tracklet.key]) == []


def test_maintenance_evicts_expired_identities_one_page_per_call():
    site = SyntheticSite()
    site.read_identities(
        [key for n in range(0, 400, 5) for key in site.observe("lobby", *range(n, n + 5), frame_count=3)]
    )
    kept = site.read_tracklets(site.store.keys_since(0))[10:]
    site.store.expire(0)
    site.store.commit(Change(kept[:-10]), site.store.head().revision)
    for _ in range(2):
        site.engine.run_maintenance(site.time_s)
    assert [search_matches(site, person) for person in (3, 150, 300, 395)] == [set(), {151}, {301}, set()]


def test_search_omits_identity_whose_only_tracklet_became_pending():
    site = SyntheticSite()
    (tracklet,) = site.read_tracklets(site.observe("lobby", "a"))
    site.engine.update(site.time_s + 3, [replace(tracklet, weight=0.1)])
    assert (site.engine.get_identity(tracklet.key), site.engine.search(make_direction("a"), 5)) == (None, [])


def test_compacted_node_is_freed_without_garbage_collection():
    site = SyntheticSite()
    gc.collect()
    gc.disable()
    try:
        for _ in range(2 * WINDOW_SIZE):
            site.observe("lobby", "a", "b", frame_count=3, gap_s=0.5)
        node_count = sum(type(instance) is Node for instance in gc.get_objects())
    finally:
        gc.enable()
    assert node_count < 1.5 * WINDOW_SIZE

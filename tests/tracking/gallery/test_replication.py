"""Loading, replication and the shortcuts for large sites give the same results as the exhaustive methods."""

import math
from dataclasses import replace

import numpy as np
import pytest

from reid_plugin.records import Event, Filter, Pin
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking import engine, search
from reid_plugin.tracking.association.params import DEFAULT_PARAMS
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery import replication
from reid_plugin.tracking.gallery.corrections import merge_identities
from reid_plugin.tracking.gallery.gallery import WINDOW_SIZE
from reid_plugin.tracking.gallery.node import Node, collect_identities
from reid_plugin.tracking.replica import GalleryReplica
from tests.stores.samples import tracklet, write
from tests.tracking.synthetic import OrthogonalSite


def summarize_identity(gallery, identity):
    """Return an identity's embedding sums and weights as one vector, and its times, labels and cannot-links."""
    members = gallery.get_members(identity)
    total = Node.combine(members)
    sums = [
        np.append(weighted_sum, weight)
        for embedding in total.embeddings.values()
        for _, (weighted_sum, weight) in sorted(embedding.view_sums.items())
    ]
    cannot_link = collect_identities(other for node in members for other in node.cannot_link) - {identity}
    return np.concatenate(sums), (total.start_s, total.last_seen_s, sorted(total.label_groups), cannot_link)


def load_replica(store):
    replica = GalleryReplica(store, (), 0, SiteModel.create_default(DEFAULT_PARAMS, 0.5, None))
    replica.sync_from_store()
    return replica


def test_loaded_gallery_equals_replicated_gallery():
    store, random = SqliteStore(), np.random.default_rng(0)
    replica = load_replica(store)
    for number in range(6 * WINDOW_SIZE):
        identity, start_s = number // 3 + 1, number // 4 * 10.0
        sample = tracklet(number, camera="ab"[number % 2], start_s=start_s, identity=identity, ended=number != 7)
        vector = np.append(random.random(8), random.choice([0, 0.5])).astype(np.float32)
        label = Pin(identity, is_inherited=True) if number % 50 == 0 else None
        write(store, replace(sample, vector=vector, pin=label))
    write(store, aliases={5: 1}, events=[Event("merged", 0, 1, previous=5)])
    replica.sync_from_store()
    replicated, loaded = replica.gallery, load_replica(store).gallery

    assert len(loaded) == len(replicated) == 2 * WINDOW_SIZE - 1
    assert loaded.get_recent_nodes().keys() == replicated.get_recent_nodes().keys()
    for identity in replicated.list_latest_identities():
        sums, attributes = summarize_identity(loaded, identity)
        expected_sums, expected_attributes = summarize_identity(replicated, identity)
        np.testing.assert_allclose(sums, expected_sums, rtol=1e-5)
        assert attributes == expected_attributes
    assert summarize_identity(loaded, 2)[1][-1] == {1, 3}


def test_round_of_many_cameras_is_spread_over_updates_and_stores_all():
    # Publication would store the tracklets of all cameras at once.
    site = OrthogonalSite(params=replace(DEFAULT_PARAMS, settle_s=math.inf))
    site.observe("first", 9, frame_count=1)
    keys = [site.observe(f"c{person}", person, frame_count=3, gap_s=-0.5)[0] for person in range(7)]
    stored_counts = [sum(stored.ended for stored in site.store.read(keys))]
    for _ in range(4):
        site.engine.update(site.time_s + 3, [])
        stored_counts.append(sum(stored.ended for stored in site.store.read(keys)))
    assert stored_counts == [0, 2, 4, 6, 7]


def test_commit_decides_again_only_if_conflict_changes_candidates(monkeypatch):
    first = OrthogonalSite()
    known = first.read_identities(first.observe("a", *range(20)))
    monkeypatch.setattr(engine, "NEIGHBOR_COUNT", 1)
    second = OrthogonalSite(first.store, "other", first.time_s + 100)
    decisions, decide = [], engine.decide_identities
    second.engine.flush(second.time_s + 5)
    first.read_identities(first.observe("a", 3, gap_s=500))
    monkeypatch.setattr(
        engine, "decide_identities", lambda *args, **kwargs: decisions.append(1) or decide(*args, **kwargs)
    )
    (key,) = second.observe("b", 4, frame_count=1, crop_weight=4)
    assert (second.engine.get_identity(key), len(decisions)) == (known[4], 1)

    (new_identity,) = first.read_identities(first.observe("a", 30))
    decisions.clear()
    (key,) = second.observe("b", 30, frame_count=1, gap_s=0.1, crop_weight=4, left_px=900)
    assert (second.engine.get_identity(key), len(decisions)) == (new_identity, 2)


@pytest.mark.parametrize("max_event_count", [1, 2000])
def test_merge_is_replicated_from_event_or_from_all_aliases(max_event_count, monkeypatch):
    monkeypatch.setattr(replication, "MAX_EVENT_COUNT", max_event_count)
    site = OrthogonalSite()
    keys = [*site.observe("a", 1), *site.observe("b", 2)]
    kept = merge_identities(site.store, *site.read_identities(keys), "ann")
    site.engine.sync_from_store()
    assert list(map(site.engine.get_identity, keys)) == [kept, kept]


def test_reassignment_by_another_writer_removes_tracklet_from_prototype():
    site = OrthogonalSite()
    (moved,), _ = site.read_tracklets(site.observe("a", 1)), site.observe("a", 2)
    for number in range(WINDOW_SIZE + 2):
        site.observe("a", 10 + number, frame_count=1, crop_weight=0.1)
    site.engine.flush(site.time_s)
    assert site.engine.get_identity(moved.key) is None, "It has left the window."
    write(site.store, replace(moved, identity=2, answers=(*moved.answers, (site.time_s, 2))))
    site.engine.sync_from_store()
    assert [identity for identity, _ in site.engine.search(site.embed_crop("a", 1), 5)] == [2]
    site.store.erase(2, "ann")
    site.engine.sync_from_store()
    assert site.engine.search(site.embed_crop("a", 1), 5) == []


def test_decision_keeps_manual_labels_of_conflicting_commit():
    site = OrthogonalSite()
    keys = [*site.observe("a", 1), *site.observe("b", 2)]
    site.engine.flush(site.time_s)
    write(site.store, aliases={2: 1}, events=[Event("merged", 0, 1, previous=2)])
    site.engine.sync_from_store()
    merge_identities(site.store, 1, 2, "ann")
    site.observe("a", 1, frame_count=1, gap_s=3)
    assert site.read_identities(keys) == [1, 1]


def test_filtered_search_continues_beyond_first_shortlist(monkeypatch):
    monkeypatch.setattr(search, "FIRST_FILTERED_COUNT", 2)
    site = OrthogonalSite()
    site.observe("a", *range(5))
    (dissimilar,) = site.read_identities(site.observe("b", 9))
    query = site.embed_crop("a", 1) + site.embed_crop("a", 2) - site.embed_crop("a", 9)
    assert [identity for identity, _ in site.engine.search(query, 5, sighting_filter=Filter(("b",)))] == [dissimilar]

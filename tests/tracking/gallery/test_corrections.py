"""Operators' corrections constrain the engine. The embeddings are synthetic, and always contradict the operator."""

import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from reid_plugin.metric.vectors import unit
from reid_plugin.records import POINT, Pin, TrackKey, Tracklet
from reid_plugin.stores.backups import back_up, restore
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.engine import Engine
from reid_plugin.tracking.gallery import corrections
from reid_plugin.tracking.gallery.corrections import CorrectionError, merge_identities, split_identity
from reid_plugin.tracking.gallery.gallery import WINDOW_SIZE
from tests.stores.samples import everything, pause, tracklet, write
from tests.tracking.synthetic import SyntheticSite, make_direction

DAY_S = 86_400


@pytest.fixture
def site():
    site = SyntheticSite()
    site.observe("gate", "x", "y", "z")
    return site


def compact_window(site, camera):
    for _ in range(WINDOW_SIZE // 2 + 2):
        site.observe(camera, "x", "y", frame_count=3)
    site.engine.flush(site.time_s)


def extend_tracklet(site, key, person, start_s, point_count, ended=False):
    """Send an open tracklet as its camera does, with no assignment or label, and return its identity."""
    points = np.array([(n, start_s + n, (0, 0, 40, 100), 0.9) for n in range(point_count)], POINT)
    site.time_s = start_s + point_count - 1
    site.engine.update(site.time_s, [Tracklet(key, points, make_direction(person), 2 * point_count, ended=ended)])
    return site.engine.get_identity(key)


def search_top_identity(site, person):
    site.engine.sync_from_store()
    return site.engine.search(site.embed_crop("yard", person), 1)[0][0]


@pytest.mark.parametrize(
    "scenario", ["continues", "compacts after", "compacts before", "restarts", "restores into redis"]
)
def test_merge_and_split_persist_against_appearance(site, scenario, request, tmp_path):
    keys = [site.observe("lobby", person)[0] for person in "abcc"]
    assert site.read_identities(keys) == [4, 5, 6, 6]
    if scenario == "compacts before":
        compact_window(site, "lobby")
        assert site.engine.get_identity(keys[-1]) is None
    assert (merge_identities(site.store, 5, 4, "ann"), split_identity(site.store, 6, keys[3:], "ann")) == (4, 7)
    if scenario == "compacts after":
        compact_window(site, "lobby")
    elif scenario == "restarts":
        site = SyntheticSite(site.store, "next", site.time_s)
    elif scenario == "restores into redis":
        back_up(site.store, tmp_path / "backup.db", "ann")
        restore(tmp_path / "backup.db", url := request.getfixturevalue("redis_url"), "ann")
        site = SyntheticSite(open_store(url), "next", site.time_s)
    with closing(site.store):
        later = [site.observe("yard", person, frame_count=12)[0] for person in "abccab"]
        assert site.read_identities(keys) == [4, 4, 6, 7]
        assert site.read_identities(later[:2] + later[4:]) == [4] * 4
        assert set(site.read_identities(later[2:4])) <= {6, 7}


def test_reclustering_reverts_split_without_manual_label(site):
    _, second = site.read_tracklets([site.observe("lobby", "c")[0] for _ in range(2)])
    write(site.store, replace(second, identity=5), last_identity=5)
    site.observe("yard", "c", frame_count=12)
    assert site.read_identities([second.key]) == [4]


def test_smaller_group_of_merge_is_matched_in_large_gallery():
    site = SyntheticSite()
    for first in range(0, 100, 5):
        site.observe("gate", *range(first, first + 5), frame_count=3)
    frequent_identity = site.read_identities([site.observe("lobby", "red coat")[0] for _ in range(40)])[0]
    merge_identities(site.store, frequent_identity, *site.read_identities(site.observe("lobby", "blue coat")), "ann")
    compact_window(site, "lobby")
    assert search_top_identity(site, "blue coat") == frequent_identity
    assert site.read_identities(site.observe("yard", "blue coat", gap_s=100)) == [frequent_identity]


@pytest.mark.parametrize("is_restarted", [False, True])
def test_open_tracklet_keeps_correction_when_extended(site, is_restarted):
    site.observe("lobby", "a")
    key, start_s = TrackKey("yard", "open", 1), site.time_s + 5
    assert [extend_tracklet(site, key, "a", start_s, point_count) for point_count in (1, 2)] == [4, 4]
    split_identity(site.store, 4, [key], "ann")
    site.engine = Engine(site.store) if is_restarted else site.engine
    site.engine.sync_from_store()
    assert {extend_tracklet(site, key, "a", start_s, point_count) for point_count in range(3, 9)} == {5}
    assert site.engine.compute_confidences([key]) == [1]
    assert merge_identities(site.store, 5, 2, "ann") == 2
    for point_count in range(9, 16):  # Without a sync, its next commit conflicts with the correction.
        extend_tracklet(site, key, "a", start_s, point_count, ended=point_count == 15)
    (stored,) = site.read_tracklets([key])
    assert ([identity for _, identity in stored.answers], len(stored.points)) == ([4, 5, 2], 15)


def test_split_constrains_another_writer(site):
    keys = [site.observe("lobby", "c")[0] for _ in range(2)]
    site.read_identities(keys)
    other = SyntheticSite(site.store, "other", site.time_s - 5)
    other.observe("yard", "x")
    split_identity(site.store, 4, keys[1:], "ann")
    other.observe("yard", "c", frame_count=20)
    assert other.read_identities(keys) == site.read_identities(keys) == [4, 5]


def test_later_correction_overrides_earlier_correction(site):
    keys = [site.observe("lobby", person)[0] for person in "aab"]
    site.read_identities(keys)
    for correct, expected in [
        (lambda: split_identity(site.store, 4, keys[:1], "ann"), [6, 4, 5]),
        (lambda: merge_identities(site.store, 6, 4, "ann"), [4, 4, 5]),
        (lambda: merge_identities(site.store, 5, 6, "ann"), [4, 4, 4]),
        (lambda: split_identity(site.store, 5, keys[2:], "ann"), [4, 4, 7]),
    ]:
        correct()
        site.observe("yard", "a"), site.observe("yard", "b")
        assert site.read_identities(keys) == expected


def test_split_of_compacted_tracklet_moves_embedding_and_keeps_windows(site):
    own, (other,) = site.observe("lobby", "a"), site.read_tracklets(site.observe("lobby", "a"))
    write(site.store, replace(other, vector=make_direction("b")))
    site = SyntheticSite(site.store, "next", site.time_s + 100)
    compact_window(site, "lobby")
    recent = site.engine._replica.gallery.get_recent_nodes().keys()
    assert (search_top_identity(site, "b"), site.engine.get_identity(other.key)) == (4, None)
    split_identity(site.store, 4, [other.key], "ann")
    assert (search_top_identity(site, "a"), search_top_identity(site, "b")) == (4, 5)
    assert dict(site.engine.search(make_direction("b"), 9))[4] < 0.01
    assert (site.engine._replica.gallery.get_recent_nodes().keys(), site.read_identities(own)) == (recent, [4])


def test_split_of_compacted_tracklet_keeps_cannot_links(site):
    site.observe("lobby", "a")
    twins = site.observe("lobby", "a", "a")
    before = site.read_identities(twins)
    compact_window(site, "lobby")
    split_identity(site.store, 4, [twins[before.index(4)]], "ann")
    site.observe("yard", "a", frame_count=20)
    assert sorted(site.read_identities(twins)) == [5, 6]


def test_manual_labels_are_erased_and_expire_with_their_tracklets(site):
    keys = [site.observe("lobby", person)[0] for person in "abcc"]
    site.read_identities(keys)
    age_s = pause()
    merge_identities(site.store, 4, 5, "ann"), split_identity(site.store, 6, keys[3:], "ann")
    site.store.erase(5, "ann")
    assert [stored.key for stored in everything(site.store) if stored.pin] == keys[2:]
    assert site.read_identities([site.observe("yard", person)[0] for person in "ab"]) == [8, 9]
    site.store.expire(age_s())
    assert not any(stored.pin for stored in everything(site.store))


def advance_past_retention(site, monkeypatch, *visits):
    """Repeat `visits` twice, each time with a restart and an expiry of the rest. Return the site and the last keys."""
    for day in range(2):
        now_s = time.time() + 2 * DAY_S
        monkeypatch.setattr("time.time", lambda now_s=now_s: now_s)
        site = SyntheticSite(site.store, f"then {day}", site.time_s + 2 * DAY_S)
        keys = [site.observe(camera, person)[0] for camera, person in visits]
        site.observe("gate", "x", "y", "z"), site.read_tracklets(keys), site.store.expire(DAY_S)
    assert {stored.key.run for stored in everything(site.store)} == {site.run}
    return site, keys


def test_split_is_inherited_after_labeled_tracklets_expire(site, monkeypatch):
    def embed_crop(self, camera, person, *noise_seed, original=SyntheticSite.embed_crop):
        """The twins differ a little, but the engine gives them one identity."""
        embedding = original(self, camera, "twin" if "twin" in person else person, *noise_seed)
        return unit(embedding + 0.3 * make_direction(person))

    monkeypatch.setattr(SyntheticSite, "embed_crop", embed_crop)
    visits = [("lobby", "twin 1"), ("lobby", "twin 2")]
    keys = [site.observe(*visit)[0] for visit in visits]
    assert site.read_identities(keys) == [4, 4]
    split_identity(site.store, 4, keys[1:], "ann")
    site, keys = advance_past_retention(site, monkeypatch, *visits)
    assert site.read_identities(keys) == [4, 5]


def test_merge_is_inherited_by_one_tracklet_per_visit_after_expiry(site, monkeypatch):
    merge_identities(
        site.store, *site.read_identities([site.observe("lobby", coat)[0] for coat in ("red", "blue")]), "ann"
    )
    site, keys = advance_past_retention(site, monkeypatch, ("lobby", "red"), ("lobby", "blue"), ("yard", "blue"))
    assert site.read_identities(keys) == [4, 4, 4]
    assert [stored.pin for stored in site.read_tracklets(keys)] == [
        Pin(4, is_inherited=True),
        Pin(5, is_inherited=True),
        None,
    ]
    assert 0.5 < site.engine.compute_confidences(keys)[0] < 1


class ConflictingStore:
    """Runs the next of `writes` just before each commit, as another writer would."""

    def __init__(self, store, *writes):
        self._store, self._writes, self.read_count = store, list(writes), 0

    def __getattr__(self, name):
        self.read_count += name == "spans"
        if name == "commit" and self._writes:
            self._writes.pop(0)()
        return getattr(self._store, name)


@pytest.fixture
def store():
    with closing(open_store(":memory:")) as store:
        write(store, *(tracklet(n, start_s=n, identity=identity) for n, identity in enumerate([1, 1, 2])))
        write(store, last_identity=2)
        yield store


def test_split_rereads_only_after_relevant_commit_and_keeps_that_commit(store):
    conflicting_store = ConflictingStore(
        store,
        *[lambda: write(store, tracklet(9, identity=3), last_identity=3)] * 3,
        lambda: write(store, tracklet(1, start_s=1, identity=1, picture_jpeg=b"newer")),
    )
    assert (split_identity(conflicting_store, 1, [tracklet(1).key], "ann"), conflicting_store.read_count) == (4, 2)
    assert [(stored.identity, stored.picture_jpeg) for stored in store.read([tracklet(1).key])] == [(4, b"newer")]


def test_correction_is_validated_again_after_conflict(store):
    with pytest.raises(CorrectionError, match="saw both at once"):
        merge_identities(ConflictingStore(store, lambda: write(store, tracklet(9, start_s=0, identity=2))), 1, 2, "ann")
    with pytest.raises(corrections.NoIdentityError):
        split_identity(ConflictingStore(store, lambda: store.erase(1, "bob")), 1, [tracklet(1).key], "ann")
    assert [stored.identity for stored in everything(store)] == [2, 2]


def test_merge_raises_store_error_after_commit_timeout(store, monkeypatch):
    monkeypatch.setattr(corrections, "COMMIT_TIMEOUT_S", 0)
    with pytest.raises(StoreError, match="Nothing has changed"):
        merge_identities(ConflictingStore(store, lambda: write(store)), 1, 2, "ann")
    assert store.aliases() == {}

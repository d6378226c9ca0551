"""Each assignment is published once, after it has settled, whatever writers, operators and failures intervene."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from reid_plugin.records import POINT, TrackKey, Tracklet
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking.association.params import DEFAULT_PARAMS
from reid_plugin.tracking.engine import Engine
from reid_plugin.tracking.gallery.corrections import merge_identities, split_identity
from reid_plugin.tracking.gallery.gallery import WINDOW_SIZE
from tests.stores.samples import everything
from tests.stores.test_upgrade import lay_out
from tests.tracking.synthetic import OrthogonalSite, SyntheticSite

SETTLE_S = DEFAULT_PARAMS.settle_s
NEVER_SETTLING = replace(DEFAULT_PARAMS, settle_s=float("inf"))


def list_events(store, after=0):
    return [(event.kind, event.identity, event.previous) for _, event in store.events(after, 10_000)]


def list_arrival_events(identity):
    return [("new", identity, None), ("identified", identity, None), ("entered", identity, None)]


def send_tracklet(engine, number, person, start_s, end_s=None, camera="lobby", **fields):
    """Send and re-cluster a clear tracklet of an orthogonal `person`. Other numbers stand elsewhere in the frame."""
    end_s = start_s + 0.5 if end_s is None else end_s
    box_xyxy = 200 * number, 0, 200 * number + 40, 100
    points = np.array([(0, start_s, box_xyxy, 0.9), (1, end_s, box_xyxy, 0.9)], POINT)
    embedding = np.eye(1, 256, person, np.float32)[0]
    tracklet = Tracklet(TrackKey(camera, "run", number), points, embedding, 8 + end_s - start_s, **fields)
    engine.update(end_s, [tracklet])
    engine.recluster_unsaved(end_s)
    return tracklet.key


@pytest.fixture
def store():
    with closing(SqliteStore()) as store:
        yield store


@pytest.fixture
def engine(store):
    """Publishes only when a test says so. Persons 1 and 2 have the published identities 1 and 2."""
    engine = Engine(store, params=NEVER_SETTLING)
    for person in (1, 2):
        send_tracklet(engine, person, person, 0, camera="gate", ended=True)
    engine.flush(1)
    assert list_events(store) == [*list_arrival_events(1), *list_arrival_events(2)]
    return engine


SETUP_EVENT_COUNT = 6


def test_maintenance_publishes_assignment_only_after_settle_s(store):
    engine = Engine(store)
    key = send_tracklet(engine, 1, 1, 0, 1, ended=True)
    engine.run_maintenance(1 + SETTLE_S - 0.1)
    assert (engine.get_identity(key), list_events(store)) == (1, [])
    engine.run_maintenance(1 + SETTLE_S)
    assert list_events(store) == list_arrival_events(1)


def test_reassignment_within_settle_s_gives_no_split_and_restarts_timer(store, engine):
    engine = Engine(store)
    key = send_tracklet(engine, 3, 1, 10, 11)
    assert engine.get_identity(key) == 1
    change_s = 11 + SETTLE_S / 2
    send_tracklet(engine, 3, 2, 10, change_s)
    engine.run_maintenance(11 + SETTLE_S)
    assert list_events(store, SETUP_EVENT_COUNT) == []
    engine.run_maintenance(change_s + SETTLE_S)
    assert list_events(store, SETUP_EVENT_COUNT) == [("identified", 2, None), ("entered", 2, None)]


def test_reassignment_that_is_reverted_before_publication_gives_no_event(store, engine):
    key = send_tracklet(engine, 3, 1, 10, 11)
    engine.publish_events(11)
    cursor = store.event_range()[1]
    for person, end_s in ((2, 12), (1, 13)):
        send_tracklet(engine, 3, person, 10, end_s)
        assert engine.get_identity(key) == person
    engine.flush(13)
    assert list_events(store, cursor) == []


def test_open_tracklet_does_not_settle_by_another_cameras_clock(store):
    engine = Engine(store, to_camera_time_s=lambda camera, time_s: 1 if camera == "lobby" else time_s)
    send_tracklet(engine, 1, 1, 0, 1)
    engine.run_maintenance(1e9)
    assert list_events(store) == []


def test_two_writers_publish_assignment_once(store, engine):
    send_tracklet(engine, 3, 3, 10, ended=True)
    other = Engine(store)
    other.flush(11)
    engine.flush(11)
    assert list_events(store, SETUP_EVENT_COUNT) == list_arrival_events(3)


def test_writer_waits_settle_s_before_publishing_another_writers_assignment(store, engine):
    other = Engine(store)
    send_tracklet(engine, 3, 3, 10)
    other.run_maintenance(1e6)
    assert list_events(store, SETUP_EVENT_COUNT) == []
    other.run_maintenance(1e6 + SETTLE_S)
    assert list_events(store, SETUP_EVENT_COUNT) == list_arrival_events(3)


def test_restart_publishes_unpublished_tracklets_once(store, engine):
    send_tracklet(engine, 3, 3, 10, ended=True)
    send_tracklet(engine, 4, 1, 10, ended=True)
    for _ in range(2):
        Engine(store).flush(11)
    expected = [*list_arrival_events(3), ("identified", 1, None), ("entered", 1, None)]
    assert list_events(store, SETUP_EVENT_COUNT) == expected


def test_restart_does_not_announce_identity_again_after_its_published_tracklet_left(store, engine):
    send_tracklet(engine, 3, 3, 10, 11)
    engine.publish_events(11)
    successor = send_tracklet(engine, 4, 3, 10, 14, camera="yard")
    send_tracklet(engine, 3, 3, 10, 15, is_static=True)
    assert engine.get_identity(successor) == 3
    Engine(store).flush(16)
    assert list_events(store).count(("new", 3, None)) == 1


def test_identity_is_announced_once_when_its_tracklets_settle_at_different_times(store):
    engine = Engine(store)
    send_tracklet(engine, 1, 1, 0, 1)
    send_tracklet(engine, 2, 1, 0, 1 + SETTLE_S / 2, camera="yard")
    engine.run_maintenance(1 + SETTLE_S)
    assert list_events(store) == list_arrival_events(1)
    Engine(store).flush(10)
    assert list_events(store, 3) == [("identified", 1, None), ("entered", 1, None)]


@pytest.mark.parametrize("is_applied", [False, True], ids=["lost request", "lost reply"])
def test_failed_commit_is_published_once_on_retry(store, engine, monkeypatch, is_applied):
    send_tracklet(engine, 3, 3, 10, ended=True)
    commit = store.commit

    def fail_commit(change, revision):
        if is_applied:
            commit(change, revision)
        raise StoreError("The connection was closed.")

    with monkeypatch.context() as patch:
        patch.setattr(store, "commit", fail_commit)
        with pytest.raises(StoreError):
            engine.publish_events(11)
    engine.publish_events(11)
    assert list_events(store, SETUP_EVENT_COUNT) == list_arrival_events(3)


def test_operator_merge_first_publishes_unsettled_assignments(store, engine):
    for person in (3, 4):
        send_tracklet(engine, person, person, 10 * person, ended=True)
    merge_identities(store, 4, 3, "ann")
    expected = [*list_arrival_events(3), *list_arrival_events(4), ("merged", 3, 4)]
    assert list_events(store, SETUP_EVENT_COUNT) == expected
    engine.flush(41)
    assert list_events(store, SETUP_EVENT_COUNT) == expected


def test_operator_split_first_publishes_unsettled_assignments(store, engine):
    keys = [send_tracklet(engine, number, 3, 10 * number, ended=True) for number in (3, 4)]
    split_identity(store, 3, keys[1:], "ann")
    expected = [*list_arrival_events(3), ("identified", 3, None), ("new", 4, None), ("split", 4, 3)]
    assert list_events(store, SETUP_EVENT_COUNT) == expected
    engine.flush(41)
    assert list_events(store, SETUP_EVENT_COUNT) == expected


def test_erased_unpublished_tracklet_is_never_published(store, engine):
    key = send_tracklet(engine, 3, 3, 10, ended=True)
    store.erase(3, "ann")
    engine.publish_events(11)
    assert (list_events(store, SETUP_EVENT_COUNT), list(store.read([key]))) == ([("erased", 3, None)], [])


def test_unpublished_reassignment_does_not_name_erased_identity(store, engine):
    send_tracklet(engine, 3, 1, 10, 11)
    engine.publish_events(11)
    send_tracklet(engine, 3, 2, 10, 12)
    store.erase(1, "ann")
    engine.publish_events(12)
    assert [event for event in list_events(store) if 1 in event] == [("erased", 1, None)]


def test_merge_of_unannounced_identity_has_alias_and_no_event_and_is_replicated(store, engine):
    key = send_tracklet(engine, 3, 3, 10, 11)
    other = Engine(store, params=NEVER_SETTLING)
    assert other.get_identity(key) == 3
    send_tracklet(engine, 3, 2, 10, 12)
    other.sync_from_store()
    assert (store.aliases(), other.get_identity(key)) == ({3: 2}, 2)
    assert sorted(identity for identity, _ in other.search(np.eye(1, 256, 3, np.float32)[0], 10)) == [1, 2]
    other.flush(12)
    assert list_events(store, SETUP_EVENT_COUNT) == [("identified", 2, None), ("entered", 2, None)]


def test_merge_into_unannounced_identity_announces_it_first(store, engine):
    engine = Engine(store)
    older = send_tracklet(engine, 3, 3, 10, 11)
    newer = send_tracklet(engine, 4, 4, 10, 11, camera="yard")
    engine._writer.publish_nodes(11, [engine._replica.gallery.find_node(newer)])
    send_tracklet(engine, 4, 3, 10, 11.5, camera="yard")
    expected = [*list_arrival_events(4), ("new", 3, None), ("merged", 3, 4)]
    assert list_events(store, SETUP_EVENT_COUNT) == expected
    assert store.events(SETUP_EVENT_COUNT + 3)[0][1].key in (older, newer)
    Engine(store).flush(12)
    assert list_events(store).count(("new", 3, None)) == 1


def test_compaction_publishes_unsettled_assignments():
    site = OrthogonalSite(params=NEVER_SETTLING)
    keys = [site.observe("lobby", 1, frame_count=3)[0] for _ in range(WINDOW_SIZE + 4)]
    assert site.engine.get_identity(keys[0]) is None, "It has left the window."
    site.engine.flush(site.time_s)
    assert [event.key for _, event in site.store.events(0, 1000) if event.kind == "identified"] == keys


def test_publish_events_changes_no_identity():
    def replay(is_publishing):
        site = SyntheticSite()
        for visit in range(WINDOW_SIZE // 2 + 8):
            site.observe("lobby", visit % 7, 7 + visit % 5, frame_count=3, gap_s=1, crop_weight=0.6)
            if is_publishing:
                site.engine.publish_events(site.time_s)
        site.engine.flush(site.time_s)
        return {tracklet.key: tracklet.answers for tracklet in everything(site.store)}

    assert replay(is_publishing=True) == replay(is_publishing=False)


def test_static_tracklet_gets_no_identity(store, engine):
    key = send_tracklet(engine, 3, 3, 10, is_static=True)
    engine.flush(11)
    assert (engine.get_identity(key), list(store.read([key])), list_events(store, SETUP_EVENT_COUNT)) == (None, [], [])


@pytest.mark.parametrize("ended", [False, True])
@pytest.mark.parametrize("is_published", [False, True])
def test_tracklet_sent_again_as_static_loses_identity_for_all_writers(store, engine, ended, is_published):
    other = Engine(store)
    key = send_tracklet(engine, 3, 3, 10, 11, ended=ended)
    assert engine.get_identity(key) == 3
    if is_published:
        engine.publish_events(11)
    send_tracklet(engine, 3, 3, 10, 11, ended=ended, is_static=True)
    for number, writer in enumerate((other, engine), 4):
        writer.flush(12)
        writer.sync_from_store()
        send_tracklet(writer, number, 1, 12 + number, ended=True)
        assert writer.get_identity(key) is None
    assert [summary.identity for summary in store.identities()] == [1, 2]
    expected = [*list_arrival_events(3), ("split", None, 3)] if is_published else []
    assert [event for event in list_events(store) if 3 in event] == expected


def test_store_without_publication_fields_has_nothing_to_publish(tmp_path):
    with closing(open_store(lay_out(str(tmp_path / "site.sqlite")), create=False)) as store:
        state, events = store.head(), store.events(0)
        Engine(store).flush(state.end_s)
        assert everything(store)
        assert (store.head(), store.events(0)) == (state, events)


@pytest.mark.parametrize("scenario", ["continues", "restarts", "merges"])
def test_erasure_removes_recent_and_compacted_tracklets_from_history(scenario):
    site = OrthogonalSite()
    erased_keys = site.observe("lobby", 3)
    for _ in range(WINDOW_SIZE + 4):
        erased_key, _ = site.observe("lobby", 1, 2, frame_count=3)
        erased_keys.append(erased_key)
    first, erased, *_ = site.read_identities(erased_keys)
    if scenario == "restarts":
        site.engine = Engine(site.store)
    if scenario == "merges":
        merge_identities(site.store, first, erased, "ann")
    else:
        del erased_keys[0]
    history = site.engine._replica.gallery.history
    size = len(history)
    assert set(erased_keys) <= {outline.key for outline in history.list_outlines()}
    site.store.erase(erased, "ann")
    site.engine.sync_from_store()
    assert not set(erased_keys) & {outline.key for outline in history.list_outlines()}
    assert len(history) == size - len(erased_keys)

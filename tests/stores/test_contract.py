"""What every store does, tried on each of them."""

import multiprocessing
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import redis

from reid_plugin.records import POINT, Change, Event, Head, TrackKey
from reid_plugin.stores.contract import PAGE, StaleRevisionError, StoreError, resolve
from reid_plugin.stores.opening import open_store
from tests.stores.samples import (
    everything,
    name_strangers,
    open_and_name_strangers,
    pause,
    plain,
    recording,
    tracklet,
    write,
)


def tamper(url, sql, *command):
    if url.startswith("redis://"):
        with redis.Redis.from_url(url) as client:
            client.execute_command(*command)
    else:
        with closing(sqlite3.connect(url)) as db, db:
            db.execute(sql)


def test_a_new_store_is_empty(store, url):
    assert store.name == url
    assert store.head() == Head()
    assert store.keys_since(0) == store.keys_of_run("r1") == store.recordings("d1") == list(store.read([])) == []
    assert store.aliases() == {}
    assert store.identities() == store.spans(1) == store.events(0) == store.audit_entries() == []
    assert (store.event_range(), store.embedder()) == ((0, 0), None)


def test_a_store_is_not_created_unless_that_is_wanted(url, tmp_path):
    for _ in range(2):
        with pytest.raises(StoreError, match="There is no store at"):
            open_store(url, create=False)
    assert not list(tmp_path.iterdir())
    open_store(url).close()
    open_store(url, create=False).close()


def test_the_first_embedder_keeps_the_store(store, url):
    assert store.claim("first") == store.claim("second") == "first"
    with closing(open_store(url)) as other:
        assert other.embedder() == other.claim("third") == "first"


@pytest.mark.parametrize(
    "camera",
    [
        "lobby",
        "Hof Süd 門 🎥",
        'it\'s "x", [y]; --',
        "a\\b/c:d*?%",
        "line\nbreak\0",
        "007",
        "",
        "caf\udce9",
        "x" * 5000,
    ],
    ids=lambda camera: ascii(camera[:20]),
)
def test_records_come_back_exactly_after_reopening(store, url, camera):
    answers = ((10.1, 3), (10.2, None), (10.3, 7))
    full = tracklet(2, camera=camera, picture_jpeg=bytes(range(256)), ended=True, identity=7, answers=answers)
    bare = tracklet(1, camera=camera)
    read = recording(camera=camera, complete=True, damage=f"{camera} ends early")
    write(store, full, bare, recordings=[read])
    store.close()
    with closing(open_store(url)) as again:
        assert again.keys_of_run("r1") == [bare.key, full.key]
        assert plain(everything(again)) == plain([bare, full])
        assert plain(again.recordings("d1")) == plain([read])


@pytest.mark.parametrize("start_s", [1_760_000_000.123_456_7, 9_999_999_999.999_998, 1e-7])
def test_times_and_identities_keep_every_digit(store, start_s):
    big = 2**53 - 1
    written = tracklet(big, start_s=start_s, identity=big, answers=((start_s, big),))
    write(store, written, last_identity=big, aliases={big: big - 1})
    assert store.head() == Head(1, big, start_s + 0.5)
    assert store.aliases() == {big: big - 1}
    assert plain(everything(store)) == plain([written])


def test_the_head_never_goes_back(store):
    write(store, tracklet(start_s=100), last_identity=10)
    write(store, tracklet(start_s=-50), last_identity=9)
    assert store.head() == Head(2, 10, 100.5)
    write(store, recordings=[recording(start_s=200)])
    write(store, dropped_runs=["r1"])
    assert store.head() == Head(4, 10, 200.75, deleted_at=4)


def test_a_tracklet_is_replaced_and_counts_as_new(store):
    write(store, tracklet(1), tracklet(2))
    write(store, tracklet(1, identity=5))
    assert [each.identity for each in everything(store)] == [5, None]
    assert store.keys_since(1) == [tracklet(1).key]
    assert store.keys_since(2) == []


def test_a_run_is_in_numeric_order_and_apart_from_similar_names(store):
    runs = ["r", "r1", "r10", 'r",', "r é", "1", "01"]
    write(store, *(tracklet(number, run) for run in runs for number in (10, 2, 1)))
    for run in runs:
        assert store.keys_of_run(run) == [TrackKey("lobby", run, number) for number in (1, 2, 10)]
    assert store.keys_since(0) == sorted(key for run in runs for key in store.keys_of_run(run))


def test_reading_keeps_the_order_across_pages_and_skips_what_is_missing(store):
    numbers = range(2 * PAGE + 10, 0, -1)
    write(store, *(tracklet(number) for number in numbers if number % 7))
    found = store.read([TrackKey("lobby", "r1", number) for number in numbers])
    assert [each.key.number for each in found] == [number for number in numbers if number % 7]


def test_aliases_add_up_and_leave_tracklets_as_written(store):
    write(store, tracklet(identity=3), aliases={3: 2})
    write(store, aliases={2: 1, 5: 4})
    assert store.aliases() == {3: 1, 2: 1, 5: 4}
    assert everything(store)[0].identity == 3
    assert [resolve(identity, store.aliases()) for identity in (3, 1, 9)] == [1, 1, 9]


def test_recordings_are_found_by_digest_and_replaced_by_run(store):
    empty = replace(recording("a"), frame_times_s=np.zeros(0))
    write(store, recordings=[recording("é"), recording("b"), empty, recording("c"), recording("d", "d2")])
    write(store, recordings=[recording("b", complete=True), recording("c", "d2")])
    assert plain(store.recordings("d1")) == plain([empty, recording("b", complete=True), recording("é")])
    assert [each.run for each in store.recordings("d2")] == ["c", "d"]


def test_a_dropped_run_takes_only_its_own_records(store):
    write(store, tracklet(1), tracklet(2), tracklet(1, "r10"), recordings=[recording(), recording("r10")])
    write(store, dropped_runs=["r1", "unknown"])
    assert store.keys_since(0) == [tracklet(1, "r10").key]
    assert store.keys_of_run("r1") == list(store.read([tracklet(1).key])) == []
    assert [each.run for each in store.recordings("d1")] == ["r10"]


def test_one_change_can_replace_a_run(store):
    write(store, tracklet(1), tracklet(2), recordings=[recording()])
    new = [tracklet(2, identity=8), tracklet(3)]
    write(store, *new, recordings=[recording(complete=True)], dropped_runs=["r1"])
    assert plain(everything(store)) == plain(new)
    assert [each.complete for each in store.recordings("d1")] == [True]


@pytest.mark.parametrize(
    ("revision", "vector", "error"),
    [(0, np.ones(2), StaleRevisionError), (2, np.ones(2), StaleRevisionError), (1, np.array(["text"]), ValueError)],
    ids=["stale", "ahead", "fails-halfway"],
)
def test_a_commit_that_fails_writes_nothing(store, revision, vector, error):
    write(store, tracklet())
    tracklets = [tracklet(1, "r2", start_s=99), replace(tracklet(2, "r2"), vector=vector)]
    with pytest.raises(error):
        store.commit(Change(tracklets, {2: 1}, 2, [recording("r2")], ["r1"], [Event("new", 1, 2)]), revision)
    assert (store.events(0), store.identities()) == ([], [])
    assert store.head() == Head(1, 0, 10.5)
    assert (store.keys_since(0), store.aliases(), store.recordings("d1")) == ([tracklet().key], {}, [])
    assert write(store) == 2


def test_a_commit_sent_again_does_nothing_even_after_later_ones(store):
    change = Change([tracklet(identity=1)])
    assert store.commit(change, 0) == store.commit(change, 0) == 1
    write(store, tracklet(identity=2))
    assert store.commit(change, 0) == 1
    assert (store.head().revision, everything(store)[0].identity) == (2, 2)


def test_only_the_latest_commits_are_remembered(store, monkeypatch):
    monkeypatch.setattr("reid_plugin.stores.contract.REMEMBERED_COMMITS", 2)
    changes = [Change() for _ in range(3)]
    for revision, change in enumerate(changes):
        store.commit(change, revision)
    assert store.commit(changes[1], 1) == 2
    with pytest.raises(StaleRevisionError):
        store.commit(changes[0], 0)


def test_a_reader_never_sees_half_a_commit(store, url):
    def write_batches():
        for batch in range(30):
            write(store, *(tracklet(number, f"r{batch}") for number in range(10)))

    with closing(open_store(url)) as reader, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write_batches)
        while not writing.done():
            assert len(reader.keys_since(0)) % 10 == 0
        writing.result()
        assert len(reader.keys_since(0)) == 300


def assert_named_once(store, count):
    assert sorted((each.key.number, each.identity) for each in everything(store)) == [
        (number, number) for number in range(1, count + 1)
    ]
    assert store.head() == Head(count, count, 10.5)


def test_threads_that_share_a_store_name_each_stranger_once(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda writer: name_strangers(store, writer, 40), "abcd"))
    assert_named_once(store, 40)


def test_threads_that_create_a_store_together_name_each_stranger_once(url):
    barrier = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda writer: open_and_name_strangers(url, writer, 40, barrier), "abcd"))
    with closing(open_store(url)) as store:
        assert_named_once(store, 40)


def test_processes_that_create_a_store_together_name_each_stranger_once(url):
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(3)
    writers = [
        context.Process(target=open_and_name_strangers, args=(url, name, 40, barrier), daemon=True) for name in "abc"
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join(30)
    assert [writer.exitcode for writer in writers] == [0, 0, 0]
    with closing(open_store(url)) as store:
        assert_named_once(store, 40)


def test_expiry_goes_by_the_last_write_and_not_by_event_time(store):
    write(store, *(tracklet(number, start_s=4e9) for number in range(PAGE + 10)), last_identity=9, aliases={9: 1})
    age_s = pause()
    write(store, tracklet(1, start_s=0), tracklet(1, "r2", start_s=0))
    store.expire(3600)
    assert (store.head().revision, len(store.keys_since(0))) == (2, PAGE + 11)
    store.expire(age_s())
    assert store.keys_since(0) == [tracklet(1).key, tracklet(1, "r2").key]
    assert store.keys_of_run("r1") == [tracklet(1).key]
    assert list(store.read([tracklet(2).key])) == []
    assert (store.head().last_identity, store.aliases()) == (9, {})
    with pytest.raises(StaleRevisionError):
        store.commit(Change(), 2)


def test_a_recording_expires_whole_with_its_oldest_part(store):
    write(store, tracklet(1, "old-tracklet"), recordings=[recording("old-recording")])
    age_s = pause()
    runs = ["old-tracklet", "old-recording", "young"]
    write(store, *(tracklet(2, run) for run in runs), recordings=[recording(run, complete=True) for run in runs])
    store.expire(age_s())
    assert store.keys_since(0) == [tracklet(2, "young").key]
    assert [each.run for each in store.recordings("d1")] == ["young"]


def test_commits_are_cheap(store):
    """Three tracklets of the usual size, each written 20 times. With -s, this prints the figures in the docs."""
    random, spent_ms = np.random.default_rng(0), []
    usual = replace(tracklet(), points=np.zeros(50, POINT), vector=np.ones(512, np.float32))
    for revision in range(1500):
        keys = [TrackKey(camera, "r1", revision // 20) for camera in "abc"]
        change = Change(
            [replace(usual, key=key, identity=key.number + 1, picture_jpeg=random.bytes(5000)) for key in keys]
        )
        started_s = time.perf_counter()
        store.commit(change, revision)
        spent_ms.append(1000 * (time.perf_counter() - started_s))
    median, worst = np.percentile(spent_ms, [50, 99])
    print(f"\n{type(store).__name__}: mean {np.mean(spent_ms):.1f}, median {median:.1f}, p99 {worst:.0f} ms")
    assert len(store.keys_since(0)) == 225


@pytest.mark.parametrize(("version", "fix"), [(1, "Start a new store"), (4, "Upgrade")])
def test_another_format_is_refused_every_time(store, url, version, fix):
    tamper(url, f"PRAGMA user_version = {version}", "HSET", "reid:head", "format", version)
    for _ in range(2):
        with pytest.raises(StoreError, match=rf"has format {version}, .* reads only formats 2 and 3\. {fix}"):
            open_store(url)


def test_damaged_records_get_a_message(store, url):
    write(store, tracklet(), recordings=[recording()])
    cut = "UPDATE contents SET data = substr(data, 1, length(data) - 4)"
    tamper(url, cut, "HSET", "reid:tracklets", '["r1", "lobby", 1]', '{"sizes": [9, 0, 0]}\n')
    tamper(url, "UPDATE recordings SET data = x'ff00'", "HSET", "reid:recordings", '["r1",', b"\xff\0")
    with pytest.raises(StoreError, match="damaged record"):
        everything(store)
    with pytest.raises(StoreError, match="damaged record"):
        store.recordings("d1")


def test_the_retention_is_remembered(store):
    assert [store.retention_hours(hours) for hours in (None, 168, None, 0.5, None)] == [None, 168, 168, 0.5, 0.5]

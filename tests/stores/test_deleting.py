"""Erasing and expiry, on each store."""

import sqlite3
import time
from contextlib import closing

import pytest
import redis

from reid_plugin.records import Change, Event
from reid_plugin.stores.contract import PAGE, StaleRevisionError
from tests.stores.samples import busy_writer, passer_by, pause, recording, tracklet, write


@pytest.mark.parametrize("number", [1, 2, 10])
def test_erasing_takes_a_whole_person_and_nobody_else(store, number):
    theirs = [tracklet(1, identity=1), tracklet(2, identity=10), tracklet(3, answers=((1, 2), (2, 1), (3, None)))]
    others = [tracklet(4, identity=11, answers=((1, 1), (2, 11))), tracklet(5, answers=((1, 11), (2, None)))]
    kept = [Event("new", 1, 11, others[0].key), Event("merged", 1, 11, previous=12)]
    gone = [Event("new", 1, 10), Event("split", 1, 11, others[0].key, previous=2), Event("new", 1, 11, theirs[2].key)]
    write(store, *theirs, *others, aliases={10: 2}, events=[*gone, *kept], last_identity=12)
    revision = write(store, aliases={2: 1, 12: 11})

    assert store.erase(number, 'Zoë "z"') == 3
    assert store.keys_since(0) == [each.key for each in others]
    assert ([each.identity for each in store.identities()], store.aliases()) == ([11], {12: 11})
    *rest, (last, erased) = store.events(0)
    assert (rest, last, store.event_range()) == ([(4, kept[0]), (5, kept[1])], 6, (0, 6))
    assert erased == Event("erased", pytest.approx(time.time(), abs=60), 1)
    ((_, entry),) = store.audit_entries()
    assert (entry.time_s, entry.action, entry.actor, entry.identities) == (
        erased.time_s,
        "erase",
        'Zoë "z"',
        (1, 2, 10),
    )
    head = store.head()
    assert (head.revision, head.deleted_at, head.last_identity) == (revision + 1, revision + 1, 12)
    with pytest.raises(StaleRevisionError):
        store.commit(Change(theirs), revision)

    assert store.erase(number, "ann") == store.erase(1, "ann") == 0
    assert (store.head(), store.event_range(), len(store.audit_entries())) == (head, (0, 6), 1)


def test_a_pending_tracklet_that_got_an_identity_is_no_longer_its_old_ones(store):
    write(store, tracklet(answers=((1, 1), (2, None))))
    write(store, tracklet(identity=2, answers=((1, 1), (2, None), (3, 2))))
    assert store.erase(1, "ann") == 0


def test_a_merge_that_races_an_erasure_leaves_no_part_of_the_person(store, url):
    """The writer merges the person into one number after another, until it sees the deletion."""

    def merge_again(step, head):
        if head.deleted_at:
            return Change()
        aliases = {step: step + 1} if step else {}
        return Change([tracklet(step, identity=step + 1)], aliases, step + 1, events=[Event("new", 1, step + 1)])

    with busy_writer(url, merge_again):
        time.sleep(0.1)
        count = store.erase(1, "ann")
    assert count == store.head().last_identity
    assert (store.keys_since(0), store.aliases(), store.identities()) == ([], {}, [])
    assert [event.kind for _, event in store.events(0)] == ["erased"]


def test_a_backlog_expires_in_steps_beside_a_writer(store, url):
    run, count = 'odd \\", run', 2 * PAGE + 1
    old = [tracklet(number, identity=number + 1) for number in range(count)]
    write(store, *old, tracklet(0, run), events=[Event("new", 1, 1)] * count)
    age_s = pause()
    write(store, *(tracklet(number + 1, run) for number in range(count)), recordings=[recording(run)])
    with busy_writer(url, passer_by):
        store.expire(age_s())
    assert {key.run for key in store.keys_since(0)} == {"live"}
    assert [each.identity for each in store.identities()] == [1_000]
    assert (store.recordings("d1"), store.events(0), store.event_range()) == ([], [], (count, count))
    assert store.head().deleted_at >= 2 + 5


def test_a_change_can_leave_the_ages_of_its_tracklets_as_they_are(store):
    write(store, tracklet(1, identity=1), tracklet(2, identity=1))
    age_s = pause()
    revision = write(store, tracklet(1, identity=2), tracklet(3, identity=2), keeps_ages=True)
    assert [key.number for key in store.keys_since(revision - 1)] == [1, 3]
    write(store, tracklet(2, identity=2))
    store.expire(age_s())
    assert [key.number for key in store.keys_since(0)] == [2, 3]


def test_events_and_aliases_expire_without_disturbing_writers(store):
    write(store, aliases={2: 1}, events=[Event("merged", 4e9, 1, previous=2)])
    age_s = pause()
    write(store, events=[young := Event("new", 0, 3)])
    store.expire(age_s())
    assert (store.events(0), store.event_range(), store.aliases()) == ([(2, young)], (1, 2), {})
    assert (store.head().revision, store.head().deleted_at) == (2, 0)


def test_an_old_alias_stays_while_it_is_named_or_its_heir_is_present_with_few(store, monkeypatch):
    monkeypatch.setattr("reid_plugin.stores.contract.MAX_IDLE_ALIASES", 2)
    write(store, aliases={2: 1, 4: 3, 6: 5} | dict.fromkeys(range(11, 16), 10))
    age_s = pause()
    named = [tracklet(number, identity=number) for number in (1, 11, 12, 13)]
    write(store, *named, tracklet(4, answers=((1, 4), (2, None))))
    store.expire(age_s())
    assert store.aliases() == {2: 1, 4: 3, 11: 10, 12: 10, 13: 10}
    store.expire(-1)
    assert store.aliases() == {}


def size(url):
    """Pages in SQLite. In Redis, members of all its keys, since memory itself is too noisy at this scale."""
    if not url.startswith("redis://"):
        with closing(sqlite3.connect(url)) as db:
            return db.execute("PRAGMA page_count").fetchone()[0]
    with redis.Redis.from_url(url) as client:
        return sum(
            client.hlen(key) if client.type(key) == b"hash" else client.zcard(key)
            for key in set(client.scan_iter(count=1000))
        )


def test_a_store_stays_flat_while_a_regular_comes_and_is_merged_for_ever(store, url, monkeypatch):
    monkeypatch.setattr("reid_plugin.stores.contract.REMEMBERED_COMMITS", 5)
    sizes = []
    for day in range(1, 9):
        morning_s = time.time()
        time.sleep(0.02)
        numbers = range(1000 * day, 1000 * day + 200)
        people = [tracklet(number, f"day {day:02}", identity=number) for number in numbers]
        write(store, *people, events=[Event("new", 1, each.identity, each.key) for each in people])
        write(store, tracklet(identity=1), aliases=dict.fromkeys(numbers[::2], 1))
        store.expire(time.time() - morning_s)
        sizes.append(size(url))
    assert max(sizes[4:]) <= 1.05 * max(sizes[:4])

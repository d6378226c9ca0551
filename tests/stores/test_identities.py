"""The index by identity, the events and the audit log, on each store."""

import random

import pytest

from reid_plugin.records import AuditEntry, Change, Event, Pin, Presence, Span, folded_name
from reid_plugin.stores.contract import StaleRevisionError, resolve
from tests.stores.samples import everything, tracklet, write


def span(written):
    return Span(written.key, written.start_s, written.end_s)


def test_identities_and_spans_come_in_pages(store):
    late, early, middle = (tracklet(start_s, start_s=start_s + 0.1, identity=10) for start_s in (30, 10, 20))
    write(store, late, early, middle, tracklet(1, identity=9), tracklet(2, identity=100), tracklet(3))
    assert [each.identity for each in store.identities()] == [9, 10, 100]
    assert store.identities(after=9, limit=1) == [Presence(10, 3, span(early), span(late))]
    assert store.spans(10) == [span(late), span(middle), span(early)]
    assert store.spans(10, offset=1, limit=1) == [span(middle)]
    assert store.spans(10, limit=0) == store.spans(10, offset=3) == []


def test_numbers_of_any_size_find_nothing(store):
    write(store, tracklet(identity=1), events=[Event("new", 1, 1)])
    huge = 10**30
    assert store.identities(huge) == store.events(huge) == store.audit_entries(huge) == store.spans(1, huge) == []
    assert store.recent(huge) == store.recent(huge, camera="lobby") == store.identities(huge, camera="lobby") == []
    assert store.spans(huge) == store.spans(-huge) == []
    assert store.erase(huge, "ann") == store.erase(-1, "ann") == 0


def test_the_index_follows_any_moves_merges_and_deletions(store):
    """Against a literal count from the tracklets. Merges can chain, repeat or close a circle."""
    chance = random.Random(0)
    for step in range(100):
        first = step // 3 + 1
        people = range(first, first + 8)
        written = [
            tracklet(chance.randrange(6), chance.choice("ab"), camera, chance.randrange(5), identity=identity)
            for identity, camera in zip(chance.sample([None, *people], 3), ["Café", "CAFE\u0301", "yard"], strict=True)
        ]
        aliases = dict([chance.sample(people, 2)] if chance.random() < 0.2 else [])
        write(store, *written, aliases=aliases, dropped_runs=["a"] * (step % 40 == 39))
        if step % 25 == 24:
            store.erase(chance.choice(people), "ann")
        expected, aliases = {}, store.aliases()
        for each in everything(store):
            expected.setdefault(each.identity and resolve(each.identity, aliases), []).append(span(each))
        expected.pop(None, None)
        assert [each.identity for each in store.identities()] == sorted(expected)
        for identity, presence in zip(sorted(expected), store.identities(), strict=True):
            spans = store.spans(identity)
            assert sorted(spans) == sorted(expected[identity])
            assert [each.end_s for each in spans] == sorted((each.end_s for each in spans), reverse=True)
            assert presence == Presence(identity, len(spans), spans[-1], spans[0])
        assert all(store.spans(merged) == store.spans(kept) for merged, kept in aliases.items())
        for camera in (None, "café", "yard", "gate"):
            seen = [
                presence
                for presence in store.identities()
                if camera in (None, *(folded_name(each.key.camera) for each in expected[presence.identity]))
            ]
            recent = store.recent(camera=camera)
            assert sorted(recent, key=lambda each: each.identity) == store.identities(camera=camera) == seen
            assert [each.last.end_s for each in recent] == sorted((each.last.end_s for each in seen), reverse=True)
            assert store.recent(1, 2, camera) == recent[1:3]
            assert store.identities(first, 2, camera) == [each for each in seen if each.identity > first][:2]


def test_events_are_numbered_once_with_their_commit(store):
    key = tracklet(camera='caf\udce9 "/').key
    events = [Event("new", 1_760_000_000.123_456_7, 2**53 - 1, key), Event("split", 2.0, None, key, previous=1)]
    change = Change(events=events)
    assert store.commit(change, 0) == store.commit(change, 0)
    write(store, events=events[:1])
    assert store.events(0) == [(1, events[0]), (2, events[1]), (3, events[0])]
    assert (store.events(1, limit=1), store.events(3), store.event_range()) == ([(2, events[1])], [], (0, 3))


def test_an_audit_entry_is_written_once_with_its_commit_or_not_at_all(store):
    change = Change(audit=[AuditEntry(1.5, "merge", "ann", (1, 2))])
    with pytest.raises(StaleRevisionError):
        store.commit(change, 7)
    assert store.commit(change, 0) == store.commit(change, 0)
    assert store.audit_entries() == [(1, change.audit[0])]


def test_new_events_push_out_old_ones(store, monkeypatch):
    monkeypatch.setattr("reid_plugin.stores.contract.MAX_EVENTS", 3)
    write(store, events=[Event("new", 1, identity) for identity in range(1, 6)])
    assert ([number for number, _ in store.events(0)], store.event_range()) == ([3, 4, 5], (2, 5))


def test_audit_entries_outlive_expiry_and_push_each_other_out(store, monkeypatch):
    monkeypatch.setattr("reid_plugin.stores.contract.MAX_AUDIT_ENTRIES", 3)
    entry = AuditEntry(1.5, "search", 'Zoë "z"', (4, 2))
    for _ in range(5):
        store.audit(entry)
    store.expire(-1)
    assert store.audit_entries() == [(3, entry), (4, entry), (5, entry)]
    assert (store.audit_entries(after=3, limit=1), store.head().revision) == ([(4, entry)], 0)


def test_aliases_can_be_asked_for_by_either_end(store):
    write(store, aliases={2: 1, 3: 1, 5: 4})
    assert store.aliases([2, 9]) == {2: 1}
    assert store.aliases([1]) == {2: 1, 3: 1}
    assert store.aliases([]) == {}


def test_outlines_are_those_of_the_tracklets_up_to_a_revision(store):
    early = [tracklet(1, identity=3, pin=Pin(2), picture_jpeg=b"\n"), tracklet(2, camera="é\n", ended=True)]
    revision = write(store, *early)
    write(store, tracklet(3))
    found = sorted(store.outlines(revision))
    assert [each._replace(vector=each.vector.tolist()) for each in found] == [
        each.outline._replace(vector=each.vector.tolist()) for each in early
    ]


def test_the_absent_are_named(store):
    write(store, tracklet(2))
    assert store.absent([tracklet(number).key for number in (3, 2, 1)]) == [tracklet(3).key, tracklet(1).key]
    assert store.absent([]) == []

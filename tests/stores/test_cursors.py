from contextlib import closing

import pytest

from reid_plugin.records import Event
from reid_plugin.stores.opening import open_store
from tests.stores.samples import write


@pytest.fixture(autouse=True)
def events(store):
    write(store, events=[Event("new", 1.0, identity) for identity in (1, 2, 3)])


def test_a_cursor_starts_at_the_latest_event_and_has_one_holder(store):
    assert store.hold_cursor("alarm", "first", 60) == 3
    assert store.hold_cursor("alarm", "second", 60, 9) is None
    assert store.hold_cursor("other", "second", 60) == 3
    assert store.hold_cursor("alarm", "first", 60, 0) == 0
    assert store.hold_cursor("alarm", "first", 60) == 0
    assert store.head().revision == 1


def test_a_holder_whose_turn_was_taken_cannot_move_the_cursor_back(store):
    store.hold_cursor("alarm", "first", 0, 1)
    assert store.hold_cursor("alarm", "second", 60) == 1
    store.hold_cursor("alarm", "second", 0, 3)
    assert store.hold_cursor("alarm", "first", 60, 2) == 3


def test_a_restore_keeps_the_cursors_of_the_store_that_it_fills(store):
    store.hold_cursor("alarm", "first", 0, 1)
    with closing(open_store(":memory:")) as backup:
        store.load(backup.dump())
    assert store.hold_cursor("alarm", "second", 0) == 1

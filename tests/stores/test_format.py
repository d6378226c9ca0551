"""Format 3, written out. Stores in the field hold these bytes: a change here needs a new FORMAT_VERSION."""

import json
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from unittest.mock import ANY

import numpy as np
import pytest

from reid_plugin.records import POINT, AuditEntry, Change, Event, Pin, Recording, TrackKey, Tracklet
from reid_plugin.stores import codec
from reid_plugin.stores.contract import FORMAT_VERSION
from reid_plugin.stores.opening import open_store
from tests.stores.samples import plain

TRACKLET = Tracklet(
    TrackKey("café", "r1", 3),
    np.array([(7, 1.5, (1, 2, 3, 4), 0.5)], POINT),
    np.array([1, -2], np.float32),
    weight=2.5,
    picture_jpeg=b"\xff\xd8\n",
    ended=True,
    identity=4,
    answers=((1.0, None), (1.5, 4)),
    pin=Pin(4, (2,), is_inherited=True),
)
TRACKLET_BYTES = (
    b'{"key": ["caf\\u00e9", "r1", 3], "weight": 2.5, "ended": true, "identity": 4, '
    b'"answers": [[1.0, null], [1.5, 4]], "pin": {"identity": 4, "split_from": [2], "is_inherited": true}, '
    b'"sizes": [36, 8, 3]}\n'
) + bytes.fromhex(
    "0700000000000000 000000000000f83f 0000803f 00000040 00004040 00008040 0000003f"  # frame, time, box, score
    "0000803f 000000c0"  # vector
    "ffd80a"  # picture
)
RECORDING = Recording("d1", "café", "r1", "s1", 1.0, np.array([1.0, 1.5]), complete=True, damage="cut short")
RECORDING_BYTES = (
    b'{"digest": "d1", "camera": "caf\\u00e9", "run": "r1", "settings": "s1", "start_s": 1.0, "complete": true, '
    b'"damage": "cut short", "sizes": [16]}\n'
) + bytes.fromhex("000000000000f03f 000000000000f83f")


EVENT = Event("split", 1.5, 4, TRACKLET.key, previous=2)
EVENT_TEXT = '{"kind": "split", "time_s": 1.5, "identity": 4, "key": ["caf\\u00e9", "r1", 3], "previous": 2}'
ENTRY = AuditEntry(2.5, "search", "ann", (4,))
ENTRY_TEXT = '{"time_s": 2.5, "action": "search", "actor": "ann", "identities": [4]}'
NAME, PENDING_NAME = '["r1", "caf\\u00e9", 3]', '["r2", "a", 1]'
CAMERA = '"caf\\u00e9"'
PENDING = replace(TRACKLET, key=TrackKey("a", "r2", 1), identity=None, pin=None)
PENDING_BYTES = codec.encode_tracklet(PENDING)
NOW = pytest.approx(time.time(), abs=24 * 3600)


def test_records_are_encoded_in_format_3():
    assert FORMAT_VERSION == 3
    assert codec.encode_tracklet(TRACKLET) == TRACKLET_BYTES
    assert codec.encode_recording(RECORDING) == RECORDING_BYTES
    assert (codec.encode_entry(EVENT), codec.encode_entry(ENTRY)) == (EVENT_TEXT, ENTRY_TEXT)
    assert plain([codec.decode_tracklet(TRACKLET_BYTES)]) == plain([TRACKLET])
    assert plain([codec.decode_recording(RECORDING_BYTES)]) == plain([RECORDING])


def fill(url):
    with closing(open_store(url)) as store:
        store.claim("e1"), store.retention_hours(168), store.audit(ENTRY)
        store.commit(Change([TRACKLET, PENDING], {5: 4}, 5, [RECORDING], events=[EVENT], token="t1"), 0)
        store.hold_cursor("alarm", "h1", 30)


def test_a_sqlite_store_is_laid_out_in_format_3(tmp_path):
    fill(str(tmp_path / "people.db"))
    with closing(sqlite3.connect(tmp_path / "people.db")) as db:
        header = db.execute("SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_size").fetchone()
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        found = {table: db.execute(f"SELECT * FROM {table}").fetchall() for (table,) in tables}
    assert header == (0x72656964, 3, 2048)
    assert found == {
        "head": [(1, 5, 1.5, 0, 0, 1, 1, "e1", 168)],
        "commits": [(1, "t1")],
        "audit": [(1, ENTRY_TEXT)],
        "recordings": [("r1", "d1", NOW, RECORDING_BYTES)],
        "aliases": [(5, 4, NOW)],
        "tracklets": [(1, NAME, 1, NOW, 4, 1.5, 1.5, CAMERA), (2, PENDING_NAME, 1, NOW, None, 1.5, 1.5, '"a"')],
        "contents": [(1, bytes(2048), TRACKLET_BYTES), (2, bytes(2048), PENDING_BYTES)],
        "answers": [(2, 4)],
        "identities": [(4, 1)],
        "cursors": [("alarm", 1, "h1", NOW)],
        "events": [(1, NOW, 4, 2, NAME, EVENT_TEXT)],
    }


def test_a_redis_store_is_laid_out_in_format_3(client, redis_url):
    def read(key):
        if client.type(key) == b"hash":
            return {field.decode(): value for field, value in client.hgetall(key).items()}
        return {member.decode(): score for member, score in client.zrange(key, 0, -1, withscores=True)}

    fill(redis_url)
    found = {key.decode().removeprefix("reid:"): read(key) for key in client.scan_iter()}
    ((event, score),) = found.pop("events").items()
    number, written_s, data, subjects = json.loads(event)
    assert (score, number, float(written_s), data, set(subjects)) == (1, "1", NOW, EVENT_TEXT, {"2", "4", NAME})
    assert {name: json.loads(label) for name, label in found.pop("tracklets:labels").items()} == {
        NAME: {"start_s": "1.5", "owner": "4", "camera": CAMERA},
        PENDING_NAME: {"start_s": "1.5", "answers": ["4"]},
    }
    cursor = json.loads(found.pop("events:cursors")["alarm"])
    assert (float(cursor.pop("until_s")), cursor) == (NOW, {"holder": "h1", "number": "1"})
    assert found == {
        "head": {"format": b"3", "born": ANY, "embedder": b"e1", "retention_hours": b"168", "end_s": b"1.5"}
        | {"revision": b"1", "last_identity": b"5", "deleted_at": b"0", "lost_event": b"0", "last_event": b"1"},
        "commits": {"t1": 1},
        "audit": {f"1 {ENTRY_TEXT}": 1},
        "tracklets": {NAME: TRACKLET_BYTES, PENDING_NAME: PENDING_BYTES},
        "tracklets:by-revision": {NAME: 1, PENDING_NAME: 1},
        "tracklets:by-age": {NAME: NOW, PENDING_NAME: NOW},
        "tracklets:by-name": {NAME: 0, PENDING_NAME: 0},
        "tracklets:by-answer": {f"4 {PENDING_NAME}": 0},
        "identities": {"4": 4},
        "identities:by-end": {"4": 1.5},
        f"identities:by-camera:{CAMERA}": {"4": 1},
        "spans:4": {NAME: 1.5},
        "aliases": {"5": b"4"},
        "aliases:by-heir": {"4 5": 0},
        "aliases:by-age": {"5": NOW},
        "recordings": {'["r1",': RECORDING_BYTES},
        "recordings:digests": {'["r1",': b"d1"},
        "recordings:by-age": {'["r1",': NOW},
        "events:by-subject": {"2 1": 0, "4 1": 0, f"{NAME} 1": 0},
    }

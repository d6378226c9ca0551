"""Stores that the release with format 2 wrote open whole."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import redis

from reid_plugin.config import SiteConfig
from reid_plugin.doctor import store as doctor
from reid_plugin.stores import codec
from reid_plugin.stores.backups import restore
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.gallery.corrections import merge_identities
from tests.stores.history import live_through
from tests.stores.samples import everything, plain, tracklet, write

FILES = Path(__file__).with_name("format_2")


def lay_out(url):
    if url.startswith("redis://"):
        with redis.Redis.from_url(url) as client:
            for command, *words in map(json.loads, (FILES / "redis.jsonl").read_text().splitlines()):
                client.execute_command(command, *(word.encode("latin-1") for word in words))
    else:
        with closing(sqlite3.connect(url)) as db:
            db.executescript((FILES / "sqlite.sql").read_text())
    return url


def people(store):
    lists = [(store.identities(camera=name), store.recent(camera=name)) for name in (None, "café", "lobby", 'Yard "b"')]
    return plain(everything(store)), plain(store.recordings("d1")), store.aliases(), store.embedder(), lists


def contents(store):
    """But for the moment of an erasure."""
    logs = [(number, replace(each, time_s=0)) for number, each in [*store.events(0), *store.audit_entries()]]
    return people(store), logs, store.head(), store.retention_hours(None), store.keys_since(1)


@pytest.fixture
def old(url):
    return lay_out(url)


@pytest.fixture
def twin():
    with closing(open_store(":memory:")) as store:
        live_through(store)
        yield store


def test_an_old_store_is_as_if_this_release_had_written_it(old, twin):
    with closing(open_store(old, create=False)) as store:
        assert [each.identity for each in store.recent(camera="lobby")] == [5, 3]
        assert contents(store) == contents(twin)
        for each in (store, twin):
            write(each, tracklet(2, camera="CAFE\u0301", start_s=80, identity=5))
            merge_identities(each, 3, 5, "ann"), each.erase(2, "ann")
        assert contents(store) == contents(twin)


def test_several_may_open_it_at_once_and_count_nothing_twice(old, twin):
    with ThreadPoolExecutor(4) as pool:
        stores = list(pool.map(open_store, [old] * 4))
    stores[0].erase(1, "ann"), twin.erase(1, "ann")
    for store in stores:
        with closing(store):
            assert contents(store) == contents(twin)


def test_an_upgrade_that_is_cut_short_is_finished_by_the_next(old, twin, monkeypatch):
    def failing(name):
        if len(seen) == 4:
            raise redis.ConnectionError
        seen.append(name)
        return camera_in(name)

    seen, camera_in = [], codec.camera_in
    with monkeypatch.context() as patch:
        patch.setattr("reid_plugin.stores.redis.server.PAGE", 2)
        patch.setattr(codec, "camera_in", failing)
        with pytest.raises(StoreError):
            open_store(old)
    with closing(open_store(old)) as store:
        assert contents(store) == contents(twin)


def test_an_old_backup_is_restored_and_left_as_it_is(url, twin, tmp_path):
    before = (backup := Path(lay_out(str(tmp_path / "backup.db")))).read_bytes()
    restore(backup, url, "ann")
    with closing(open_store(url)) as store:
        assert people(store) == people(twin)
    assert backup.read_bytes() == before


def test_doctor_tells_of_the_upgrade_and_does_not_make_it(old, monkeypatch):
    monkeypatch.setattr(doctor, "check_redis", lambda *_: ("Redis", "is fit"))
    for _ in range(2):
        assert "to be upgraded" in doctor.check_store(old, SiteConfig())

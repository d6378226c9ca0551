"""What is deleted is in none of the files."""

import random
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from reid_plugin.records import Change
from reid_plugin.stores.contract import StaleRevisionError
from reid_plugin.stores.opening import open_store
from tests.stores.samples import busy_writer, passer_by, tracklet, write


def marked(number, identity, picture_bytes=3000):
    """Any 16 bytes of its picture or vector tell whose they are."""
    vector = np.frombuffer(b"VEC%04d!" % identity * 8, np.float32)
    picture = b"PIC%04d!" % identity * (picture_bytes // 8)
    return replace(tracklet(number, identity=identity, picture_jpeg=picture), vector=vector)


def traces(folder, *identities):
    """The files that hold anything of some identities."""
    marks = [b"%s%04d!" % (kind, identity) for kind in (b"PIC", b"VEC") for identity in identities]
    files = {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".log"}
    return sorted(name for name, data in files.items() if any(mark in data for mark in marks))


def traces_seen_by_another_process(folder, *identities):
    """Closing a file drops this process's locks on it, which SQLite needs, so the search is made in a copy."""
    with TemporaryDirectory() as copy:
        subprocess.run(["cp", "-R", folder, copy], check=True)
        return traces(Path(copy), *identities)


def test_sqlite_keeps_nothing_of_the_erased_or_expired(tmp_path):
    url = str(tmp_path / "people.db")
    with closing(open_store(url)) as store, busy_writer(url, passer_by), closing(open_store(url)) as other:
        for size in (500, 9000, 3000):
            commit_soon(store, Change([marked(number, number % 2 + 1, size) for number in range(20)]))
        assert traces_seen_by_another_process(tmp_path, 1)
        assert other.erase(1, "ann") == 10
        assert traces_seen_by_another_process(tmp_path, 1) == []
        assert other.scrub() == "The deleted bytes are gone from the store's files."
        assert traces_seen_by_another_process(tmp_path, 2)
        other.expire(0)
        assert traces_seen_by_another_process(tmp_path, 2) == []


def test_sqlite_keeps_no_copy_of_a_row_that_it_moved_between_pages(tmp_path):
    """With this seed and without the padding, SQLite 3.40 keeps part of one erased person despite secure_delete."""
    chance = random.Random(1)
    with closing(open_store(str(tmp_path / "people.db"))) as store:
        for _ in range(60):
            numbers = chance.sample(range(600), 40)
            write(store, *(marked(number, number % 30 + 1, chance.randrange(400)) for number in numbers))
        for identity in range(1, 21):
            store.erase(identity, "ann")
            assert traces_seen_by_another_process(tmp_path, identity) == []


def commit_soon(store, change):
    while True:
        with suppress(StaleRevisionError):
            return store.commit(change, store.head().revision)


def test_sqlite_says_when_a_reader_keeps_the_bytes_and_clears_them_later(tmp_path, monkeypatch):
    monkeypatch.setattr("reid_plugin.stores.sqlite.database.LOG_TRIES", 1)
    url = str(tmp_path / "people.db")
    with closing(open_store(url)) as store, closing(sqlite3.connect(url)) as reader:
        write(store, marked(1, 1))
        reader.executescript("BEGIN; SELECT * FROM head")
        assert store.erase(1, "ann") == 1
        assert "stay in the store's files" in store.scrub()
        assert traces_seen_by_another_process(tmp_path, 1)
        reader.rollback()
        with closing(open_store(url)) as service:
            service.expire(3600)
        assert traces_seen_by_another_process(tmp_path, 1) == []


def test_redis_rewrites_both_its_files(own_redis, tmp_path):
    with own_redis(tmp_path, options=["--save", "3600 1"]) as server, closing(open_store(server.url)) as store:
        write(store, marked(1, 1), marked(2, 2))
        server.client.save()
        store.erase(1, "ann")
        assert len(traces(tmp_path, 1)) == 2
        assert store.scrub() == "The deleted bytes are gone from Redis's append-only file and snapshot."
        assert (traces(tmp_path, 1), len(traces(tmp_path, 2))) == ([], 2)


@pytest.mark.parametrize("timeout_s", [None, 0.3], ids=["patient", "impatient"])
def test_a_rewrite_that_began_before_the_erasure_does_not_count(own_redis, tmp_path, timeout_s):
    with own_redis(tmp_path) as server, closing(open_store(server.url, timeout_s=timeout_s)) as store:
        write(store, marked(1, 1))
        server.client.config_set("rdb-key-save-delay", 80_000)
        server.client.bgrewriteaof()
        server.client.config_set("rdb-key-save-delay", 0)
        store.erase(1, "ann")
        assert ("under way" if timeout_s else "gone from Redis's append-only file.") in store.scrub()
        for thread in threading.enumerate():
            if thread.name == "scrub":
                thread.join(20)
        assert traces(tmp_path, 1) == []
        assert not (tmp_path / "dump.rdb").exists()


@pytest.mark.parametrize(
    ("forbidden", "sentence"),
    [
        (["CONFIG"], "gone from Redis's append-only file and snapshot"),
        (["BGREWRITEAOF"], "stay in Redis's append-only file until it next runs BGREWRITEAOF"),
        (["INFO"], "may stay"),
    ],
)
def test_a_server_that_forbids_commands_gets_a_true_sentence(own_redis, tmp_path, forbidden, sentence):
    options = ["--rename-command", *forbidden, ""]
    with own_redis(tmp_path, options=options) as server, closing(open_store(server.url)) as store:
        write(store, marked(1, 1))
        store.erase(1, "ann")
        assert sentence in store.scrub()
        assert bool(traces(tmp_path, 1)) == ("stay" in sentence)
        assert len(store.weaknesses()) == (forbidden == ["INFO"])

import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from reid_plugin.errors import UserError
from reid_plugin.records import AuditEntry, Change, Event
from reid_plugin.stores.backups import SKIPPED, back_up, restore
from reid_plugin.stores.contract import PAGE, StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.parts import Part
from tests.stores.samples import busy_writer, every_use, everything, pause, plain, recording, tracklet, write


@pytest.fixture(params=["to-sqlite", "to-redis"])
def target(request, tmp_path):
    return request.getfixturevalue("redis_url") + "/1" if request.param == "to-redis" else str(tmp_path / "new.db")


@pytest.fixture
def backup(tmp_path):
    """A file with more than one page of identity 1."""
    with closing(open_store(":memory:")) as store:
        write(store, *(tracklet(number, identity=1) for number in range(PAGE + 1)), last_identity=1)
        back_up(store, tmp_path / "backup.db", "ann")
    return tmp_path / "backup.db"


def content(store):
    return [
        *(plain(everything(store)), plain(store.recordings("d1")), store.keys_since(1), store.aliases()),
        *(store.identities(), store.events(0), store.embedder(), store.retention_hours(None), store.head().end_s),
    ]


def test_everything_comes_back_with_its_age(store, target, tmp_path):
    store.claim("e1"), store.retention_hours(5), store.audit(AuditEntry(1, "search", "bob", (1,)))
    old = [tracklet(1, identity=2, picture_jpeg=b"\xff\0"), tracklet(2, "r2", identity=8)]
    write(store, *old, recordings=[recording(), recording("r3")], aliases={9: 8}, events=[Event("new", 1, 2)])
    age_s = pause()
    young = [tracklet(3, "live", identity=3), tracklet(4, "live", answers=((1, 2), (2, None)))]
    write(store, *young, aliases={2: 1, 3: 2}, events=[Event("merged", 2, 1, previous=2)], last_identity=9)
    folder = tmp_path / "backups ?%"
    back_up(store, folder / "a.db", "ann")
    before = (folder / "a.db").read_bytes()
    head = restore(folder / "a.db", target, "cy")

    assert [(path.name, path.stat().st_mode & 0o777) for path in folder.iterdir()] == [("a.db", 0o600)]
    assert (folder / "a.db").read_bytes() == before
    with closing(open_store(target, create=False)) as restored:
        assert content(restored) == content(store)
        *copied, (number, last) = restored.audit_entries()
        assert (copied, copied[-1][1].action) == (store.audit_entries(), "backup")
        assert (number, last.action, last.actor) == (3, "restore", "cy")
        lost, last_event = restored.event_range()
        assert min(head.last_identity, head.deleted_at, lost) > SKIPPED
        write(restored, events=[Event("new", 3, 4)])
        assert [number for number, _ in restored.events(0)] == [1, 2, last_event + 1]
        restored.expire(age_s())
        assert (restored.keys_since(0), restored.recordings("d1")) == ([each.key for each in young], [])
        assert (restored.aliases(), restored.events(0)[0][0]) == ({2: 1, 3: 1}, 2)
        assert restored.erase(3, "cy") == 2


def test_a_backup_is_of_one_moment_though_the_store_is_changing(store, url, tmp_path):
    """Each commit moves tracklets from both ends of the store to one new identity, and replaces a run."""
    write(store, *(tracklet(number) for number in range(4 * PAGE)))

    def step(number, head):
        identity = head.last_identity + 1
        moved = [tracklet(each, identity=identity) for each in (0, 4 * PAGE - 1)]
        new = tracklet(identity, "a", identity=identity)
        return Change([*moved, new], {}, identity, dropped_runs=["a"], events=[Event("new", 1, identity)])

    with busy_writer(url, step):
        back_up(store, tmp_path / "backup.db", "ann")
    with closing(open_store(str(tmp_path / "backup.db"))) as copy:
        last = copy.head().last_identity
        assert [(each.identity, each.count) for each in copy.identities()] == [(last, 3)]
        assert (len(copy.keys_since(0)), copy.event_range(), len(copy.events(0, last))) == (
            4 * PAGE + 1,
            (0, last),
            last,
        )


def test_a_backup_that_fails_leaves_no_file_and_replaces_none(store, tmp_path, monkeypatch):
    folder = tmp_path / "backups"

    def fail():
        yield Part()
        raise StoreError("gone")

    def lose_a_race():
        (folder / "a.db").write_text("theirs")
        yield Part()

    monkeypatch.setattr(store, "dump", fail)
    with pytest.raises(StoreError, match="gone"):
        back_up(store, folder / "a.db", "ann")
    assert list(folder.iterdir()) == []
    monkeypatch.setattr(store, "dump", lose_a_race)
    for _ in range(2):
        with pytest.raises(UserError, match="exists already"):
            back_up(store, folder / "a.db", "ann")
    assert [path.read_text() for path in folder.iterdir()] == ["theirs"]


def test_a_store_with_people_is_refused_and_left_alone(backup, store, url):
    write(store, tracklet(identity=7))
    before = content(store)
    with pytest.raises(StoreError, match="holds people"):
        restore(backup, url, "ann")
    assert content(store) == before


def test_an_emptied_store_keeps_its_audit_log_and_its_higher_numbers(backup, store, url):
    write(store, tracklet(identity=7), last_identity=10**9)
    store.erase(7, "bob")
    assert restore(backup, url, "ann").last_identity == 10**9
    assert [entry.action for _, entry in store.audit_entries()] == ["erase", "backup", "restore"]
    assert store.events(0) == []


def test_a_later_restore_of_the_same_backup_starts_further_on(backup, tmp_path, monkeypatch):
    first, now_s = restore(backup, str(tmp_path / "a.db"), "ann"), time.time()
    monkeypatch.setattr(time, "time", lambda: now_s + 3600)
    assert restore(backup, str(tmp_path / "b.db"), "ann").last_identity >= first.last_identity + 360_000


def test_a_killed_restore_leaves_no_half_store_and_can_be_run_again(backup, url):
    code = "import os, pathlib, sys; from reid_plugin.stores import backups\n"
    code += "backups._skip_ahead = lambda *_: os._exit(9); backups.restore(pathlib.Path(sys.argv[1]), sys.argv[2], '')"
    assert subprocess.run([sys.executable, "-c", code, backup, url]).returncode == 9
    with closing(open_store(url)) as store:
        if url.startswith("redis://"):
            for use in every_use(store):
                with pytest.raises(StoreError, match="has not finished"):
                    use()
        else:
            assert store.keys_since(0) == []
        restore(backup, url, "ann")
        assert [each.count for each in store.identities()] == [PAGE + 1]


def test_a_damaged_backup_leaves_nobody_in_redis(backup, client, redis_url):
    with closing(sqlite3.connect(backup)) as db, db:
        db.execute("UPDATE contents SET data = x'ff' WHERE id > ?", [PAGE])
    with pytest.raises(StoreError, match=r"backup\.db holds a damaged record"):
        restore(backup, redis_url, "ann")
    assert client.keys() == [b"reid:head"]

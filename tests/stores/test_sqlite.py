import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from reid_plugin.errors import UserError
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.sqlite.database import start_log
from tests.stores.samples import recording, tracklet, write


@pytest.fixture(autouse=True)
def _in_an_empty_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize(
    "form",
    ["{}", "./{}", "~/{}", "HERE/{}", "sqlite://HERE/{}", "sqlite:///HERE/{}", "SQLite://HERE/{}", "sqlite://{}"],
)
def test_every_form_of_url_names_the_same_file(tmp_path, form):
    name = "new folder/né? #1 100%20.db"
    open_store(form.format(name).replace("HERE", str(tmp_path))).close()
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]


@pytest.mark.parametrize("url", [":memory:", "sqlite://:memory:"])
def test_a_store_in_memory_leaves_no_file(tmp_path, url):
    with closing(open_store(url)) as store:
        write(store, tracklet())
        assert store.keys_since(0) == [tracklet().key]
        store.expire(-1)
        assert store.keys_since(0) == []
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql+psycopg://me:hunter2@db.invalid/people", r"no postgresql\+psycopg:// store"),
        ("localhost:6379", "mistyped URL"),
        (":hunter2@localhost", "mistyped URL"),
        ("redis:/:hunter2@localhost", "mistyped URL"),
        (" redis://:hunter2@localhost", "mistyped URL"),
        ("sqlite:people.db", "mistyped URL"),
        ("sqlite://", "empty"),
        ("", "empty"),
    ],
)
def test_a_mistaken_url_does_not_become_a_file(tmp_path, url, cause):
    with pytest.raises(UserError, match=cause) as caught:
        open_store(url)
    assert "hunter2" not in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_only_the_owner_can_read_the_files(tmp_path):
    with closing(open_store("people.db")) as store:
        write(store, tracklet())
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == {"people.db": 0o600, "people.db-wal": 0o600, "people.db-shm": 0o600}


def test_expired_bytes_are_gone_from_the_files(tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    with closing(open_store("people.db")) as store:
        for step in range(200):
            written = tracklet(step % 37, f"r{step % 2}", "CAMERA", picture_jpeg=b"PICTURE" * (step * 97 % 1500))
            write(store, written, recordings=[recording(camera="CAMERA")])
        traces = [b"PICTURE", b"CAMERA", written.vector.tobytes()]
        assert all(trace in on_disk() for trace in traces)
        store.expire(0)
        assert [trace for trace in traces if trace in on_disk()] == []


def test_a_commit_outlives_a_crash_of_its_process(request, tmp_path):
    code = "import os, sys; from tests.stores.samples import *\n"
    code += "store = open_store(sys.argv[1]); write(store, tracklet()); os._exit(9)"
    crash = subprocess.run([sys.executable, "-c", code, tmp_path / "people.db"], cwd=request.config.rootpath)
    assert crash.returncode == 9
    with closing(open_store("people.db")) as store:
        assert store.keys_since(0) == [tracklet().key]


def test_starting_the_log_waits_for_another_writer():
    with closing(sqlite3.connect("a.db", check_same_thread=False)) as other, closing(sqlite3.connect("a.db")) as db:
        other.executescript("CREATE TABLE head (revision); BEGIN IMMEDIATE")
        release = threading.Timer(0.1, other.commit)
        release.start()
        try:
            start_log(db, 30)
        finally:
            release.join()
        assert db.execute("PRAGMA journal_mode").fetchall() == [("wal",)]


def foreign(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE invoices (total)")


def truncated(path):
    open_store(str(path)).close()
    path.write_bytes(path.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (foreign, "another program's database"),
        (truncated, "malformed"),
        (lambda path: path.write_text("camera,frame\nlobby,1\n"), "not a database"),
    ],
)
def test_a_file_that_is_no_store_is_refused_and_left_alone(tmp_path, make, cause):
    path = tmp_path / "people.db"
    make(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=f"people.db.*{cause}"):
        open_store("people.db")
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize("url", ["folder", "file/people.db"])
def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, url):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match=f"{url} cannot be used.*Check that its folder"):
        open_store(url)


def test_a_locked_store_is_opened_read_and_expired_but_an_impatient_write_gives_up():
    open_store("people.db").close()
    with closing(sqlite3.connect("people.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with closing(open_store("people.db", timeout_s=0.05)) as store:
            store.expire(0)
            assert store.identities() == store.weaknesses() == []
            with pytest.raises(StoreError, match=r"locked for 0\.05 s"):
                write(store, tracklet())

import sqlite3
from contextlib import closing

import pytest

from reid_plugin.config import EmbedderConfig, SiteConfig
from reid_plugin.doctor import store as checks
from reid_plugin.doctor.store import check_store
from reid_plugin.errors import UserError
from reid_plugin.stores.opening import open_store
from reid_plugin.vision.describer import fingerprint


@pytest.fixture
def config(tmp_path):
    (tmp_path / "weights.pth").write_bytes(b"Only their digest is taken.")
    return SiteConfig(embedder=EmbedderConfig(weights=str(tmp_path / "weights.pth")))


@pytest.fixture
def server(own_redis, tmp_path):
    """A durable Redis, whose settings a test may change."""
    with own_redis(tmp_path, password="s3cret") as started:
        yield started


@pytest.fixture(params=["sqlite", "redis"])
def url(request, tmp_path):
    return request.getfixturevalue("server").url if request.param == "redis" else f"sqlite://{tmp_path}/new/site.sqlite"


def failure(url, config):
    with pytest.raises(UserError) as caught:
        check_store(url, config)
    assert "s3cret" not in str(caught.value)
    return str(caught.value)


def test_a_store_is_neither_created_nor_tied(url, config, tmp_path):
    found = check_store(url, config)
    assert "to be created" in found
    assert "s3cret" not in found
    assert not (tmp_path / "new").exists()
    with pytest.raises(UserError, match="There is no store"):
        open_store(url, create=False)
    with closing(open_store(url)) as store:
        assert "not yet tied" in check_store(url, config)
        assert (store.embedder(), store.head().revision, store.audit_entries()) == (None, 0, [])


def test_the_embedder_must_be_the_one_that_filled_the_store(url, config, tmp_path):
    with closing(open_store(url)) as store:
        store.claim(fingerprint(config))
    assert "tied to this embedder" in check_store(url, config)
    (tmp_path / "weights.pth").write_bytes(b"Others.")
    assert "another embedder" in failure(url, config)
    (tmp_path / "weights.pth").unlink()
    assert "cannot be compared without the weights" in check_store(url, config)


def test_a_file_of_another_format_fails(tmp_path, config):
    open_store(str(tmp_path / "a.sqlite")).close()
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "has format 99" in failure(str(tmp_path / "a.sqlite"), config)


def test_a_file_needs_a_folder_with_room(tmp_path, config, monkeypatch):
    assert "is not a folder" in failure(f"{config.embedder.weights}/a.sqlite", config)
    monkeypatch.setattr(checks, "MIN_FREE_BYTES", 10**18)
    assert "Make room" in failure(str(tmp_path / "a.sqlite"), config)


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("CONFIG SET appendonly no", "Set `appendonly yes`"),
        ("CONFIG SET maxmemory-policy allkeys-lru", "Set `maxmemory-policy noeviction`"),
        ("CONFIG SET maxmemory 100kb", "Raise its `maxmemory`"),
        ("CONFIG SET requirepass other", "takes the URL's password"),
        ("REPLICAOF 127.0.0.1 {closed_port}", "Name its primary"),
        ("ACL SETUSER default -@write", "does not let this user write"),
    ],
)
def test_each_fault_of_redis_comes_with_its_fix(server, config, closed_port, command, fix):
    server.client.execute_command(*command.format(closed_port=closed_port).split())
    assert fix in failure(server.url, config)


def test_a_store_that_is_away_or_mistyped_fails(config, closed_port):
    assert "Connection refused" in failure(f"REDIS://:s3cret@127.0.0.1:{closed_port}", config)
    assert "mistyped URL" in failure(f"redis:/:s3cret@127.0.0.1:{closed_port}", config)

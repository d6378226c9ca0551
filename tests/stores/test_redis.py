import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import pytest
import redis

from reid_plugin.records import AuditEntry, Change, Event
from reid_plugin.stores.backups import back_up
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from tests.stores.samples import every_use, recording, tracklet, write


def refusal(url):
    """The message for a URL, having checked that no error behind it holds the password."""
    with pytest.raises(StoreError) as caught:
        open_store(url)
    error = caught.value
    while error:
        assert "hunter2" not in f"{error} {error!r}"
        error = error.__cause__ or error.__context__
    return str(caught.value)


@pytest.mark.parametrize("form", ["redis://:hunter2@{}", "REDISS://me:a@hunter2@{}/1", "redis://{}?password=hunter2"])
def test_an_unreachable_server_is_reported_at_once(closed_port, form):
    started_s = time.monotonic()
    message = refusal(form.format(f"127.0.0.1:{closed_port}"))
    assert time.monotonic() - started_s < 3
    assert f"://127.0.0.1:{closed_port}" in message
    assert "refused" in message
    assert "is running there" in message


def test_a_silent_server_times_out(monkeypatch):
    monkeypatch.setattr("reid_plugin.stores.redis.server.TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "Timeout" in refusal(f"redis://:hunter2@127.0.0.1:{server.getsockname()[1]}")


def test_a_server_that_quotes_the_password_is_not_repeated():
    def answer_as_redis_5():
        with server.accept()[0] as connection:
            while connection.recv(4096):
                connection.sendall(b"-ERR unknown command `HELLO`, with args beginning with: `3`, `hunter2`, \r\n")

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(5)
        pool.submit(answer_as_redis_5)
        assert "Redis 7.0 or later" in refusal(f"redis://:hunter2@127.0.0.1:{server.getsockname()[1]}")


@pytest.mark.parametrize(
    "form",
    [
        "redis://:hunter2/x@{}",
        "redis://:x#hunter2@{}",
        "redis://:x?hunter2@{}",
        "redis://:[hunter2@{}",
        "redis://:hunter2",
        "redis://127.0.0.1:hunter2",
        "redis://:hunter2@127.0.0.1:99999",
        "redis://:hunter2@{}/people",
        "redis://{}?password=x@hunter2",
        "redis://{}?pasword=hunter2",
        "redis://{}?socket_timeout=hunter2",
    ],
)
def test_a_malformed_url_is_refused_without_quoting_it(closed_port, form):
    assert "malformed" in refusal(form.format(f"127.0.0.1:{closed_port}"))


def test_passwords_are_checked_and_may_be_percent_encoded(client, redis_url):
    password = "hunter2/@#?é"
    client.config_set("requirepass", password)
    try:
        assert "password" in refusal(redis_url)
        assert "invalid username-password" in refusal(redis_url.replace("//", "//:hunter2@"))
        with closing(open_store(redis_url.replace("//", f"//:{quote(password, safe='')}@"))) as store:
            assert (store.name, write(store, tracklet())) == (redis_url, 1)
    finally:
        client.config_set("requirepass", "")


def test_databases_are_separate_stores(redis_url):
    with closing(open_store(redis_url)) as first, closing(open_store(f"{redis_url}/1")) as second:
        write(first, tracklet())
        assert second.keys_since(0) == []


def test_expiry_leaves_only_counters_and_other_programs_keys(client, redis_url):
    client.set("other", 1)
    with closing(open_store(redis_url)) as store:
        pending = tracklet(2, "live", answers=((1, 2), (2, None)))
        write(store, tracklet(identity=2), pending, recordings=[recording()], events=[Event("new", 1, 2, pending.key)])
        write(store, aliases={2: 1, 3: 2})
        store.expire(0)
    assert sorted(client.keys()) == [b"other", b"reid:commits", b"reid:head"]


def test_a_full_server_refuses_a_whole_commit_and_can_still_be_emptied(client, redis_url):
    with closing(open_store(redis_url)) as store:
        write(store, tracklet(1))
    client.config_set("maxmemory", 1)
    try:
        with closing(open_store(redis_url)) as store:
            with pytest.raises(StoreError, match="memory free"):
                write(store, tracklet(2), dropped_runs=["r1"])
            assert (store.head().revision, store.keys_since(0)) == (1, [tracklet(1).key])
            store.expire(0)
            assert store.keys_since(0) == []
    finally:
        client.config_set("maxmemory", 0)


def test_writing_goes_on_after_the_connection_and_the_script_are_lost(client, redis_url):
    with closing(open_store(redis_url)) as store:
        write(store, tracklet(1))
        client.script_flush()
        client.client_kill_filter(_type="normal", skipme=True)
        assert write(store, tracklet(2)) == 2


@pytest.fixture
def lose_a_reply(monkeypatch):
    parse, losses = redis.Redis.parse_response, [redis.ConnectionError("lost")]

    def lose_one_reply(self, connection, command, **options):
        reply = parse(self, connection, command, **options)
        if command == "EVALSHA" and losses:
            raise losses.pop()
        return reply

    yield lambda: monkeypatch.setattr(redis.Redis, "parse_response", lose_one_reply)
    assert not losses


def test_a_commit_whose_reply_is_lost_is_applied_once(redis_url, lose_a_reply):
    with closing(open_store(redis_url)) as store:
        lose_a_reply()
        assert write(store, tracklet(), events=[Event("new", 1, 1)]) == store.head().revision == 1
        assert store.event_range() == (0, 1)


def test_an_erasure_whose_reply_is_lost_is_counted(redis_url, lose_a_reply):
    with closing(open_store(redis_url)) as store:
        write(store, tracklet(identity=1))
        lose_a_reply()
        assert (store.erase(1, "ann"), len(store.audit_entries())) == (1, 1)


def test_an_impatient_caller_who_erases_again_gets_the_lost_count(redis_url, lose_a_reply):
    with closing(open_store(redis_url, timeout_s=2)) as store:
        write(store, tracklet(identity=1))
        lose_a_reply()
        with pytest.raises(StoreError, match="lost"):
            store.erase(1, "ann")
        assert [store.erase(1, "ann"), store.erase(1, "ann")] == [1, 0]


def test_a_full_server_is_still_read_backed_up_and_erased_from(client, redis_url, tmp_path):
    with closing(open_store(redis_url)) as store:
        write(store, tracklet(identity=1), events=[Event("new", 1, 1)])
        client.script_flush()
        client.config_set("maxmemory", 1)
        try:
            store.audit(AuditEntry(1, "search", "ann"))
            assert [len(store.identities()), len(store.spans(1)), len(store.events(0))] == [1, 1, 1]
            back_up(store, tmp_path / "backup.db", "ann")
            assert store.erase(1, "ann") == 1
            assert [entry.action for _, entry in store.audit_entries()] == ["search", "backup", "erase"]
        finally:
            client.config_set("maxmemory", 0)


def test_a_wiped_server_is_not_mistaken_for_a_new_store(client, redis_url):
    with closing(open_store(redis_url)) as store:
        client.flushall()
        for use in every_use(store):
            with pytest.raises(StoreError, match="emptied or replaced"):
                use()
        assert client.keys() == []
        open_store(redis_url).close()
        assert store.identities() == []
        with pytest.raises(StoreError, match="emptied or replaced"):
            store.commit(Change([tracklet(identity=7)]), 0)


def test_a_killed_server_is_an_error_until_it_has_loaded_everything(own_redis, tmp_path):
    with own_redis(tmp_path) as server, closing(open_store(server.url, timeout_s=2)) as store:
        write(store, *(tracklet(number, identity=1) for number in range(400)))
        server.client.mset({f"ballast {number}": bytes(1024) for number in range(200)})
        store.scrub()
        server.kill()
        server.start(
            "--key-load-delay", "5000", "--loading-process-events-interval-bytes", "1024", until="server initialized"
        )
        with pytest.raises(StoreError, match="loading"):
            store.head()
        with pytest.raises(StoreError, match="loading"):
            store.erase(1, "ann")
        server.wait_until()
        assert write(store, tracklet(400, identity=1)) == 2
        assert store.erase(1, "ann") == 401


def test_an_impatient_client_gives_up_on_a_stalled_server_and_recovers(own_redis, tmp_path):
    with own_redis(tmp_path) as server, closing(open_store(server.url, timeout_s=0.3)) as store:
        server.pause()
        with pytest.raises(StoreError, match="Timeout"):
            store.identities()
        server.resume()
        assert write(store, tracklet()) == 1


def test_settings_that_lose_identities_are_named(client, redis_url):
    with closing(open_store(redis_url)) as store:
        assert "no file" in store.scrub()
        client.config_set("maxmemory-policy", "allkeys-lru")
        try:
            no_log, evicting = store.weaknesses()
        finally:
            client.config_set("maxmemory-policy", "noeviction")
        assert "`appendonly yes`" in no_log
        assert "allkeys-lru" in evicting
        assert store.weaknesses() == [no_log]

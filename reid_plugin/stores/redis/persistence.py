"""Redis's own files: whether they keep what was acknowledged, and getting deleted bytes out of them."""

import threading
import time
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import redis

from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.redis.server import Server

POLL_S = 0.05
MAX_REWRITE_S = 600


class File(NamedTuple):
    """One of Redis's files, with the command that rewrites it and the fields of INFO that follow that work."""

    name: str
    command: str
    started: str
    running: str
    status: str


LOG = File("append-only file", "BGREWRITEAOF", "aof_rewrites", "aof_rewrite_in_progress", "aof_last_bgrewrite_status")
SNAPSHOT = File("snapshot", "BGSAVE", "rdb_saves", "rdb_bgsave_in_progress", "rdb_last_bgsave_status")


def weaknesses(server: Server) -> list[str]:
    with server.client() as client:
        try:
            info = client.info()
        except redis.ResponseError:
            return ["Redis refuses INFO, so whether it keeps its data cannot be checked. Allow this user INFO."]
    found = []
    if not info.get("aof_enabled"):
        found.append(
            "Redis has no append-only file, so a restart can lose identities and give their numbers again. "
            "Set `appendonly yes`."
        )
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        found.append(
            f"Redis's maxmemory-policy is {policy}, which can evict identities. Set `maxmemory-policy noeviction`."
        )
    return found


def scrub(server: Server, timeout_s: float | None) -> str:
    """The work goes on in a thread when the caller stops waiting: a rewrite cannot be queued behind a running one."""
    outcome: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=lambda: outcome.put(_rewrite_all(server)), name="scrub", daemon=True).start()
    try:
        return outcome.get(timeout=timeout_s or 3 * MAX_REWRITE_S)
    except Empty:
        return "The deleted bytes stay in Redis's files until it has rewritten them, which is under way."


def _rewrite_all(server: Server) -> str:
    try:
        with server.client() as client:
            in_use = _files_in_use(client)
            failed = [file for file in in_use if not _rewrite(client, file)]
    except StoreError:
        return (
            "Redis did not say which files it keeps, so the deleted bytes may stay in them "
            "until it next runs BGREWRITEAOF and BGSAVE."
        )
    if failed:
        commands = " and ".join(file.command for file in failed)
        return (
            f"The deleted bytes stay in Redis's {_names(failed)} until it next runs {commands}, which did not work now."
        )
    if in_use:
        return f"The deleted bytes are gone from Redis's {_names(in_use)}."
    return "The deleted bytes are gone, and Redis has written them to no file."


def _files_in_use(client: Any) -> list[File]:
    """A server that has no snapshot is not made to write one, with everybody else in it."""
    info = client.info("persistence")
    has_log = bool(info.get("aof_enabled"))
    has_snapshot = info.get("rdb_saves") or (
        _saves_by_itself(client) if has_log else info.get("rdb_last_load_keys_loaded")
    )
    return [LOG] * has_log + [SNAPSHOT] * bool(has_snapshot)


def _saves_by_itself(client: Any) -> bool:
    try:
        return bool(client.config_get("save").get("save"))
    except redis.ResponseError:
        return True  # As it does by default.


def _rewrite(client: Any, file: File) -> bool:
    """See through a rewrite that begins after now, whoever asks for it. One that is running may hold the old bytes."""
    before, deadline_s = client.info("persistence").get(file.started, 0), time.monotonic() + MAX_REWRITE_S
    refusals = 0
    while refusals < 3 and time.monotonic() < deadline_s:
        info = client.info("persistence")
        if info.get(file.started, 0) - info.get(file.running, 0) > before:
            return bool(info.get(file.status) == "ok")
        if not (info.get(LOG.running) or info.get(SNAPSHOT.running)):
            try:
                client.execute_command(file.command)
            except redis.ResponseError:
                refusals += 1  # Forbidden, or another rewrite began just now.
        time.sleep(POLL_S)
    return False


def _names(files: list[File]) -> str:
    return " and ".join(file.name for file in files)

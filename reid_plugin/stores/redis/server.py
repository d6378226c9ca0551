"""The connection to Redis: its URL, its scripts, and its failures as messages."""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from itertools import batched
from typing import Any, Literal

import redis
from redis.backoff import ExponentialBackoff
from redis.retry import Retry

from reid_plugin.stores import codec, contract
from reid_plugin.stores.contract import (
    FORMAT_VERSION,
    PAGE,
    PREVIOUS_FORMAT,
    NoStoreError,
    OutdatedStoreError,
    StoreError,
    StoreReplacedError,
    check_format,
    decoding,
)
from reid_plugin.stores.parts import Counters
from reid_plugin.stores.redis import keys

TIMEOUT_S = 5
RETRIES = 2
RESTORING = "restoring"
# Stricter than redis-py, which takes a password with a / or # in it for the host, and a mistyped database for 0.
URL = re.compile(r"(rediss?://)(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d+)?(?:/\d*)?)(?:\?[^@#]*)?")
UNGUARDED_SCRIPTS = ("open", "upgrade", "begin_load", "load", "clear")

Flags = Literal["", "allow-oom", "no-writes"]
"""With none, a Redis that is out of memory refuses the script as a whole. With either, it runs."""


class Server:
    """Any thread may use it. Every failure is a `StoreError`.

    A store's `birth` is a random token, by which a client notices that the server has lost the store or holds another.
    """

    def __init__(self, url: str, *, create: bool, upgrade: bool, timeout_s: float | None) -> None:
        self.name, self._client = _connect(url, timeout_s)
        self._scripts: dict[tuple[str, Flags], Any] = {}
        try:
            self.birth = self._open(create, upgrade)
        except StoreError:
            self.close()
            raise

    def ask(self, *command: object) -> Any:
        """The reply to a command that only reads. It is sent without MULTI, which a full Redis refuses."""
        with self.client() as client:
            birth, reply = (
                client.pipeline(transaction=False).hget(keys.HEAD, keys.BIRTH).execute_command(*command).execute()
            )
        if birth in (None, RESTORING.encode()):
            raise self._unfit(birth.decode() if birth else "")
        return reply

    def run(self, script: str, flags: Flags, blobs: Sequence[bytes] = (), **request: object) -> Any:
        with self.client() as client:
            if (script, flags) not in self._scripts:
                self._scripts[script, flags] = client.register_script(_source(script, flags))
            return self._scripts[script, flags](args=[json.dumps(request), *blobs])

    @contextmanager
    def client(self) -> Iterator[Any]:
        try:
            yield self._client
        except (OSError, redis.RedisError) as error:
            # A server that does not know a command quotes its arguments, and the first command's hold the password.
            cause = str(error).partition(", with args")[0].rstrip(".")
            cause = "it asks for a password" if "already authenticated" in cause else cause
            error.args, error.__context__ = (cause,), None
            if cause.startswith("UNFIT"):
                raise self._unfit(cause.partition("=")[2]) from None
            raise StoreError(
                f"The store {self.name} cannot be used: {cause}. "
                "Check that Redis 7.0 or later is running there, has memory free, and takes the URL's password."
            ) from None

    def close(self) -> None:
        self._client.close()

    def _open(self, create: bool, upgrade: bool) -> str:
        head = dict.fromkeys(Counters._fields, "0") | {"format": str(FORMAT_VERSION), keys.BIRTH: uuid.uuid4().hex}
        version, birth, is_upgrading = self.run("open", "allow-oom", new_head=create and head)
        if version is None:
            raise NoStoreError(self.name)
        with decoding(self.name):
            check_format(self.name, int(version))
            if int(version) != PREVIOUS_FORMAT and not is_upgrading:
                return str(birth.decode())
            if not upgrade:
                raise OutdatedStoreError(self.name)
            self._upgrade()
        return self._open(create, upgrade)

    def _upgrade(self) -> None:
        """The store is closed before its tracklets are listed, so that none is missed."""
        self.run("upgrade", "allow-oom", cameras={})
        with self.client() as client:
            for page in batched(client.hscan_iter(keys.LABELS, count=PAGE), PAGE, strict=False):
                names = [name.decode() for name, _ in page]
                self.run("upgrade", "allow-oom", cameras={name: codec.camera_in(name) for name in names})
        self.run("upgrade", "allow-oom", cameras={}, is_done=True)

    def _unfit(self, birth: str) -> StoreError:
        if birth == RESTORING:
            return StoreError(f"A restore into {self.name} has not finished. Wait for it, or run it again.")
        return StoreReplacedError(
            f"The store {self.name} was emptied or replaced while it was open. "
            "Restore a backup if Redis lost its data, and then start this program again."
        )


def _connect(url: str, timeout_s: float | None) -> tuple[str, Any]:
    """The URL without its secrets, and a client that has not connected yet."""
    wait_s, retry = timeout_s or TIMEOUT_S, Retry(ExponentialBackoff(), 0 if timeout_s else RETRIES)
    if parts := URL.fullmatch(url):
        with suppress(TypeError, ValueError, redis.RedisError):  # Their messages can quote the URL.
            client = redis.Redis.from_url(url, socket_timeout=wait_s, socket_connect_timeout=wait_s, retry=retry)
            pool = client.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # Fails on an option that it does not know.
            return parts[1] + parts[2], client
    raise StoreError(
        "The store's URL is malformed, or has an unknown option. Write redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], "
        "with any special characters of the password percent-encoded."
    )


def _source(script: str, flags: Flags) -> str:
    """A script with all that stands before it: the keys' names, the contract's limits and the shared steps."""
    constants = {name: value for name, value in (vars(keys) | vars(contract)).items() if name.isupper()}
    lines = [f"local {name} = {value!r}" for name, value in (constants | {"RESTORING": RESTORING}).items()]
    names = ["tables", script] if script in UNGUARDED_SCRIPTS else ["tables", "guard", script]
    return "\n".join([f"#!lua flags={flags}" if flags else "#!lua", *lines, *map(_lua, names)])


@cache
def _lua(name: str) -> str:
    return (files(__package__) / "lua" / f"{name}.lua").read_text()

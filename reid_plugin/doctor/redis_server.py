"""Checks the Redis that holds a store, or is to hold one."""

from contextlib import closing

from reid_plugin.errors import UserError
from reid_plugin.stores.redis import keys, persistence
from reid_plugin.stores.redis.server import Server

MIN_MAJOR_VERSION = 7
MAX_MEMORY_SHARE = 0.9
# Redis refuses a script with this first line wherever it would refuse a write: on a replica, or with a failing disk.
MAY_WRITE = "#!lua\nreturn redis.acl_check_cmd('HSET', KEYS[1], 'field', 'value')"


class _BareServer(Server):
    """Connects whether or not there is a store."""

    def _open(self, create: bool, upgrade: bool) -> str:
        return ""


def check_redis(url: str, timeout_s: float) -> tuple[str, str]:
    """The store's name, and a description of its server."""
    with (
        closing(_BareServer(url, create=False, upgrade=False, timeout_s=timeout_s)) as server,
        server.client() as client,
    ):
        info = client.info()
        version, used_bytes, limit_bytes = str(info["redis_version"]), info["used_memory"], info.get("maxmemory")
        memory = f"{used_bytes / 1e6:.0f} MB" + (f" of {limit_bytes / 1e6:.0f} MB" if limit_bytes else "")
        problems = persistence.weaknesses(server)
        if int(version.partition(".")[0]) < MIN_MAJOR_VERSION:
            problems.append(f"Redis {version} is too old. Upgrade it to {MIN_MAJOR_VERSION}.0 or later.")
        elif info.get("role") == "slave":
            problems.append("Redis is a replica, which takes no writes. Name its primary as the store.")
        elif limit_bytes and used_bytes > MAX_MEMORY_SHARE * limit_bytes:
            problems.append(f"Redis uses {memory}. Raise its `maxmemory`, or lower retention_hours.")
        elif not client.eval(MAY_WRITE, 1, keys.HEAD):
            problems.append("Redis does not let this user write. Allow it to write the keys reid:*.")
    if problems:
        raise UserError(" ".join([f"{server.name} is not fit for a site.", *problems]))
    return server.name, f"Redis {version} uses {memory}"

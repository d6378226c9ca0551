"""Opens the store that a URL names."""

import os
import re
from pathlib import Path

from reid_plugin.errors import UserError
from reid_plugin.stores.contract import Store
from reid_plugin.stores.sqlite import SqliteStore

ADVICE = "Give redis://HOST:PORT, or a SQLite file as a path or as sqlite:///ABSOLUTE/PATH."
# Such as localhost:6379 or redis:/host, which must not quietly become the name of a new file.
MISTYPED_URL = re.compile(r"(^|/)\s*(rediss?|sqlite):|://|:\d+(/\d*)?$|:[^:/\\]*@", re.IGNORECASE)


def open_store(url: str, *, create: bool = True, upgrade: bool = True, timeout_s: float | None = None) -> Store:
    """Open a store.

    Args:
        url: `redis://...`, `rediss://...`, `sqlite:///PATH`, a plain path to a SQLite file, or `:memory:`.
        create: Whether to start a store where there is none. Otherwise that is a `StoreError`.
        upgrade: Whether to bring a store of the previous format up to date. Otherwise that is an `OutdatedStoreError`.
        timeout_s: Try once, and wait only this long for a store that is locked or silent.
    """
    if redis_url := as_redis_url(url):
        from reid_plugin.stores.redis import RedisStore

        return RedisStore(redis_url, create=create, upgrade=upgrade, timeout_s=timeout_s)
    path = sqlite_path(url)
    return SqliteStore(None if path.name == ":memory:" else path, create=create, upgrade=upgrade, timeout_s=timeout_s)


def as_redis_url(url: str) -> str | None:
    """The URL with its scheme in lower case, if it names a Redis."""
    match = re.match(r"(?i)rediss?://", url)
    return match[0].lower() + url[match.end() :] if match else None


def sqlite_path(url: str) -> Path:
    """The file that any other URL names, or a `UserError`."""
    scheme = match[1].lower() if (match := re.match(r"([\w+.-]+)://", url)) else None
    if scheme not in (None, "sqlite"):
        raise UserError(f"There is no {scheme}:// store. {ADVICE}")
    place = url[match.end() :] if match else url
    if not (scheme and place.startswith("/")) and MISTYPED_URL.search(place):
        raise UserError(f"The store looks like a mistyped URL. {ADVICE}")
    if not place.strip():
        raise UserError(f"The store's path is empty. {ADVICE}")
    return Path(os.path.expanduser(place))  # noqa: PTH111  Path.expanduser raises for a name such as ~old.db.

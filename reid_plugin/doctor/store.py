"""Checks a store without creating it, tying it to an embedder or writing to it."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from reid_plugin.config import SiteConfig
from reid_plugin.doctor.redis_server import check_redis
from reid_plugin.errors import UserError
from reid_plugin.stores.contract import NoStoreError, OutdatedStoreError
from reid_plugin.stores.fingerprints import check_embedder
from reid_plugin.stores.opening import as_redis_url, open_store, sqlite_path
from reid_plugin.vision.describer import fingerprint

TIMEOUT_S = 5
MIN_FREE_BYTES = 100 * 10**6


def check_store(url: str, config: SiteConfig) -> str:
    if redis_url := as_redis_url(url):
        name, facts = check_redis(redis_url, TIMEOUT_S)
        return f"{name}, {_contents(url, config)}; {facts}"
    path = sqlite_path(url)
    contents = _contents(url, config)
    return f"{path}, {contents}; {_check_disk(path)}"


def _contents(url: str, config: SiteConfig) -> str:
    try:
        store = open_store(url, create=False, upgrade=False, timeout_s=TIMEOUT_S)
    except NoStoreError:
        return "to be created at the first start"
    except OutdatedStoreError:
        return "to be upgraded when it is first used, after which earlier releases cannot use it"
    with closing(store):
        if store.embedder() is None:
            return "not yet tied to an embedder"
        try:
            ours = fingerprint(config)
        except UserError:
            return "tied to an embedder that cannot be compared without the weights"
        check_embedder(store, ours)
    return "tied to this embedder"


def _check_disk(path: Path) -> str:
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise UserError(f"{path} cannot be created, as {folder} is not a folder. Name another file as the store.")
    for place in filter(os.path.exists, (folder, path)):  # SQLite keeps its log beside the file.
        if not os.access(place, os.W_OK):
            raise UserError(f"{place} cannot be written by this user. Change its permissions, or name another store.")
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < MIN_FREE_BYTES:
        raise UserError(f"{folder} has only {free_bytes // 10**6} MB free. Make room, or name another store.")
    return f"{free_bytes / 1e9:.1f} GB free"

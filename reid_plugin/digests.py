"""The SHA-256 of a large file, which is read once for as long as it stays the same."""

import hashlib
import time
from functools import lru_cache
from pathlib import Path

SETTLED_S = 2
"""Some disks keep times no finer, so a younger file could change again without a sign."""


def file_sha256(path: Path) -> str:
    found = path.stat()
    if time.time() - found.st_ctime < SETTLED_S:
        return _read(path)
    return _remembered(path, found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@lru_cache
def _remembered(path: Path, *version: int) -> str:
    return _read(path)


def _read(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

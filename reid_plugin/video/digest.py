"""Fingerprints by which a recording is recognised, at a cost that does not grow with its length."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

BLOCK_BYTES = 64 * 1024
SAMPLED_BLOCKS = 256
SAMPLED_IMAGES = 64


def file_digest(path: Path) -> str:
    """Hashes the size and evenly spread blocks, which cover the whole of a file up to 16 MiB."""
    size = path.stat().st_size
    digest = hashlib.sha256(f"{size} bytes".encode())
    with path.open("rb") as file:
        for block in _spread(-(-size // BLOCK_BYTES), SAMPLED_BLOCKS):
            file.seek(block * BLOCK_BYTES)
            digest.update(file.read(BLOCK_BYTES))
    return digest.hexdigest()


def images_digest(paths: Sequence[Path]) -> str:
    """Hashes the size of every image, in order, and the content of evenly spread ones."""
    digest = hashlib.sha256(f"{len(paths)} images".encode())
    sampled = set(_spread(len(paths), SAMPLED_IMAGES))
    for index, path in enumerate(paths):
        with suppress(OSError):  # An unreadable image is reported as damage, not here.
            digest.update(f" {file_digest(path) if index in sampled else path.stat().st_size}".encode())
    return digest.hexdigest()


def _spread(count: int, most: int) -> list[int]:
    """At most `most` evenly spaced indices below `count`, with the first and the last."""
    if count <= most:
        return list(range(count))
    return [step * (count - 1) // (most - 1) for step in range(most)]

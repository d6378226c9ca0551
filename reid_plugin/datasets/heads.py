"""Locates the heads in a data set's pictures once, and keeps them in the cache."""

import hashlib
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from reid_plugin.config import Device, HeadConfig
from reid_plugin.datasets.checks import read_picture
from reid_plugin.drafts import replacing
from reid_plugin.errors import UserError
from reid_plugin.records import Floats
from reid_plugin.vision.heads.locator import HeadLocator, locator_fingerprint
from reid_plugin.vision.runtime import core_count
from reid_plugin.vision.weights import cache_folder, writing_cache

CHUNK_SIZE = 64
ENTRY = np.dtype([("picture", "V16"), ("box", "<f4", 4)])
_LOADING = threading.Lock()

Locate = Callable[[Sequence[Path]], Floats]
Spread = Callable[[Locate, Sequence[Sequence[Path]]], Iterable[Floats]]
"""Like `map`, for a function that can be pickled and sent to other processes."""


def located_heads(
    paths: Sequence[Path],
    config: HeadConfig,
    device: Device = "auto",
    spread: Spread | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Floats:
    """What `HeadLocator` gives for each picture. The cache knows pictures by their content.

    Those that it lacks are located in chunks, on threads unless `spread` is given. `progress` is told how many of
    them are done, and how many there are.
    """
    fingerprint = locator_fingerprint(config)
    folder = cache_folder() / "heads" / f"{config.locator}-{fingerprint}-{config.precision}"
    known = _read_cache(folder)
    keys = [hashlib.sha256(_content(path)).digest()[:16] for path in paths]
    missing = {key: path.absolute() for key, path in zip(keys, paths, strict=True) if key not in known}
    if missing:
        with writing_cache():
            folder.mkdir(parents=True, exist_ok=True)
        order = list(missing)
        chunks = [order[start : start + CHUNK_SIZE] for start in range(0, len(order), CHUNK_SIZE)]
        locate = partial(_locate, config, device, fingerprint)
        threads = ThreadPoolExecutor(core_count())
        try:
            results = (spread or threads.map)(locate, [[missing[key] for key in chunk] for chunk in chunks])
            for number, (chunk, boxes) in enumerate(zip(chunks, results, strict=True), 1):
                located = dict(zip(chunk, boxes, strict=True))
                _write_cache(folder, located)
                known |= located
                if progress:
                    progress(min(number * CHUNK_SIZE, len(missing)), len(missing))
        finally:
            threads.shutdown(cancel_futures=True)
            _locator.cache_clear()  # Training needs the memory.
    return np.array([known[key] for key in keys], np.float32).reshape(-1, 4)


def _locate(config: HeadConfig, device: Device, fingerprint: str, paths: Sequence[Path]) -> Floats:
    with _LOADING:
        locator = _locator(config, device, fingerprint)
    return locator([read_picture(path) for path in paths])


@lru_cache(maxsize=1)
def _locator(config: HeadConfig, device: Device, fingerprint: str) -> HeadLocator:
    if locator_fingerprint(config) != fingerprint:
        raise UserError(f"{config.weights} is not the same file on every machine. Give all of them one copy.")
    return HeadLocator(config, device)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Restore it, or take it out of the data.") from error


def _read_cache(folder: Path) -> dict[bytes, Floats]:
    known: dict[bytes, Floats] = {}
    for path in sorted(folder.glob("*.boxes")):
        try:
            entries = np.frombuffer(path.read_bytes(), ENTRY)
        except (OSError, ValueError) as error:
            raise UserError(f"The cached file {path} cannot be read. Delete it, and it is made again.") from error
        known.update(zip(entries["picture"].tolist(), entries["box"], strict=True))
    return known


def _write_cache(folder: Path, boxes: dict[bytes, Floats]) -> None:
    """Each chunk has a file of its own, so runs can share the folder."""
    with writing_cache(), replacing(folder / f"{uuid.uuid4().hex}.boxes") as draft:
        draft.write_bytes(np.array(list(boxes.items()), ENTRY).tobytes())

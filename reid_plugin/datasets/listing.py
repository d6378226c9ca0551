"""Turns the pictures that a reader found into a table."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from reid_plugin.datasets.dataset import Pictures
from reid_plugin.errors import UserError
from reid_plugin.records import Ints
from reid_plugin.video.folder import natural_order

MAX_PICTURES = 1_000_000


class Entry(NamedTuple):
    """One picture. A reader gives a camera or an outfit to all of its entries, or to none."""

    path: Path
    identity: str
    camera: str = ""
    outfit: str = ""
    split: str = ""
    sequence: str = ""
    frame: float | None = None


class Listing:
    """The table of the entries, in their order, and the split that each was found in."""

    def __init__(self, root: Path, found: Iterable[Entry], lines: Ints | None = None) -> None:
        if not (entries := limited(root, found)):
            raise UserError(f"{root} has no pictures. Give the path of the whole data set.")
        paths, identities, cameras, outfits, splits, sequences, frames = zip(*entries, strict=True)
        self._splits, self._split_names = _numbered(splits)
        camera_numbers, camera_names = _numbered(cameras) if cameras[0] else (None, ())
        self.pictures = Pictures(
            paths,
            *_numbered(identities),
            camera_numbers,
            camera_names,
            outfits=_numbered(outfits)[0] if outfits[0] else None,
            lines=lines,
            sequences=_numbered(sequences, natural_order)[0] if all(sequences) else None,
            frames=None if None in frames else np.array(frames, np.float64),
        )

    def rows(self, *splits: str) -> Ints:
        wanted = [number for number, name in enumerate(self._split_names) if name in splits]
        return np.flatnonzero(np.isin(self._splits, wanted))


def limited[T](root: Path, found: Iterable[T]) -> list[T]:
    if len(kept := list(islice(found, MAX_PICTURES + 1))) > MAX_PICTURES:
        raise UserError(f"{root} is over the limit of {MAX_PICTURES:,} pictures. Use a part of it.")
    return kept


def _numbered(cells: Sequence[str], key: Callable[[str], Any] = str) -> tuple[Ints, tuple[str, ...]]:
    numbers = {name: number for number, name in enumerate(sorted(set(cells), key=lambda name: (key(name), name)))}
    return np.array([numbers[cell] for cell in cells], np.int64), tuple(numbers)

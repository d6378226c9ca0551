"""Seeded choices. They hash names, so they are the same on any machine and under any NumPy."""

from hashlib import blake2b

import numpy as np

from reid_plugin.datasets.dataset import Pictures
from reid_plugin.records import Ints

SEEDS = range(10)


def shuffled_people(pictures: Pictures, identities: Ints, seed: int) -> Ints:
    """Each of `identities` once."""
    people = np.unique(identities)
    return people[_order([pictures.identity_names[person] for person in people], seed)]


def shuffled_rows(pictures: Pictures, rows: Ints, seed: int) -> Ints:
    names = [f"{pictures.identity_names[pictures.identities[row]]}/{pictures.paths[row].name}" for row in rows]
    return rows[_order(names, seed)]


def drawn_rows(pictures: Pictures, rows: Ints, groups: Ints, count: int, seed: int) -> Ints:
    """Up to `count` of `rows` from each group. `groups` is a column of the table."""
    rows = shuffled_rows(pictures, rows, seed)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    places = np.arange(len(rows)) - np.searchsorted(groups[rows], groups[rows])
    return np.sort(rows[places < count])


def _order(names: list[str], seed: int) -> Ints:
    digests = b"".join(blake2b(ascii((seed, name)).encode(), digest_size=8).digest() for name in names)
    return np.argsort(np.frombuffer(digests, ">u8"), kind="stable")

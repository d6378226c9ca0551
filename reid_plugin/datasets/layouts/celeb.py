"""Celeb-reID and Celeb-reID-light, which have no cameras."""

from pathlib import Path

import numpy as np

from reid_plugin.datasets.dataset import DataSet, Fold, Protocol, Trial
from reid_plugin.datasets.files import folder_with, named_pictures
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.protocols import STANDARD
from reid_plugin.datasets.splits import SPLITS


def read(name: str, root: Path) -> DataSet:
    """The authors' loader takes the digit after the identity for a camera, and so drops some true matches.

    `standard` does the same, and `all-matches` drops none. Training and test people are numbered apart.
    """
    root = folder_with(root, SPLITS)
    entries = (
        Entry(path, f"{'train' if split == 'train' else 'test'}/{int(match[1])}", split=split)
        for split in SPLITS
        for path, match in named_pictures(root / split, r"(\d+)_\d+_\d", "12_34_0.jpg")
    )
    listing = Listing(root, entries)
    digits = np.array([int(path.name.split("_")[1][0]) for path in listing.pictures.paths])
    trials = (Trial(listing.rows("query"), listing.rows("gallery")),)
    protocols = Protocol(STANDARD, trials, (digits,)), Protocol("all-matches", trials)
    return DataSet(name, root, listing.pictures, (Fold(listing.rows("train"), protocols),))

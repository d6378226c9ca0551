"""LTCC, whose file names give the identity, the outfit and the camera."""

from pathlib import Path

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.files import folder_with, named_pictures
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.splits import split_dataset

FOLDERS = {"train": "train", "query": "query", "test": "gallery"}


def read(name: str, root: Path) -> DataSet:
    root = folder_with(root, list(FOLDERS))
    entries = (
        Entry(path, match[1], camera=match[3], outfit=match[2], split=split)
        for folder, split in FOLDERS.items()
        for path, match in named_pictures(root / folder, r"(\d+)_(\d+)_(c\d+)_", "094_1_c9_015923.png")
    )
    return split_dataset(name, root, Listing(root, entries))

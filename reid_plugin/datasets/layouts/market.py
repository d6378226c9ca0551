"""Market-1501 (Zheng et al., ICCV 2015)."""

from dataclasses import replace
from pathlib import Path

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.files import folder_with, named_pictures
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.splits import split_dataset

FOLDERS = {"bounding_box_train": "train", "query": "query", "bounding_box_test": "gallery"}
NAME = r"(-1|\d+)_(c\d+)(?:s(\d+)_(\d+))?"
JUNK = "-1"
DISTRACTOR = "0000"


def read(name: str, root: Path) -> DataSet:
    """Identity 0000, the distractors, stays in the gallery."""
    root = folder_with(root, list(FOLDERS))
    entries = (
        Entry(path, match[1], match[2], split=split, sequence=match[3] or "", frame=int(match[4]) if match[4] else None)
        for folder, split in FOLDERS.items()
        for path, match in named_pictures(root / folder, NAME, "0002_c1s1_000451_03.jpg")
        if match[1] != JUNK
    )
    return replace(split_dataset(name, root, Listing(root, entries)), distractor=DISTRACTOR)

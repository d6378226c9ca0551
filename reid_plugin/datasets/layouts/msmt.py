"""MSMT17 (Wei et al., CVPR 2018), in either release."""

import re
from collections.abc import Iterator
from pathlib import Path

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.files import contents, folder_with, within_limit
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.splits import SPLITS, split_dataset
from reid_plugin.errors import UserError

RELEASES = ({"train": "train", "test": "test"}, {"train": "mask_train_v2", "test": "mask_test_v2"})
LINE = re.compile(r"(\d+/\d+_\d+_(\d+)_\S+)\s+(\d+)")
TIMES_OF_DAY = ("morning", "noon", "afternoon")
MOMENT = re.compile(rf"_(\d{{4}})({'|'.join(TIMES_OF_DAY)})_(\d+)_")
EXAMPLE = "0000/0000_000_01_0303morning_0015_0.jpg 0"


def read(name: str, root: Path) -> DataSet:
    """`list_val.txt` is left out, as in published figures."""
    root = folder_with(root, [f"list_{split}.txt" for split in SPLITS])
    release = next((each for each in RELEASES if all((root / folder).is_dir() for folder in each.values())), None)
    if release is None:
        raise UserError(
            f"{root} should have train and test, or mask_train_v2 and mask_test_v2, but has {contents(root)}. "
            "Unpack the pictures beside the lists."
        )
    entries = (entry for split in SPLITS for entry in _entries(root, release, split))
    return split_dataset(name, root, Listing(root, entries))


def _entries(root: Path, release: dict[str, str], split: str) -> Iterator[Entry]:
    side = "train" if split == "train" else "test"  # Each numbers its people from 0.
    file, folder = root / f"list_{split}.txt", root / release[side]
    try:
        lines = within_limit(file).read_text(encoding="utf-8-sig", errors="replace").rstrip().split("\n")
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}. Unpack the data set anew.") from error
    for number, line in enumerate(lines, start=1):
        if not (match := LINE.fullmatch(line.strip())):
            raise UserError(f"{file}, line {number}: {line[:80]!r} is not like {EXAMPLE!r}. Restore the list.")
        entry = Entry(folder / match[1], f"{side}/{match[3].zfill(4)}", match[2], split=split)
        if moment := MOMENT.search(match[1]):
            entry = entry._replace(sequence=f"{moment[1]} {TIMES_OF_DAY.index(moment[2])}", frame=int(moment[3]))
        yield entry

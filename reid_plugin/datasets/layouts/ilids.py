"""iLIDS-119 (Zheng et al., BMVC 2009), which has no cameras."""

from pathlib import Path

import numpy as np

from reid_plugin.datasets.dataset import DataSet, Fold, Pictures, Protocol, Trial
from reid_plugin.datasets.draws import SEEDS, drawn_rows, shuffled_people
from reid_plugin.datasets.files import folder_with, named_pictures
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.protocols import STANDARD


def read(name: str, root: Path) -> DataSet:
    """Ten seeded splits into 59 training and 60 test people."""
    root = root if root.name == "Persons" else folder_with(root, ["Persons"]) / "Persons"
    entries = (Entry(path, match[1]) for path, match in named_pictures(root, r"(\d{4})\d{3}\.", "0001003.jpg"))
    pictures = Listing(root, entries).pictures
    return DataSet(name, root, pictures, tuple(_fold(pictures, seed) for seed in SEEDS))


def _fold(pictures: Pictures, seed: int) -> Fold:
    """One picture of each test person is the gallery. The rest are queries, or one of them, as in torchreid."""
    people = shuffled_people(pictures, pictures.identities, seed)
    tested = np.isin(pictures.identities, people[len(people) // 2 :])
    gallery = drawn_rows(pictures, np.flatnonzero(tested), pictures.identities, 1, seed)
    query = np.setdiff1d(np.flatnonzero(tested), gallery)
    single = drawn_rows(pictures, query, pictures.identities, 1, seed)
    protocols = Protocol(STANDARD, (Trial(query, gallery),)), Protocol("single-query", (Trial(single, gallery),))
    return Fold(np.flatnonzero(~tested), protocols)

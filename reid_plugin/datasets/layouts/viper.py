"""VIPeR (Gray, Brennan and Tao, PETS 2007)."""

import json
from pathlib import Path

import numpy as np

from reid_plugin.datasets.dataset import DataSet, Fold, Pictures, Protocol, Trial
from reid_plugin.datasets.draws import SEEDS, shuffled_people
from reid_plugin.datasets.files import folder_with, named_pictures, within_limit
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.protocols import STANDARD
from reid_plugin.errors import UserError
from reid_plugin.records import Ints

CAMERAS = ("cam_a", "cam_b")


def read(name: str, root: Path) -> DataSet:
    """A fold for each split in `splits.json`, or else for ten seeded halves. Each is scored in both directions."""
    root = folder_with(root, CAMERAS)
    entries = (
        Entry(path, match[1], camera, split=camera)
        for camera in CAMERAS
        for path, match in named_pictures(root / camera, r"(\d+)_\d+", "001_45.bmp")
    )
    listing = Listing(root, entries)
    pictures = listing.pictures
    if (file := root / "splits.json").exists():
        tests = _listed_tests(file, pictures)
    else:
        half = len(pictures.identity_names) // 2
        tests = [shuffled_people(pictures, pictures.identities, seed)[half:] for seed in SEEDS]
    return DataSet(name, root, pictures, tuple(_fold(listing, people) for people in tests))


def _fold(listing: Listing, people: Ints) -> Fold:
    tested = np.isin(listing.pictures.identities, people)
    a, b = (rows[tested[rows]] for rows in map(listing.rows, CAMERAS))
    return Fold(np.flatnonzero(~tested), (Protocol(STANDARD, (Trial(a, b), Trial(b, a))),))


def _listed_tests(file: Path, pictures: Pictures) -> list[Ints]:
    fix = 'It should read [{"test": ["000", "001", ...]}, ...]. Correct it, or remove it to get ten seeded splits.'
    try:
        tests = [set(split["test"]) for split in json.loads(within_limit(file).read_bytes())]
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise UserError(f"Cannot read {file}. {fix}") from error
    if not tests or not all(tests):
        raise UserError(f"{file} lacks test people. {fix}")
    numbers = {name: number for number, name in enumerate(pictures.identity_names)}
    if unknown := [name for names in tests for name in names if name not in numbers]:
        raise UserError(f"{file} names {min(unknown, key=str)!r}, who has no picture. {fix}")
    return [np.array([numbers[name] for name in names]) for names in tests]

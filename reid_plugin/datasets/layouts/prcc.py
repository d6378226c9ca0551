"""PRCC (Yang, Wu and Zheng, TPAMI 2021). Cameras A and B show a person in one outfit, and C in another."""

from collections.abc import Iterator
from pathlib import Path

from reid_plugin.datasets.dataset import DataSet, Fold, Protocol, Trial
from reid_plugin.datasets.draws import SEEDS, drawn_rows
from reid_plugin.datasets.files import contents, folder_with, folders_in, named_pictures
from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.datasets.protocols import CLOTH_CHANGING
from reid_plugin.errors import UserError

OUTFITS = {"A": "AB", "B": "AB", "C": "C"}
QUERY_CAMERAS = {CLOTH_CHANGING: "C", "same-clothes": "B"}


def read(name: str, root: Path) -> DataSet:
    """The gallery is camera A: one drawn picture of each person, ten times over, or all of them. `val` is left out."""
    root = folder_with(root, ["train", *(f"test/{camera}" for camera in OUTFITS)], passing_over=["sketch"])
    listing = Listing(root, _entries(root))
    pictures, gallery = listing.pictures, listing.rows("A")
    draws = [drawn_rows(pictures, gallery, pictures.identities, 1, seed) for seed in SEEDS]
    protocols = tuple(
        Protocol(setting + suffix, tuple(Trial(listing.rows(camera), rows) for rows in galleries))
        for setting, camera in QUERY_CAMERAS.items()
        for suffix, galleries in (("", draws), ("-multi-shot", [gallery]))
    )
    return DataSet(name, root, pictures, (Fold(listing.rows("train"), protocols),))


def _entries(root: Path) -> Iterator[Entry]:
    for person in _people(root / "train"):
        for path, match in named_pictures(person, r"([ABC])_", "A_cropped_rgb001.jpg"):
            yield Entry(path, f"train/{person.name}", match[1], OUTFITS[match[1]], split="train")
    for camera, outfit in OUTFITS.items():
        for person in _people(root / "test" / camera):
            for path, _ in named_pictures(person, "", "cropped_rgb001.jpg"):
                yield Entry(path, f"test/{person.name}", camera, outfit, split=camera)


def _people(folder: Path) -> list[Path]:
    if not (people := folders_in(folder)):
        raise UserError(f"{folder} should have a folder for each person, but has {contents(folder)}. Unpack it anew.")
    return people

"""A user's own pictures, in a folder for each person."""

from collections.abc import Iterator
from pathlib import Path

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.files import contents, files_in, folders_in, is_picture, pictures_in
from reid_plugin.datasets.listing import Entry, Listing, limited
from reid_plugin.datasets.names import unified
from reid_plugin.datasets.splits import SPLITS, split_dataset
from reid_plugin.errors import UserError

LAYOUTS = "Lay pictures out as PERSON/*.jpg or PERSON/CAMERA/*.jpg, directly or under train, query and gallery."
OTHER_SPLITS = ("test", "val", "valid", "validation", "bounding_box_train", "bounding_box_test")


def read(name: str, root: Path) -> DataSet:
    files = limited(root, (entry for split, folder in _splits(root) for entry in _files(folder, split)))
    if not (entries := [entry for entry in files if is_picture(entry.path)]):
        raise UserError(f"{root} has no JPEG, PNG, BMP, TIFF or WebP pictures, but {contents(root)}. {LAYOUTS}")
    if odd := next((entry for entry in entries if bool(entry.camera) != bool(entries[0].camera)), None):
        raise UserError(f"Only one of {entries[0].path} and {odd.path} is in a camera's folder. {LAYOUTS}")
    paths, people, cameras, outfits, splits, *_ = zip(*entries, strict=True)
    identities, identity_notes = unified(people, "people's folders")
    camera_names, camera_notes = unified(cameras, "cameras' folders")
    listing = Listing(root, map(Entry, paths, identities, camera_names, outfits, splits, strict=True))
    notes = identity_notes + camera_notes
    if others := [entry.path for entry in files if not is_picture(entry.path)]:
        notes += (
            f"Files that are not JPEG, PNG, BMP, TIFF or WebP are left out: {len(others):,}, such as {others[0]}.",
        )
    if len(listing.pictures.camera_names) > len(listing.pictures.identity_names):
        notes += (f"There are more cameras than people, with {people[0]!r} read as a person. {LAYOUTS}",)
    return split_dataset(name, root, listing, notes)


def _splits(root: Path) -> list[tuple[str, Path]]:
    folders = folders_in(root)
    if not any(folder.name.lower() in (*SPLITS, *OTHER_SPLITS) for folder in folders):
        if len(folders) < 2:
            raise UserError(f"{root} should have a folder for each person, but has {contents(root)}. {LAYOUTS}")
        return [("train", root)]
    if odd := [folder for folder in folders if folder.name.lower() not in SPLITS]:
        raise UserError(f"{odd[0]} is not train, query or gallery, and {root} is in splits. {LAYOUTS}")
    return [(folder.name.lower(), folder) for folder in folders]


def _files(top: Path, split: str) -> Iterator[Entry]:
    """Pictures and other files. Folders are resolved, so that a linked one shows as a repeat."""
    if loose := pictures_in(top):
        raise UserError(f"{loose[0]} is in no person's folder. {LAYOUTS}")
    for person in folders_in(top):
        for folder in person, *folders_in(person):
            camera = "" if folder is person else folder.name
            if camera and (deeper := folders_in(folder)):
                raise UserError(f"{deeper[0]} is too deep. {LAYOUTS} For outfits, list the pictures in a CSV file.")
            yield from (Entry(path, person.name, camera, split=split) for path in files_in(folder.resolve()))

"""Finds the pictures that would stop a run, before it starts."""

import os
import stat
from itertools import islice
from pathlib import Path

import numpy as np

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.errors import UserError
from reid_plugin.records import Image, Ints
from reid_plugin.video.footage import MAX_PIXELS
from reid_plugin.video.images import read_bgr, seems_readable, stated_size_wh

MAX_FILE_BYTES = 250_000_000
MAX_NAMED = 5


def check_pictures(dataset: DataSet, rows: Ints) -> None:
    """Refuses missing, unreadable and oversized files among `rows`. It reads only both ends of a sound JPEG or PNG."""
    pictures = dataset.pictures
    found = (f"{pictures.where(row)} {fault}." for row in np.unique(rows) if (fault := _fault(pictures.paths[row])))
    if faults := list(islice(found, MAX_NAMED + 1)):
        named = faults[:MAX_NAMED] + ["There are more."] * len(faults[MAX_NAMED:])
        fix = "Replace or remove each such file."
        if pictures.lines is not None:
            fix = "Correct or remove each such row. Paths start from the CSV file's folder, and letter case counts."
        raise UserError("\n".join([f"{dataset.root} has pictures that cannot be used:", *named, fix]))


def _fault(path: Path) -> str | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return "does not exist"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    if not stat.S_ISREG(status.st_mode):
        return "is not a file"
    if status.st_size > MAX_FILE_BYTES:
        return f"is over the limit of {MAX_FILE_BYTES // 10**6} MB"
    return None if seems_readable(path) else _why_unreadable(path)


def _why_unreadable(path: Path) -> str:
    if not os.access(path, os.R_OK):
        return "cannot be read: Permission denied"
    if (size_wh := stated_size_wh(path)) and size_wh[0] * size_wh[1] > MAX_PIXELS:
        return f"is {size_wh[0]}x{size_wh[1]}, over the limit of {MAX_PIXELS // 10**6} megapixels"
    return (
        "is damaged, far too large, or not a JPEG, PNG, BMP, TIFF or WebP picture"
        if path.stat().st_size
        else "is empty"
    )


def read_picture(path: Path) -> Image:
    if (picture := read_bgr(path)) is None:
        raise UserError(f"{path} cannot be read as a picture. Replace it, or take it out of the data.")
    return picture

"""A user's own pictures, listed in a CSV file."""

import os
import re
from functools import cache
from pathlib import Path

import numpy as np

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.listing import MAX_PICTURES, Entry, Listing
from reid_plugin.datasets.names import unified
from reid_plugin.datasets.splits import SPLITS, split_dataset
from reid_plugin.errors import UserError
from reid_plugin.table import Table, from_text_cell, read_table

OPTIONAL = ("outfit", "split", "sequence", "frame")
UNKNOWN = r"|#(N/A|[A-Z/0]+[!?])|NA|NaN|nan|(?i:n/a|null|none|unknown)|-1|[-?]+"
# For each column, the cells to refuse and what is expected. Those of identities would make many people one.
FAULTS = {
    "identity": {
        UNKNOWN: "the person's name or number. Remove the rows of unknown people",
        r"\d([.,]\d+)?E\+\d+": "all of the number, which a spreadsheet may have rounded. Format the column as text",
    },
    "camera": {"": "the camera's name. If cameras are unknown, give all rows the same"},
    "outfit": {"": "a name for the person's clothes. Fill the column in every row, or in none"},
    "sequence": {"": "a name for the recording. Fill the column in every row, or in none"},
    "path": {
        r"(?s)[^.]*|.*\x00.*": "the path of a picture, with its extension",
        r"(?s)[A-Za-z]+:[/\\].*": "no URL or Windows drive, but a path relative to this file, or an absolute one",
    },
}


def read(name: str, root: Path) -> DataSet:
    table = read_table(root, ("path", "identity", "camera"), optional=OPTIONAL, max_rows=MAX_PICTURES)
    if not len(table.lines):
        raise UserError(f"{root} has only a header. Add a row for each picture.")
    paths = _paths(table)
    named = ("identity", "camera", "outfit", "sequence")
    (*names, sequences), notes = zip(*(_names(table, column) for column in named), strict=True)
    frames = table.numbers("frame")[:, 0].tolist() if _is_used(table, "frame") else [None] * len(paths)
    entries = map(Entry, paths, *names, _splits(table), sequences, frames, strict=True)
    return split_dataset(name, root, Listing(root, entries, table.lines), sum(notes, ()))


def _is_used(table: Table, column: str) -> bool:
    return column in table.columns and bool((table.columns[column] != "").any())


def _names(table: Table, column: str) -> tuple[list[str], tuple[str, ...]]:
    if column in OPTIONAL and not _is_used(table, column):
        return [""] * len(table.lines), ()
    return unified(list(map(cache(from_text_cell), _cells(table, column))), f"{column} column")


def _cells(table: Table, column: str) -> list[str]:
    cells: list[str] = table.columns[column].tolist()
    for pattern, expected in FAULTS[column].items():
        if bad := set(filter(re.compile(pattern).fullmatch, set(cells))):
            table.require(np.array([cell not in bad for cell in cells]), column, expected)
    return cells


def _splits(table: Table) -> list[str]:
    if not _is_used(table, "split"):
        return ["train"] * len(table.lines)
    splits = [cell.lower() for cell in table.columns["split"].tolist()]
    table.require(np.array([split in SPLITS for split in splits]), "split", "train, query or gallery")
    return splits


def _paths(table: Table) -> list[Path]:
    """Relative to the file, with either slash. Folders are resolved, so that one file has one path."""
    cells = [cell.replace("\\", "/") for cell in _cells(table, "path")]

    @cache
    def resolved(folder: str) -> Path:
        return Path(os.path.realpath(table.path.parent / folder))

    return [resolved(folder) / name for folder, name in map(os.path.split, cells)]

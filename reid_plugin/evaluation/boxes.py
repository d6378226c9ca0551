"""Labelled boxes, from our CSV or from MOTChallenge text."""

import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reid_plugin.errors import UserError
from reid_plugin.table import Table, Texts, from_text_cell, read_table

CORNERS = ("x1", "y1", "x2", "y2")
MOT_COLUMNS = ("frame", "id", "left", "top", "width", "height", "flag", "class", "visibility", "z")
MOT_CLASSES = range(1, 14)
PEDESTRIAN = 1
MAX_NUMBER = 10**10
# How R, pandas, databases and spreadsheets write an empty cell.
NO_IDENTITY = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None")
TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Boxes:
    """The rows of one file."""

    path: Path
    camera_names: tuple[str, ...] | None  # None for MOTChallenge text, whose one camera has no name
    cameras: NDArray[np.int64]  # (N,), places in camera_names
    frames: NDArray[np.int64]  # (N,), 0-based
    identities: NDArray[np.int64]  # (N,), equal where the file's labels are equal
    boxes_xyxy: NDArray[np.float64]  # (N, 4)
    counted: NDArray[np.bool_]  # (N,), false for truth that is ignored, and for a track's box with no identity
    classes: NDArray[np.int64]  # (N,), MOTChallenge's

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> Self:
        columns = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **columns)  # type: ignore[arg-type]


def read_tracks(path: Path, column: str = "identity") -> Boxes:
    """Read a tracker's output, with identities from `column`."""
    table = read_table(path, ("camera", "frame", column, *CORNERS), unheaded=MOT_COLUMNS[:6])
    if table.has_header:
        return _from_csv(table, column)
    if column != "identity":
        raise UserError(f"{path} is MOTChallenge text, which has no column {column}. Leave out --column.")
    return _from_mot(table)


def read_truth(path: Path) -> Boxes:
    """Read labels, in which every box that counts has an identity."""
    table = read_table(path, ("camera", "frame", "identity", *CORNERS), unheaded=MOT_COLUMNS)
    if table.has_header:
        truth = _from_csv(table, "identity")
        table.require(truth.counted, "identity", "a person's label on every row of the truth")
    else:
        truth, classes = _from_mot(table), _mot_classes(table)
        counted = classes == PEDESTRIAN
        if "flag" in table.columns:
            counted &= table.numbers("flag")[:, 0] != 0
        table.require(truth.counted | ~counted, "id", "a person's number on every row of the truth")
        truth = replace(truth, counted=counted, classes=classes)
    if not truth.counted.any():
        raise UserError(f"{path} has no people to score against. Give the truth first and the tracks second.")
    return truth


def _from_csv(table: Table, column: str) -> Boxes:
    frames, boxes_xyxy = _frames_and_boxes(table, CORNERS, first_frame=0)
    table.require(boxes_xyxy[:, 2] >= boxes_xyxy[:, 0], "x2", "the right edge, at least x1, and not a width")
    table.require(boxes_xyxy[:, 3] >= boxes_xyxy[:, 1], "y2", "the bottom edge, at least y1, and not a height")
    table.require(table.columns["camera"] != "", "camera", "a name on every row")
    spellings, spelling_of_row = _encode(table.columns["camera"])
    if len(spellings) > 1 and spellings[-1].casefold() in TOTALS:
        is_last = spelling_of_row == len(spellings) - 1
        table.require(~is_last | (is_last.sum() > 1), "camera", "a camera's name. Remove the row of totals")
    names, name_of_spelling = np.unique([_camera_name(spelling) for spelling in spellings], return_inverse=True)
    labels, identities = _encode(table.columns[column])
    named = np.array([label not in NO_IDENTITY for label in labels], bool)[identities]
    cameras, classes = name_of_spelling[spelling_of_row], np.full_like(frames, PEDESTRIAN)
    return Boxes(table.path, tuple(names.tolist()), cameras, frames, identities, boxes_xyxy, named, classes)


def _from_mot(table: Table) -> Boxes:
    if "height" not in table.columns:
        raise UserError(
            f"{table.path}, line {table.lines[0]}: too few numbers for MOTChallenge text, "
            f"whose rows start with {','.join(MOT_COLUMNS[:6])}. A CSV needs its header."
        )
    frames, boxes = _frames_and_boxes(table, MOT_COLUMNS[2:6], first_frame=1)
    boxes[:, 2:] += boxes[:, :2]
    numbers = table.numbers("id", "left", "top")[:, 0]
    identities = np.unique(numbers, return_inverse=True)[1]
    cameras, classes = np.zeros_like(frames), np.full_like(frames, PEDESTRIAN)
    return Boxes(table.path, None, cameras, frames, identities, boxes, numbers >= 0, classes)


def _frames_and_boxes(
    table: Table, box_columns: tuple[str, ...], first_frame: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    numbers = table.numbers("frame", *box_columns)
    for name, values in zip(("frame", *box_columns), numbers.T, strict=True):
        table.require(np.abs(values) < MAX_NUMBER, name, f"a number under {MAX_NUMBER}")
    frames = numbers[:, 0] - first_frame
    expected = "a whole number, from 0 in a CSV with a header and from 1 in MOTChallenge text"
    table.require((frames >= 0) & (frames % 1 == 0), "frame", expected)
    return frames.astype(np.int64), numbers[:, 1:]


def _mot_classes(table: Table) -> NDArray[np.int64]:
    """MOT15 has no classes: its rows end with three world coordinates, or with -1."""
    everyone = np.full(len(table.lines), PEDESTRIAN)
    if "class" not in table.columns:
        return everyone
    classes = table.numbers("class", "left", "top")[:, 0]
    known = np.isin(classes, MOT_CLASSES)
    if not known.all() and ("z" in table.columns or (classes == -1).all()):
        return everyone
    table.require(known, "class", "one of MOTChallenge's classes, 1 (pedestrian) to 13")
    return classes.astype(np.int64)


def _encode(cells: Texts) -> tuple[list[str], NDArray[np.int64]]:
    """The distinct texts, and each cell's place among them."""
    places: dict[str, int] = {}
    codes = np.fromiter((places.setdefault(cell, len(places)) for cell in cells), np.int64)
    return list(places), codes


def _camera_name(cell: str) -> str:
    """With the accents composed that macOS writes apart."""
    return unicodedata.normalize("NFC", from_text_cell(cell))

"""Reads a data set by its name."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.layouts import celeb, csv_file, folders, ilids, ltcc, market, msmt, prcc, viper
from reid_plugin.datasets.structure import check_structure
from reid_plugin.errors import UserError

READERS: dict[str, Callable[[str, Path], DataSet]] = {
    "market1501": market.read,
    "msmt17": msmt.read,
    "prcc": prcc.read,
    "celeb-reid": celeb.read,
    "celeb-reid-light": celeb.read,
    "ltcc": ltcc.read,
    "viper": viper.read,
    "ilids": ilids.read,
    "folders": folders.read,
    "csv": csv_file.read,
}
NAMES = tuple(READERS)


def load_dataset(name: str, root: Path) -> DataSet:
    """Lists the pictures and checks the labels. It opens no picture: `check_pictures` does."""
    if name not in READERS:
        raise UserError(f"There is no data set named {name!r}. Choose from {', '.join(NAMES)}.")
    dataset = READERS[name](name, root.absolute())
    return replace(dataset, notes=dataset.notes + check_structure(dataset))

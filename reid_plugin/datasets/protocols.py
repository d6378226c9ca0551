"""The usual protocols, and which queries they leave with a match."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from reid_plugin.datasets.dataset import Pictures, Protocol, Trial
from reid_plugin.records import Ints

STANDARD = "standard"
CLOTH_CHANGING = "cloth-changing"


def usual_protocols(pictures: Pictures, trial: Trial, view: Ints) -> tuple[Protocol, ...]:
    """`standard` leaves out matches of the query's `view`, and `cloth-changing` those of its outfit too."""
    standard = Protocol(STANDARD, (trial,), (view,))
    if pictures.outfits is None or not matched(pictures, trial, (view, pictures.outfits)).any():
        return (standard,)
    return standard, Protocol(CLOTH_CHANGING, (trial,), (view, pictures.outfits))


def views(pictures: Pictures, rows: Ints) -> Ints:
    """The cameras. If `rows` have only one, the common rule would leave no match, so each picture is a view."""
    if pictures.cameras is not None and len(np.unique(pictures.cameras[rows])) > 1:
        return pictures.cameras
    return np.arange(len(pictures.paths))


def matched(pictures: Pictures, trial: Trial, ignored: Sequence[Ints] = ()) -> NDArray[np.bool_]:
    """For each query, whether the gallery has a picture of its person that differs in all of `ignored`."""
    matches = np.zeros(len(trial.query), np.int64)
    for size in range(len(ignored) + 1):  # Inclusion and exclusion, as queries times gallery may be billions.
        for columns in combinations(ignored, size):
            groups = grouped(pictures.identities, *columns)
            matches += (-1) ** size * np.bincount(groups[trial.gallery], minlength=len(groups))[groups[trial.query]]
    return matches > 0


def grouped(first: Ints, *others: Ints | None) -> Ints:
    """A column in which rows are equal if they are in all the given ones."""
    for column in others:
        if column is not None:
            first = np.unique(first * (column.max() + 1) + column, return_inverse=True)[1]
    return first

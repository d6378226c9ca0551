"""Tells the people whom a model has seen from those that it has not, and warns where that cannot be known."""

from contextlib import suppress

import numpy as np

from reid_plugin.bundle import Data, Origin
from reid_plugin.datasets.dataset import DataSet, Fold
from reid_plugin.datasets.holdout import held_out
from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.samples import Samples
from reid_plugin.records import Ints

OWN_DATA = ("csv", "folders")


def unseen_folds(
    dataset: DataSet, seen: Data | None, how: str = "The bundle was trained"
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """The numbers of the folds to score, and notes."""
    every = tuple(range(len(dataset.folds)))
    if seen is None:
        return every, ()
    if seen.dataset == dataset.name and len(every) > 1 and seen.fold in every:
        return (seen.fold,), (
            f"{how} on fold {seen.fold} of 0 to {every[-1]}, and so on people whom the other folds test. "
            f"Only fold {seen.fold} is scored.",
        )
    if not _are_own(dataset, seen) or _is_training_split(dataset, dataset.folds[0], seen):
        return every, ()
    return every, (
        f"{how} on {seen.pictures:,} pictures of {seen.people:,} people, which are not this data "
        "set's training split. If any of them are among the people tested here, the scores are too high.",
    )


def notes_on_start(dataset: DataSet, weights: str) -> tuple[str, ...]:
    """`weights` names those that are scored, or that a bundle began with."""
    if _were_trained_on(dataset, weights):
        return (f"{weights}, as its author's hub has it, was trained on MSMT17's test people too. Expect high scores.",)
    return ()


def are_familiar(dataset: DataSet, fold: Fold, origin: Origin | None, weights: str = "") -> bool:
    """Whether an embedder was trained on a fold's training people: a bundle's by its `origin`, or else stock `weights`.

    The folds of one data set share many of those people, so any of them counts.
    """
    if _were_trained_on(dataset, origin.start if origin else weights):
        return True
    if origin is None:
        return False
    return _is_training_split(dataset, fold, origin) if _are_own(dataset, origin) else origin.dataset == dataset.name


def samples_of(
    dataset: DataSet, rows: Ints, centred: Descriptions, *, blocks: tuple[str, ...], head_weight: float, familiar: bool
) -> Samples:
    """Some rows, to fit metrics on. `centred` has one for each row of the table.

    Only the cameras of those rows are named. A single one is none: that is how a CSV file says that they are unknown.
    """
    pictures, rows = dataset.pictures, dataset.of_people(rows)
    cameras, names = None, tuple[str, ...]()
    if pictures.cameras is not None and len(used := np.unique(pictures.cameras[rows])) > 1:
        cameras = np.searchsorted(used, pictures.cameras[rows])
        names = tuple(pictures.camera_names[camera] for camera in used)
    return Samples(centred[rows], pictures.identities[rows], cameras, names, blocks, head_weight, familiar)


def _were_trained_on(dataset: DataSet, weights: str) -> bool:
    return dataset.name == "msmt17" and "msmt17" in weights


def _are_own(dataset: DataSet, seen: Data) -> bool:
    """Whether their names say nothing of who is in them."""
    return seen.dataset in OWN_DATA and dataset.name in OWN_DATA


def _is_training_split(dataset: DataSet, fold: Fold, seen: Data) -> bool:
    """By its size: whole, or without the people whom a training holds out for validation."""
    splits = [fold.train]
    with suppress(UserError):
        splits.append(held_out(dataset.pictures, fold.train).train)
    sizes = [(len(np.unique(dataset.pictures.identities[rows])), len(rows)) for rows in splits]
    return (seen.people, seen.pictures) in sizes

"""Finds the faults of a data set that show without opening a picture."""

import numpy as np

from reid_plugin.datasets.dataset import DataSet, Fold, Pictures, Protocol, Trial
from reid_plugin.datasets.holdout import MIN_PEOPLE
from reid_plugin.datasets.protocols import matched
from reid_plugin.errors import UserError


def check_structure(dataset: DataSet) -> tuple[str, ...]:
    """Refuses what would make training or a score meaningless, and returns notes on lesser faults."""
    _refuse_repeats(dataset)
    for fold in dataset.folds:
        _refuse_too_few(dataset, fold)
        _refuse_leaks(dataset, fold)
    notes: dict[str, str] = {}
    for fold in dataset.folds:
        for protocol in fold.protocols:
            for trial in protocol.trials:
                if note := _unmatched(dataset, protocol, trial):
                    notes.setdefault(protocol.name, note)
    return tuple(notes.values())


def _refuse_repeats(dataset: DataSet) -> None:
    pictures = dataset.pictures
    first: dict[str, int] = {}
    for row, path in enumerate(pictures.paths):
        if (earlier := first.setdefault(str(path), row)) != row:
            lines = "" if pictures.lines is None else f", on lines {pictures.lines[earlier]} and {pictures.lines[row]}"
            raise UserError(f"{dataset.root} lists {path} twice{lines}. Remove one of them.")


def _refuse_too_few(dataset: DataSet, fold: Fold) -> None:
    """No training people at all is a set for scoring only."""
    pictures = dataset.pictures
    for split, rows in ("training split", fold.train), ("gallery", fold.protocols[0].trials[0].gallery):
        if len(np.unique(pictures.identities[rows])) == 1:
            raise UserError(
                f"{dataset.root}: the {split} has only one person, {_person(pictures, rows[0])}. "
                f"Give it at least {MIN_PEOPLE}."
            )


def _refuse_leaks(dataset: DataSet, fold: Fold) -> None:
    pictures, tested = dataset.pictures, fold.tested
    both, in_train, in_test = np.intersect1d(
        pictures.identities[fold.train], pictures.identities[tested], return_indices=True
    )
    if len(both):
        trained, scored = fold.train[in_train[0]], tested[in_test[0]]
        others = f" So are {len(both) - 1:,} more." if len(both) > 1 else ""
        raise UserError(
            f"{dataset.root}: identity {_person(pictures, trained)} is both trained on, in {pictures.where(trained)}, "
            f"and tested, in {pictures.where(scored)}.{others} "
            "Keep each person on one side, and give different people different names."
        )


def _unmatched(dataset: DataSet, protocol: Protocol, trial: Trial) -> str | None:
    pictures = dataset.pictures
    if not len(trial.query):
        raise UserError(f"{dataset.root} has no queries under {protocol.name}. Check that the data set is complete.")
    skipped = trial.query[~matched(pictures, trial, protocol.ignored)]
    if not len(skipped):
        return None
    example = (
        f"For {pictures.where(skipped[0])}, the gallery {_lack(pictures, protocol, Trial(skipped[:1], trial.gallery))}."
    )
    if len(skipped) == len(trial.query):
        raise UserError(
            f"{dataset.root}: no query has a match under {protocol.name}. {example} "
            "Put the queries' people in the gallery too, as other cameras saw them."
        )
    return f"{protocol.name} skips {len(skipped):,} of {len(trial.query):,} queries, which have no match. {example}"


def _lack(pictures: Pictures, protocol: Protocol, trial: Trial) -> str:
    """Why the trial's one query has no match."""
    person = _person(pictures, trial.query[0])
    if not matched(pictures, trial).any():
        return f"has no picture of {person}"
    alike = " or ".join("outfit" if column is pictures.outfits else "camera" for column in protocol.ignored)
    return f"has {person} only with the query's {alike}"


def _person(pictures: Pictures, row: int) -> str:
    return repr(pictures.identity_names[pictures.identities[row]])

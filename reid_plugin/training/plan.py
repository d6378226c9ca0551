"""All that a worker needs to know of a training, settled before any worker starts."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from reid_plugin.bundle import Origin
from reid_plugin.datasets.checks import check_pictures
from reid_plugin.datasets.dataset import DataSet, Fold
from reid_plugin.datasets.holdout import held_out
from reid_plugin.datasets.loading import NAMES, load_dataset
from reid_plugin.errors import UserError
from reid_plugin.records import Ints
from reid_plugin.training.settings import TrainingConfig


@dataclass(frozen=True, eq=False)
class Plan:
    config: TrainingConfig
    dataset: DataSet
    fold: Fold

    @cached_property
    def labels(self) -> Ints:
        """For each row of the data set: its person's place among those trained on, or -1."""
        labels = np.full(len(self.dataset.pictures.paths), -1)
        labels[self.fold.train] = np.unique(self.dataset.pictures.identities[self.fold.train], return_inverse=True)[1]
        return labels

    @property
    def people(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def rows(self) -> Ints:
        """The pictures that the run reads."""
        return np.union1d(self.fold.train, self.fold.tested) if self.config.run.evaluate_every else self.fold.train

    @property
    def origin(self) -> Origin:
        return Origin(
            dataset=self.dataset.name,
            fold=self.config.data.fold,
            people=self.people,
            pictures=len(self.fold.train),
            epochs=self.config.schedule.epochs,
            start=Path(self.config.weights).name,
        )

    @property
    def essentials(self) -> dict[str, object]:
        """What must not change while a training is under way. The data may move, and the workers may differ."""
        pictures = self.dataset.pictures
        listing = "\n".join(f"{pictures.paths[row].name} {self.labels[row]}" for row in self.fold.train)
        digest = hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()
        settings = self.config.model_dump(exclude={"run", "out"})
        return settings | {"data": digest, "weights": self.origin.start, "heads": self.config.heads.locator}


def make_plan(config: TrainingConfig) -> Plan:
    """Reads and checks the data."""
    data = config.data
    if not data.dataset or not data.root:
        raise UserError(
            "Name the data with --dataset NAME --root PATH, or under `data` in the config. "
            f"The names are {', '.join(NAMES)}."
        )
    if config.model.compare == "head" and not config.model.head:
        raise UserError("The config compares by head, and its model has none. Remove model.compare or model.head.")
    dataset = load_dataset(data.dataset, Path(data.root))
    if data.fold >= len(dataset.folds):
        raise UserError(f"data.fold is {data.fold}, and {dataset.name}'s last is {len(dataset.folds) - 1}. Lower it.")
    fold = dataset.folds[data.fold]
    if data.validate_on == "held-out":
        fold = held_out(dataset.pictures, fold.train)
    if len(np.unique(dataset.pictures.identities[fold.train])) < 2:
        raise UserError(f"{dataset.root} has fewer than two people to train on. Add some to its training split.")
    plan = Plan(config, dataset, fold)
    check_pictures(dataset, plan.rows)
    return plan

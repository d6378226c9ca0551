"""What a fit is made of, settled and checked before Ray or a network starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reid_plugin.bundle import Bundle, Data, Stock
from reid_plugin.config import Device, EmbedderConfig, HeadConfig, Precision, SiteConfig
from reid_plugin.datasets.checks import check_pictures
from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError
from reid_plugin.metric.fitting import MIN_PEOPLE, Method
from reid_plugin.pairing.cameras import renamed
from reid_plugin.records import Ints
from reid_plugin.vision.describer import site_heads
from reid_plugin.vision.embedder import chosen_embedder, stock_of
from reid_plugin.vision.weights import find_weights


@dataclass(frozen=True)
class Settings:
    dataset: str
    root: Path
    model: Path | None = None
    """A bundle, which takes the place of `weights`."""
    weights: str = EmbedderConfig().weights
    method: Method = "auto"
    fold: int | None = None
    """By default the one that the model was trained on, or else the first."""
    renamings: Sequence[str] = ()
    device: Device = "auto"
    precision: Precision = "auto"


@dataclass(frozen=True, eq=False)
class Plan:
    settings: Settings
    dataset: DataSet
    """With its cameras named as the site's."""
    fold: int
    embedder: EmbedderConfig
    model: Bundle | Stock
    heads: HeadConfig | None

    @property
    def bundle(self) -> Bundle | None:
        return self.model if isinstance(self.model, Bundle) else None

    @property
    def model_name(self) -> str:
        return self.model.folder.resolve().name if isinstance(self.model, Bundle) else self.model.weights

    @property
    def rows(self) -> Ints:
        return self.dataset.of_people(self.dataset.folds[self.fold].train)

    @property
    def data(self) -> Data:
        people = len(np.unique(self.dataset.pictures.identities[self.rows]))
        return Data(dataset=self.dataset.name, fold=self.fold, people=people, pictures=len(self.rows))


def make_plan(settings: Settings) -> Plan:
    dataset = load_dataset(settings.dataset, settings.root)
    names = renamed(dataset.pictures.camera_names, settings.renamings)
    dataset = replace(dataset, pictures=replace(dataset.pictures, camera_names=names))
    named = {} if settings.model else {"weights": settings.weights}
    asked = EmbedderConfig.model_validate(named | {"precision": settings.precision})
    embedder, bundle = chosen_embedder(asked, settings.model)
    if heads := site_heads(SiteConfig(model=settings.model)):
        find_weights(heads.weights)
        heads = heads.model_copy(update={"precision": settings.precision})
    plan = Plan(settings, dataset, _fold(dataset, bundle, settings.fold), embedder, bundle or stock_of(embedder), heads)
    if not len(plan.rows):
        raise UserError(f"{dataset.root} has no training split, and metrics are never fitted on test people. Add one.")
    if plan.data.people < MIN_PEOPLE:
        raise UserError(f"{dataset.root} has {plan.data.people} training people. Label at least {MIN_PEOPLE}.")
    check_pictures(dataset, plan.rows)
    return plan


def _fold(dataset: DataSet, bundle: Bundle | None, asked: int | None) -> int:
    folds = range(len(dataset.folds))
    if asked is None:
        origin = bundle.manifest.origin if bundle else None
        return origin.fold if origin and origin.dataset == dataset.name and origin.fold in folds else 0
    if asked not in folds:
        raise UserError(f"{dataset.name} has no fold {asked}. Choose from {', '.join(map(str, folds))}.")
    return asked

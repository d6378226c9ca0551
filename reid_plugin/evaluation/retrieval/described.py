"""The slow half of an evaluation: one description of each picture, for all folds and any metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from rich.progress import Progress

from reid_plugin.bundle import Bundle, Origin, Pairs, StockBundle, read_bundle
from reid_plugin.config import EmbedderConfig, HeadConfig
from reid_plugin.datasets.checks import check_pictures
from reid_plugin.datasets.dataset import DataSet
from reid_plugin.datasets.heads import located_heads
from reid_plugin.errors import UserError
from reid_plugin.evaluation.retrieval.describing import describe_rows
from reid_plugin.evaluation.retrieval.settings import FITTED, Metric, Settings
from reid_plugin.evaluation.retrieval.unseen import notes_on_start, unseen_folds
from reid_plugin.metric.descriptions import Compared, Descriptions
from reid_plugin.records import Floats, Ints
from reid_plugin.vision.embedder import Embedder, chosen_embedder
from reid_plugin.vision.heads.locator import check_bundles_locator


@dataclass(frozen=True, eq=False)
class Described:
    dataset: DataSet
    folds: tuple[int, ...]
    bundle: Bundle | StockBundle | None
    weights: str
    """The stock embedder's, unless there is an `iranet`."""
    embedder: Embedder
    metric: Metric
    """The one that was asked for. Training rows are described only if it is to be fitted."""
    compared: Compared
    mirrored: bool
    tested: Ints
    plain: Descriptions
    """One for each row of the table."""
    head_boxes: Floats
    """A row of fractions for each of the table's, with NaN where no head was found or sought."""
    notes: tuple[str, ...]

    @cached_property
    def centred(self) -> Descriptions:
        return self.embedder.centred(self.plain)

    @property
    def iranet(self) -> Bundle | None:
        return self.bundle if isinstance(self.bundle, Bundle) else None

    @property
    def model(self) -> str:
        return self.bundle.folder.resolve().name if self.bundle else self.weights

    @property
    def head_weight(self) -> float:
        return self.iranet.manifest.architecture.head_weight if self.iranet else 0

    @property
    def headed(self) -> Ints:
        return np.extract(~np.isnan(self.head_boxes[self.tested, 0]), self.tested)

    @property
    def with_head(self) -> float | None:
        """Percent of the test pictures, if heads were sought."""
        return 100 * len(self.headed) / len(self.tested) if self.iranet and self.iranet.manifest.heads else None


def describe(dataset: DataSet, settings: Settings, progress: Progress) -> Described:
    named = {} if settings.model else {"weights": settings.weights}
    config, iranet = chosen_embedder(EmbedderConfig(**named, precision=settings.precision), settings.model)
    bundle = iranet or (read_bundle(settings.model) if settings.model else None)
    origin, pairs = iranet.manifest.origin if iranet else None, bundle.manifest.pairs if bundle else None
    metric, compared = settings.metric_for(pairs), settings.compared_for(iranet)
    mirror = settings.mirror_for(iranet, metric)
    numbers, notes = _folds(dataset, origin, pairs if metric == "bundle" else None, settings.fold)
    notes = dataset.notes + notes + notes_on_start(dataset, origin.start if origin else config.weights)

    folds, paths = [dataset.folds[number] for number in numbers], dataset.pictures.paths
    rows = tested = np.unique(np.concatenate([fold.tested for fold in folds]))
    if metric in FITTED:
        if not all(len(fold.train) for fold in folds):
            raise UserError(
                f"{dataset.root} has no training split to fit --metric {metric} on. Add one, or leave out --metric."
            )
        rows = np.unique(np.concatenate([tested, *(fold.train for fold in folds)]))
    check_pictures(dataset, rows)

    embedder = Embedder(config, settings.device, model=settings.model)
    boxes = np.full((len(paths), 4), np.nan, np.float32)
    if iranet and iranet.manifest.heads:
        check_bundles_locator(iranet)
        boxes[rows] = _heads([paths[row] for row in rows], iranet.manifest.heads, settings, progress)
    advance = bar(progress, "Describing pictures", len(rows))
    plain = describe_rows(embedder, paths, boxes, rows, mirror=mirror, advance=advance)
    return Described(
        dataset, numbers, bundle, config.weights, embedder, metric, compared, mirror, tested, plain, boxes, notes
    )


def bar(progress: Progress, title: str, total: int) -> Callable[[int], None]:
    return partial(progress.advance, progress.add_task(title, total=total))


def _folds(
    dataset: DataSet, origin: Origin | None, pairs: Pairs | None, asked: int | None
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Those whose test people neither the network nor the pair metrics have seen, and notes."""
    trained, notes = unseen_folds(dataset, origin)
    fitted, more = unseen_folds(dataset, pairs.fitted_on if pairs else None, "The pair metrics were fitted")
    if not (numbers := tuple(number for number in trained if number in fitted)):
        raise UserError(
            f"The bundle was trained on fold {trained[0]} of {dataset.name} and its pair metrics on fold {fitted[0]}, "
            f"so it has seen test people of every fold. Fit them on fold {trained[0]}, or give --metric auto."
        )
    if asked is not None and asked not in numbers:
        unseen = ", ".join(map(str, numbers))
        raise UserError(f"{dataset.name} has no fold {asked} that is new to this model. Choose from {unseen}.")
    return numbers if asked is None else (asked,), notes + more


def _heads(paths: Sequence[Path], locator: HeadConfig, settings: Settings, progress: Progress) -> Floats:
    task = progress.add_task("Locating heads", total=len(paths))

    def show(done: int, uncached: int) -> None:
        progress.update(task, completed=len(paths) - uncached + done)

    boxes = located_heads(
        paths, locator.model_copy(update={"precision": settings.precision}), settings.device, progress=show
    )
    show(0, 0)
    return boxes

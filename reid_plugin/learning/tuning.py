"""Adapts the embedder to mined people, with IRANet's trainer."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from reid_plugin.bundle import FOOTAGE, Architecture, Bundle, read_bundle
from reid_plugin.cluster.progress import Meter
from reid_plugin.config import SiteConfig
from reid_plugin.config_file import load_settings
from reid_plugin.datasets.dataset import DataSet, Fold, Pictures
from reid_plugin.evaluation.retrieval.describing import BATCH
from reid_plugin.learning.guard import Guard
from reid_plugin.learning.metrics import to_fit
from reid_plugin.mining.traces import Traces
from reid_plugin.records import Floats, Ints, Tracklet
from reid_plugin.training.plan import Plan
from reid_plugin.training.settings import (
    BatchConfig,
    LossConfig,
    RunConfig,
    ScheduleConfig,
    TrainingConfig,
    TrainingHeadConfig,
)
from reid_plugin.vision.describer import Describer, site_heads
from reid_plugin.vision.runtime import core_count
from reid_plugin.vision.weights import find_weights

SMALL = TrainingConfig(
    weights="osnet_x0_25_msmt17",
    model=Architecture(width="x0_25", body_height_px=192, body_width_px=96, head=False, attention=False),
    batch=BatchConfig(people=8, pictures_each=4, erasing=0.25),
    loss=LossConfig(share_trunk=False),
    schedule=ScheduleConfig(epochs=5, warm_up_share=0.05, learning_rate=0.001, classifier_boost=5),
)
"""What a CPU can train in minutes."""


@dataclass(frozen=True)
class Tuning:
    recipe: TrainingConfig
    cluster: AbstractContextManager[None]
    work: Path
    """A private folder that is deleted afterwards."""
    meter: Meter


def checked_recipe(path: Path | None, config: SiteConfig) -> TrainingConfig:
    """Its weights are loaded once now, as the training may be hours of tracking away."""
    from reid_plugin.training.start import starting_model

    recipe = load_settings(TrainingConfig, path) if path else _usual_recipe(config)
    starting_model(recipe.weights, recipe.model)
    if recipe.model.head:
        find_weights(recipe.heads.weights)
    return recipe.model_copy(update={"run": recipe.run.model_copy(update={"evaluate_every": 0})})


def _usual_recipe(config: SiteConfig) -> TrainingConfig:
    """It goes on from an IRANet, and takes the place of a stock embedder."""
    changes: dict[str, object] = {"run": RunConfig(device=config.device)}
    if config.model and isinstance(current := read_bundle(config.model), Bundle):
        changes |= {"weights": str(current.folder.absolute()), "model": current.manifest.architecture}
        if heads := site_heads(config) or current.manifest.heads:
            changes["heads"] = TrainingHeadConfig(**heads.model_dump())
    return SMALL.model_copy(update=changes)


def train_on(traces: Traces, people: Ints, guard: Guard, tuning: Tuning, out: Path) -> None:
    """Writes the bundle `out`."""
    from reid_plugin.training.job import train

    views = to_fit(traces, people, guard.held)
    (folder := tuning.work / "pictures").mkdir()
    paths = tuple(folder / f"{row}.jpg" for row in views.rows)
    for path, row in zip(paths, views.rows, strict=True):
        path.write_bytes(traces.tracklets[row].picture_jpeg)
    pictures = Pictures(paths, views.people, tuple(map(str, range(views.people.max() + 1))))
    fold = Fold(np.arange(len(paths)), ())
    plan = Plan(tuning.recipe, DataSet(FOOTAGE, folder, pictures, (fold,)), fold)
    train(plan, out, tuning.cluster, tuning.meter, resume=False)


def redescribed(
    tracklets: Sequence[Tracklet], config: SiteConfig, progress: Callable[[int, int], None]
) -> list[Tracklet]:
    """Each by its one stored picture."""
    describer, vectors = Describer(config), list[Floats]()

    def describe(some: Sequence[Tracklet]) -> Floats:
        jpegs = (np.frombuffer(each.picture_jpeg, np.uint8) for each in some)
        return describer([np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), np.uint8) for jpeg in jpegs])

    with ThreadPoolExecutor(core_count()) as pool:
        for found in pool.map(describe, batched(tracklets, BATCH, strict=False), buffersize=2 * core_count()):
            vectors.extend(found)
            progress(len(vectors), len(tracklets))
    return [replace(each, vector=vector, weight=1.0) for each, vector in zip(tracklets, vectors, strict=True)]

"""A whole training, from its settings to a bundle."""

import logging
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np
import torch

from reid_plugin.cluster.progress import Meter
from reid_plugin.config import HeadConfig
from reid_plugin.datasets.heads import Spread, located_heads
from reid_plugin.errors import UserError
from reid_plugin.records import Floats
from reid_plugin.training.fitting import load_model, save_start
from reid_plugin.training.learner import MIN_HEADS, Learner
from reid_plugin.training.plan import Plan
from reid_plugin.training.progress import following
from reid_plugin.training.run_folder import RunFolder
from reid_plugin.training.start import has_two_trunks, starting_model
from reid_plugin.vision.iranet.saving import save_bundle
from reid_plugin.vision.weights import find_weights, weights_digest

log = logging.getLogger(__name__)

LICENCE = "Trained on {origin.dataset}, starting from {origin.start}. The terms of both apply to these weights."


def train(plan: Plan, out: Path, cluster: AbstractContextManager[None], meter: Meter, *, resume: bool) -> None:
    """Writes the bundle `out`, whole or not at all. All that can be checked is, before the cluster is entered."""
    config, folder = plan.config, RunFolder.beside(out)
    heads_sha256, learner = locator_digest(plan), starting_learner(plan)
    with folder.claimed(plan.essentials, resume=resume):
        save_start(learner, folder.start)
        with cluster:
            from reid_plugin.cluster.workers import spread
            from reid_plugin.training.on_ray import fit, training_workers

            workers = training_workers(config.run)
            head_boxes = heads_of(plan, partial(spread, int(workers.total_resources.get("GPU", 0))), meter)
            log.info(
                "Training on %d pictures of %d people, with %s on %s. Curves: tensorboard --logdir %s",
                len(plan.fold.train),
                plan.people,
                "1 worker" if workers.num_workers == 1 else f"{workers.num_workers} workers",
                "CUDA" if workers.use_gpu else "CPU",
                folder.path,
            )
            with following(folder, config.schedule.epochs, meter):
                checkpoint = fit(plan, head_boxes, folder, workers)
        write_bundle(plan, checkpoint, heads_sha256, folder.work / "bundle")
        (folder.work / "bundle").rename(out)
        folder.clear_work()


def locator_digest(plan: Plan) -> str | None:
    return weights_digest(find_weights(plan.config.heads.weights)) if plan.config.model.head else None


def starting_learner(plan: Plan) -> Learner:
    config = plan.config
    torch.set_num_threads(1)  # The starting weights' last bits would depend on it.
    torch.manual_seed(config.seed)
    model = starting_model(config.weights, config.model)
    if config.loss.share_trunk and has_two_trunks(model):
        raise UserError(f"{config.weights} has a trunk of its own for heads. Keep it: set loss.share_trunk to false.")
    return Learner(model, plan.people, config.loss)


def heads_of(plan: Plan, spread: Spread | None, meter: Meter) -> Floats:
    """A box for each row of the data set, NaN where there is no head or none is needed."""
    paths, rows, config = plan.dataset.pictures.paths, plan.rows, plan.config
    boxes = np.full((len(paths), 4), np.nan, np.float32)
    if config.model.head:
        progress = partial(meter, "Locating heads")
        boxes[rows] = located_heads([paths[row] for row in rows], config.heads, config.run.device, spread, progress)
        found = np.isfinite(boxes[plan.fold.train, 0])
        if found.sum() < MIN_HEADS:
            raise UserError(
                f"The {config.heads.locator} locator finds no heads in the training pictures. Check that each is "
                "a crop of one person, or train without heads by setting model.head to false."
            )
        log.info("%.0f%% of the training pictures show a head.", 100 * found.mean())
    return boxes


def write_bundle(plan: Plan, checkpoint: Path, heads_sha256: str | None, draft: Path) -> None:
    config, origin = plan.config, plan.origin
    anywhere = {"weights": Path(config.heads.weights).name, "precision": "auto"}
    heads = HeadConfig(**config.heads.model_dump() | anywhere) if config.model.head else None
    draft.mkdir(exist_ok=True)
    save_bundle(
        draft, load_model(plan, checkpoint), config.model, heads, origin, LICENCE.format(origin=origin), heads_sha256
    )

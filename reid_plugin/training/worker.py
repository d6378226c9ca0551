"""The function that Ray Train runs on each worker, and again after a failure."""

import hashlib
import logging
import math
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import ray
import ray.train
import torch
from ray.train.torch import get_device
from tensorboardX import SummaryWriter
from torch import distributed

from reid_plugin.cluster.workers import cores_of_worker
from reid_plugin.training.fitting import Fitting
from reid_plugin.training.optimisation import tune_process
from reid_plugin.training.run_folder import STATE, Figures, RunFolder

log = logging.getLogger(__name__)

TELL_EVERY_S = 1.0


def train_on_worker(given: dict[str, Any]) -> None:
    plan, head_boxes = ray.get(given["plan"])
    folder, context = RunFolder(given["folder"]), ray.train.get_context()
    tune_process(plan.config.run.threads or cores_of_worker())
    checkpoint = ray.train.get_checkpoint()
    with checkpoint.as_directory() if checkpoint else nullcontext() as saved:
        fitting = Fitting(plan, head_boxes, Path(saved, STATE) if saved else folder.start, get_device())
    leads, told_s = context.get_world_rank() == 0, 0.0
    if leads and checkpoint:
        log.warning("The workers have started again, after epoch %d.", fitting.epochs_done)

    def tell(epochs: float) -> None:
        nonlocal told_s
        if leads and time.monotonic() > told_s + TELL_EVERY_S:
            told_s = time.monotonic()
            folder.tell_progress(epochs)

    while fitting.epochs_done < plan.config.schedule.epochs:
        figures = fitting.run_epoch(tell)
        if not all(map(math.isfinite, figures.values())):
            return  # Doing it again would end in the same way. The driver sees that epochs are missing.
        _check_agreement(fitting.learner)
        figures |= fitting.scores()
        with tempfile.TemporaryDirectory() as draft:
            if leads:
                fitting.save(Path(draft, STATE))
                _record(folder, fitting.epochs_done, figures)
            checkpoint = ray.train.Checkpoint.from_directory(draft) if leads else None
            ray.train.report({"epoch": fitting.epochs_done} | figures, checkpoint)


def _check_agreement(module: torch.nn.Module) -> None:
    """Workers that have drifted apart would go on without complaint, and give a poor model."""
    digest = hashlib.sha256()
    for tensor in module.state_dict().values():
        if tensor.is_floating_point():
            digest.update(tensor.cpu().contiguous().numpy().data)
    digests = [""] * distributed.get_world_size()
    distributed.all_gather_object(digests, digest.hexdigest())
    if len(set(digests)) > 1:
        raise RuntimeError(f"The workers hold different weights: {digests}")


def _record(folder: RunFolder, epoch: int, figures: Figures) -> None:
    folder.record(epoch, figures)
    with SummaryWriter(str(folder.path / "curves"), filename_suffix=f".{epoch}") as curves:
        for name, value in figures.items():
            curves.add_scalar(name, value, epoch)

"""One worker's part in a training, epoch by epoch. It needs `torch.distributed` set up, and no Ray."""

import io
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, distributed

from reid_plugin.records import Floats
from reid_plugin.training.learner import Learner
from reid_plugin.training.loader import Loader
from reid_plugin.training.optimisation import Optimiser, for_training
from reid_plugin.training.plan import Plan
from reid_plugin.training.sampling import balanced_batches, share_of
from reid_plugin.training.validation import validate
from reid_plugin.vision.iranet.model import IRANet

STREAMS = ("body", "head", "fused", "mask")


class Fitting:
    def __init__(self, plan: Plan, head_boxes: Floats, checkpoint: Path, device: torch.device) -> None:
        config, self._plan = plan.config, plan
        self._loader = Loader(plan.dataset.pictures.paths, plan.labels, head_boxes, config.model, config.batch.erasing)
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        self.epochs_done: int = saved["epochs_done"]
        self.learner = Learner(IRANet(config.model), plan.people, config.loss)
        self.learner.load_state_dict(saved["learner"])
        self.optimiser = Optimiser(for_training(self.learner, device), config.schedule, config.run.precision)
        if "optimiser" in saved:
            self.optimiser.load_state_dict(saved["optimiser"])

    def run_epoch(self, tell: Callable[[float], None]) -> dict[str, float]:
        """Tells how many epochs are done after each step. Gives all workers' mean losses, and their speed."""
        config, rank, workers = self._plan.config, distributed.get_rank(), distributed.get_world_size()
        train, seed = self._plan.fold.train, (config.seed, self.epochs_done)
        batches = train[balanced_batches(self._plan.labels[train], config.batch, np.random.default_rng(seed))]
        ours, began_s, began_cpu_s = share_of(batches, rank, workers), time.monotonic(), time.process_time()
        totals = {stream: torch.zeros((), device=self.optimiser.device) for stream in STREAMS}
        self.learner.train()
        for step, batch in enumerate(self._loader(ours, (*seed, rank))):
            epochs = self.epochs_done + (step + 0.5) / len(ours)
            terms = self.optimiser.step(batch.to(self.optimiser.device), epochs / config.schedule.epochs)
            for stream, loss in terms.items():
                totals[stream] += loss / len(ours)
            tell(epochs)
        self.epochs_done += 1
        cpu_s = torch.tensor(workers * (time.process_time() - began_cpu_s), device=self.optimiser.device)
        _average([cpu_s, *totals.values(), *filter(torch.is_floating_point, self.learner.buffers())])
        return {f"loss/{stream}": loss.item() for stream, loss in totals.items() if loss} | {
            "speed/pictures_per_s": ours.size * workers / (time.monotonic() - began_s),
            "speed/cpu_s": cpu_s.item(),
        }

    def scores(self) -> dict[str, float]:
        """Rank-1 and mAP under each protocol if they are due, for the first worker."""
        every, last = self._plan.config.run.evaluate_every, self._plan.config.schedule.epochs
        if not every or (self.epochs_done % every and self.epochs_done < last):
            return {}
        return validate(self._plan, self._loader, self.learner, self.optimiser)

    def save(self, checkpoint: Path) -> None:
        state = {"learner": self.learner.state_dict(), "optimiser": self.optimiser.state_dict()}
        _save(state | {"epochs_done": self.epochs_done}, checkpoint)


def save_start(learner: Learner, checkpoint: Path) -> None:
    _save({"learner": learner.state_dict(), "epochs_done": 0}, checkpoint)


def _save(state: object, checkpoint: Path) -> None:
    """Through memory, as torch reports a full disk as a `RuntimeError` that names no cause."""
    torch.save(state, content := io.BytesIO())
    checkpoint.write_bytes(content.getbuffer())


def load_model(plan: Plan, checkpoint: Path) -> IRANet:
    """The part of a checkpoint that goes into a bundle."""
    learner = Learner(IRANet(plan.config.model), plan.people, plan.config.loss)
    learner.load_state_dict(torch.load(checkpoint, "cpu", weights_only=True)["learner"])
    return learner.model


def _average(tensors: list[Tensor]) -> None:
    """Replace each tensor by its mean over the workers."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    for tensor, total in zip(tensors, torch.split(flat, [tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(total.view_as(tensor) / distributed.get_world_size())

"""Checks the paper-size model's training step on CUDA against the CPU, and times it. Needs neither Ray nor data.

    python -m benchmarks.training_cuda [DEVICE]

Exits with 1 if a loss differs from the CPU's f32 by more than 2%, or the gradients' cosine is under 0.95.
"""

import copy
import sys
import time

import numpy as np
import torch

from reid_plugin.bundle import Architecture
from reid_plugin.training.learner import Learner
from reid_plugin.training.loader import Batch
from reid_plugin.training.optimisation import Optimiser, for_training
from reid_plugin.training.settings import BatchConfig, LossConfig, ScheduleConfig
from reid_plugin.training.start import starting_model
from reid_plugin.vision.samples import sample_crops

MAX_LOSS_ERROR, MIN_GRADIENT_COSINE = 0.02, 0.95
MAX_TRIES, TIMED_S = 16, 10


def sample_batch(architecture: Architecture) -> Batch:
    config, side = BatchConfig(), architecture.head_px
    rows = torch.arange(config.people * config.pictures_each)
    bodies = torch.from_numpy(np.stack(sample_crops(len(rows), architecture.body_size_wh, 0)))
    box = torch.tensor([0, 0, side / architecture.body_width_px, side / architecture.body_height_px])
    return Batch(bodies, rows % config.people, rows, bodies[:, :side, :side], box.repeat(len(rows), 1))


def check_training(device: torch.device) -> bool:
    architecture = Architecture()
    start = Learner(starting_model("osnet_x1_0_msmt17", architecture), BatchConfig().people, LossConfig())
    batch, outcomes = sample_batch(architecture), []
    for place, precision in ((torch.device("cpu"), "f32"), (device, "auto")):
        learner = for_training(copy.deepcopy(start), place)
        optimiser = Optimiser(learner, ScheduleConfig(), precision)
        for _ in range(MAX_TRIES):  # At a rate of 0. With f16, the first steps overflow until the scale has settled.
            losses = torch.stack(list(optimiser.step(batch.to(place), 0).values())).cpu()
            learning = [weights for weights in learner.parameters() if weights.requires_grad]
            gradient = torch.cat([weights.grad.cpu().flatten() for weights in learning]).double()
            if gradient.isfinite().all():
                break
        outcomes.append((losses, gradient))
    (exact, exact_gradient), (losses, gradient) = outcomes
    error, cosine = (losses / exact - 1).abs().max(), torch.cosine_similarity(gradient, exact_gradient, dim=0)
    steps, began_s = 0, time.monotonic()
    while time.monotonic() < began_s + TIMED_S:
        optimiser.step(batch.to(device), 0.5)["body"].item()
        steps += 1
    per_s = steps * len(batch.labels) / (time.monotonic() - began_s)
    print(
        f"{device} {optimiser.precision}: loss error {error:.2%}, gradient cosine {cosine:.4f}, {per_s:.1f} pictures/s"
    )
    return bool(error <= MAX_LOSS_ERROR and cosine >= MIN_GRADIENT_COSINE)


if __name__ == "__main__":
    sys.exit(not check_training(torch.device(sys.argv[1] if sys.argv[1:] else "cuda")))

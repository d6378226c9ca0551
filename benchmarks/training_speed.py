"""Pictures per second in training: plain OSNet x1.0 at 256x128 beside torchreid, and the loader alone.

    python -m benchmarks.training_speed MARKET_ROOT [--torchreid PYTHON]

PYTHON is an interpreter that can import torchreid. It runs torchreid's own data manager, model and engine with their
defaults. Both sides start from the same weights, take batches of 32 from Market-1501, and are timed after a warm-up.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, distributed, nn

from reid_plugin.bundle import Architecture
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.training.loader import Batch, Loader
from reid_plugin.training.losses import identification
from reid_plugin.training.optimisation import Optimiser, for_training, tune_process
from reid_plugin.training.sampling import balanced_batches, share_of
from reid_plugin.training.settings import BatchConfig, ScheduleConfig
from reid_plugin.vision.networks import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB, FromBgr
from reid_plugin.vision.osnet import EMBEDDING_SIZE, load_osnet
from reid_plugin.vision.runtime import core_count
from reid_plugin.vision.weights import find_weights

WEIGHTS, PEOPLE, WORKERS = "osnet_x1_0_msmt17", 751, 2
BATCH = BatchConfig(people=8, pictures_each=4)
WARM_UP_STEPS, TIMED_STEPS = 2, 6
TORCHREID = f"""
import sys, time, torchreid
data = torchreid.data.ImageDataManager(sys.argv[1], "market1501", use_gpu=False)
model = torchreid.models.build_model("osnet_x1_0", data.num_train_pids, pretrained=False, use_gpu=False)
torchreid.utils.load_pretrained_weights(model, sys.argv[2])
engine = torchreid.engine.ImageSoftmaxEngine(data, model, torchreid.optim.build_optimizer(model), use_gpu=False)
times = []
for _, batch in zip(range({WARM_UP_STEPS + TIMED_STEPS}), data.train_loader):
    engine.forward_backward(batch)
    times.append(time.monotonic())
print({TIMED_STEPS} * len(batch["pid"]) / (times[-1] - times[{WARM_UP_STEPS - 1}]))
"""


class PlainOsnet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.prepare, self.osnet = FromBgr(IMAGENET_MEAN_RGB, IMAGENET_STD_RGB), load_osnet(find_weights(WEIGHTS))
        self.classifier = nn.Linear(EMBEDDING_SIZE, PEOPLE)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pictures = self.prepare(batch.bodies).contiguous(memory_format=torch.channels_last)
        return {"body": identification(self.classifier(self.osnet(pictures)), batch.labels)}


def batches(root: Path, architecture: Architecture, rank: int = 0, workers: int = 1) -> Iterator[Batch]:
    """With a head in every picture if the model takes them, which is the most work for the loader."""
    dataset = load_dataset("market1501", root)
    train = dataset.folds[0].train
    labels = np.unique(dataset.pictures.identities[train], return_inverse=True)[1]
    boxes = np.tile([0.3, 0, 0.7, 0.2] if architecture.head else [np.nan] * 4, (len(train), 1))
    loader = Loader([dataset.pictures.paths[row] for row in train], labels, boxes, architecture, BATCH.erasing)
    return loader(share_of(balanced_batches(labels, BATCH, np.random.default_rng(0)), rank, workers), (0, rank))


def worker(rank: int, root: Path, meeting: Path, peer_per_s: float | None) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    tune_process(max(core_count() // WORKERS, 1))
    distributed.init_process_group("gloo", meeting.as_uri(), rank=rank, world_size=WORKERS)
    optimiser = Optimiser(for_training(PlainOsnet().train(), torch.device("cpu")), ScheduleConfig(), "auto")
    ours, times_s = batches(root, Architecture(body_height_px=256, head=False), rank, WORKERS), []
    for batch in islice(ours, WARM_UP_STEPS + TIMED_STEPS):
        optimiser.step(batch, 0.5)
        times_s.append(time.monotonic())
    per_s = WORKERS * TIMED_STEPS * len(batch.labels) / (times_s[-1] - times_s[WARM_UP_STEPS - 1])
    if rank == 0:
        ratio = f", {per_s / peer_per_s:.1f}x" if peer_per_s else ""
        print(f"reid-plugin, {WORKERS} workers, {optimiser.precision}: {per_s:.1f} pictures/s{ratio}", flush=True)
    distributed.destroy_process_group()


def time_torchreid(python: str, root: Path, scratch: Path) -> float:
    (scratch / "market1501").mkdir()
    (scratch / "market1501/Market-1501-v15.09.15").symlink_to(root)
    printed = subprocess.check_output([python, "-W", "ignore", "-c", TORCHREID, scratch, find_weights(WEIGHTS)])
    return float(printed.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("root", type=lambda text: Path(text).absolute())
    parser.add_argument("--torchreid", metavar="PYTHON")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if peer_per_s := options.torchreid and time_torchreid(options.torchreid, options.root, Path(scratch)):
            print(f"torchreid: {peer_per_s:.1f} pictures/s", flush=True)
        torch.multiprocessing.spawn(worker, (options.root, Path(scratch, "meeting"), peer_per_s), WORKERS)
    for threads in sorted({1, core_count()}):
        torch.set_num_threads(threads)
        loaded, began_s = batches(options.root, Architecture()), time.monotonic()
        per_s = sum(len(batch.labels) for batch in loaded) / (time.monotonic() - began_s)
        print(f"The loader alone, 384x128 with heads, threads={threads}: {per_s:.0f} pictures/s")


if __name__ == "__main__":
    main()

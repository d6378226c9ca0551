"""Trains as one worker of `reid-plugin train` does, for a GPU machine that has no Ray.

python -m benchmarks.without_ray CONFIG --dataset NAME --root ROOT --out BUNDLE
"""

import argparse
import tempfile
from pathlib import Path

import torch
from torch import distributed

from reid_plugin.config_file import load_settings
from reid_plugin.training.fitting import Fitting, save_start
from reid_plugin.training.job import heads_of, locator_digest, starting_learner, write_bundle
from reid_plugin.training.optimisation import tune_process
from reid_plugin.training.plan import make_plan
from reid_plugin.training.settings import DataConfig, TrainingConfig

THREADS = 4


def main(config: Path, dataset: str, root: str, out: Path) -> None:
    data = DataConfig(dataset=dataset, root=root)
    plan = make_plan(load_settings(TrainingConfig, config).model_copy(update={"data": data}))
    device, backend = ("cuda:0", "nccl") if torch.cuda.is_available() else ("cpu", "gloo")
    with tempfile.TemporaryDirectory() as work:
        checkpoint = Path(work, "checkpoint")
        save_start(starting_learner(plan), checkpoint)
        head_boxes = heads_of(plan, None, lambda *_: None)
        tune_process(THREADS)
        distributed.init_process_group(backend, f"file://{work}/meeting", rank=0, world_size=1)
        fitting = Fitting(plan, head_boxes, checkpoint, torch.device(device))
        while fitting.epochs_done < plan.config.schedule.epochs:
            figures = fitting.run_epoch(lambda _: None) | fitting.scores()
            print(fitting.epochs_done, *(f"{name} {value:.1f}" for name, value in figures.items()), sep="  ")
        fitting.save(checkpoint)
        distributed.destroy_process_group()
        write_bundle(plan, checkpoint, locator_digest(plan), out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--dataset", required=True)
    parser.add_argument("--root", required=True)
    parser.add_argument("--out", type=Path, required=True)
    main(**vars(parser.parse_args()))

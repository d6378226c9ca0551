"""The part of a training that runs on Ray. Import it inside the cluster's block."""

from pathlib import Path

import ray
import ray.train
from ray.train.torch import TorchTrainer
from ray.train.v2.api.config import FailureConfig

from reid_plugin.cluster.workers import run_trainer, scaling, usable_gpus
from reid_plugin.errors import UserError
from reid_plugin.records import Floats
from reid_plugin.training.plan import Plan
from reid_plugin.training.process_group import FileTorchConfig
from reid_plugin.training.run_folder import STATE, RunFolder
from reid_plugin.training.settings import RunConfig
from reid_plugin.training.worker import train_on_worker

CPU_WORKERS = 2
"""Processes use cores better than threads do, but each one makes the batch larger."""


def training_workers(run: RunConfig) -> ray.train.ScalingConfig:
    cores, gpus = int(ray.cluster_resources().get("CPU", 0)), usable_gpus(run.device)
    return scaling(run.workers or gpus or max(min(cores, CPU_WORKERS), 1), gpus)


def fit(plan: Plan, head_boxes: Floats, folder: RunFolder, workers: ray.train.ScalingConfig) -> Path:
    """Trains from the folder's newest checkpoint, if it has one, and gives the last epoch's."""
    trainer = TorchTrainer(
        train_on_worker,
        train_loop_config={"plan": ray.put((plan, head_boxes)), "folder": folder.path},
        torch_config=FileTorchConfig(folder=str(folder.work)),
        scaling_config=workers,
        run_config=ray.train.RunConfig(
            name="ray",
            storage_path=str(folder.work),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
            failure_config=FailureConfig(plan.config.run.max_failures, controller_failure_limit=3),
        ),
    )

    def explain(cause: Exception) -> str:
        advice = "\nOnce that is put right, --resume goes on from the last epoch." if folder.has_checkpoint() else ""
        return f"Training failed: {cause}{advice}"

    result = run_trainer(trainer, explain)  # type: ignore[arg-type]  # Ray's annotations name its old trainer.
    if result.checkpoint is None or result.metrics is None or result.metrics["epoch"] < plan.config.schedule.epochs:
        raise UserError(
            "The loss stopped being a number. Set run.precision to f32, and add --resume if an epoch was finished. "
            f"Or delete {folder.path}, and lower schedule.learning_rate."
        )
    return Path(result.checkpoint.path, STATE)

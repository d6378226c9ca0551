"""Ray Train's workers and plain actors, for jobs that end. Import it inside the cluster's block."""

import logging
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import ray
import ray.train
from ray.exceptions import RayError
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util import ActorPool

from reid_plugin.config import Device
from reid_plugin.errors import UserError
from reid_plugin.vision.runtime import core_count

log = logging.getLogger(__name__)

PATIENCE_S = 5
RETRIES = 2


def nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]


def node_cores() -> int:
    """Ray's count for this node heeds a container's quota."""
    ours = next(node for node in nodes() if node["NodeID"] == ray.get_runtime_context().get_node_id())
    return min(core_count(), int(ours["Resources"].get("CPU", core_count())))


def cores_of_worker() -> int:
    """A node's workers share its cores."""
    return max(node_cores() // int(ray.train.get_context().get_local_world_size()), 1)


def usable_gpus(device: Device) -> int:
    gpus = 0 if device == "cpu" else int(ray.cluster_resources().get("GPU", 0))
    if gpus and len(nodes()) == 1:
        import torch

        gpus *= torch.cuda.is_available()  # Ray also counts a GPU that this torch cannot use.
    if device == "cuda" and not gpus:
        raise UserError("The device is set to cuda, but Ray and torch find no GPU. Set it to cpu.")
    return gpus


def scaling(workers: int, gpus: int = 0) -> ray.train.ScalingConfig:
    """Refuses what the cluster does not have, and waits while other jobs hold it. Ray would do both in silence."""
    if gpus and workers > gpus:
        raise UserError(f"{workers} workers need a GPU each, and Ray has {gpus}. Ask for fewer, or use device: cpu.")
    each = {"CPU": 1 if ray.cluster_resources().get("CPU", 0) >= workers else 0} | ({"GPU": 1} if gpus else {})
    for waited_s in count():
        free = ray.available_resources()
        if not (busy := [name for name, amount in each.items() if free.get(name, 0) < workers * amount]):
            break
        if waited_s == PATIENCE_S:
            log.info("Waiting for %d free %ss. `ray status` shows what holds them.", workers, busy[-1])
        time.sleep(1)
    return ray.train.ScalingConfig(num_workers=workers, use_gpu=bool(gpus), resources_per_worker=each)


def free_cores() -> int:
    return int(ray.available_resources().get("CPU", 0))


class _Runner:
    def run(self, function: Callable[[Any], Any], chunk: Any) -> Any:
        return function(chunk)


def spread(gpus: int, function: Callable[[Any], Any], chunks: Sequence[Any]) -> Iterator[Any]:
    """`map`, on that many GPUs or else on all free cores. The processes end with it, and so free their memory."""
    width = gpus or free_cores()
    options = {"num_cpus": 0, "num_gpus": 1} if gpus else {"num_cpus": min(width, 1)}
    kind: Any = ray.remote(_Runner)
    restarting = kind.options(**options, max_restarts=RETRIES, max_task_retries=RETRIES)
    runners = [restarting.remote() for _ in range(min(max(width, 1), len(chunks)))]
    try:
        yield from ActorPool(runners).map(lambda runner, chunk: runner.run.remote(function, chunk), list(chunks))
    except RayError as error:
        cause = getattr(error, "cause", error)
        raise cause if isinstance(cause, UserError) else UserError(f"A worker failed on pictures: {cause}") from error
    finally:
        for runner in runners:
            ray.kill(runner)


def run_trainer(trainer: DataParallelTrainer, explain: Callable[[Exception], str]) -> ray.train.Result:
    """`explain` makes the user's message out of what failed the run."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        return trainer.fit()
    except SystemExit:  # Ray Train's answer to Ctrl-C, with the exit code of a success.
        raise KeyboardInterrupt from None
    except ray.train.TrainingFailedError as error:
        causes = list(getattr(error, "worker_failures", {}).values()) or [error]
        cause = next((cause for cause in causes if isinstance(cause, UserError)), causes[0])
        raise UserError(explain(cause)) from error
    finally:
        signal.signal(signal.SIGINT, handler)  # Ray Train leaves its own, which would start another Ray.

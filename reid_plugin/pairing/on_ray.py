"""The part of a fit that runs on Ray. Import it inside the cluster's block."""

import logging
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import ray
import ray.train
from ray.exceptions import RayError
from ray.train.collective import barrier
from ray.train.v2.api.config import FailureConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
from threadpoolctl import threadpool_limits

from reid_plugin.cluster.jobs import is_job
from reid_plugin.cluster.progress import Meter, looking
from reid_plugin.cluster.workers import (
    RETRIES,
    cores_of_worker,
    free_cores,
    node_cores,
    nodes,
    run_trainer,
    scaling,
    spread,
    usable_gpus,
)
from reid_plugin.config import Device
from reid_plugin.metric.fitting import Spread
from reid_plugin.pairing.ledger import Ledger

log = logging.getLogger(__name__)


@contextmanager
def spreads(device: Device, workers: int | None, meter: Meter) -> Iterator[tuple[Spread | None, Spread]]:
    """For pictures and for pairs. Pictures stay in this process unless there are more nodes, or several GPUs."""
    gpus = usable_gpus(device)
    pictures = partial(spread, gpus) if gpus > 1 or len(nodes()) > 1 else None
    # Ray leaves a job's command one thread, and the site's metric is fitted in it.
    with threadpool_limits(max(node_cores(), 1) if is_job() else None):
        yield pictures, partial(across_workers, workers or max(free_cores(), 1), meter)


def across_workers(workers: int, meter: Meter, function: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
    """`map`, on up to that many of Ray Train's workers. Each takes the next job when it is free."""
    if not jobs:
        return []
    kind: Any = ray.remote(Ledger)
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    ledger = kind.options(num_cpus=0, scheduling_strategy=here).remote(len(jobs))

    def look() -> None:
        with suppress(RayError):  # The workers then fail too, and that is reported.
            meter("Fitting pairs", ray.get(ledger.finished.remote()), len(jobs))

    with tempfile.TemporaryDirectory() as storage, looking(look):  # With no checkpoints, nodes need not share it.
        failures = FailureConfig(RETRIES, controller_failure_limit=RETRIES)
        trainer = DataParallelTrainer(
            _work,
            train_loop_config={"work": ray.put((function, jobs)), "ledger": ledger},
            scaling_config=scaling(min(workers, len(jobs))),
            run_config=ray.train.RunConfig(name="pairs", storage_path=storage, failure_config=failures),
        )
        run_trainer(trainer, lambda cause: f"Fitting the pairs failed: {cause}\nIf memory ran out, lower --workers.")
    return [pickle.loads(ray.get(ledger.result.remote(number))) for number in range(len(jobs))]


def _work(given: dict[str, Any]) -> None:
    """Ray Train runs this on each worker, and on all of them again when one fails."""
    (function, jobs), ledger = ray.get(given["work"]), given["ledger"]
    if ray.train.get_context().get_world_rank() == 0 and ray.get(ledger.begin.remote()) > 1:
        log.warning("A worker failed. All have started again, with the pairs that are left.")
    barrier()
    with threadpool_limits(cores_of_worker()):
        while (number := ray.get(ledger.take.remote())) is not None:
            ray.get(ledger.keep.remote(number, pickle.dumps(function(jobs[number]))))

"""Starts or joins Ray as the service would, and has a worker run a task."""

from reid_plugin.cluster.connection import joined_cluster, local_cluster
from reid_plugin.config import SiteConfig
from reid_plugin.errors import UserError
from reid_plugin.serving.preflight import check_gpus
from reid_plugin.serving.starting import WORKER_HOOK

TASK_TIMEOUT_S = 60


def check_ray(address: str | None, config: SiteConfig) -> str:
    trusted = config.serving.trusted_network
    with joined_cluster(address, WORKER_HOOK, trusted_network=trusted) if address else local_cluster(WORKER_HOOK):
        import ray

        try:
            ray.get(ray.remote(num_cpus=0)(_do_nothing).remote(), timeout=TASK_TIMEOUT_S)
        except ray.exceptions.RayError as error:
            raise UserError(
                f"Ray is up, but its workers cannot run this package ({type(error).__name__}). "
                "Install the same reid-plugin on every node, and check that they have memory free."
            ) from error
        nodes, resources = sum(node["Alive"] for node in ray.nodes()), ray.cluster_resources()  # type: ignore[no-untyped-call]
    gpus = resources.get("GPU", 0)
    check_gpus(config, gpus)
    place = f"at {address}" if address else "started locally"
    return f"{ray.__version__} {place}; nodes {nodes}, CPUs {resources.get('CPU', 0):g}, GPUs {gpus:g}"


def _do_nothing() -> None:
    """A worker has to import this package to run it."""

"""Runs a site: from `reid-plugin serve`, or as an application that Serve's own commands build."""

import logging
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import ray
from ray import serve
from ray.serve.schema import ApplicationStatus

from reid_plugin.api.tokens import Tokens
from reid_plugin.config import SiteConfig
from reid_plugin.errors import UserError
from reid_plugin.serving.graph import APPLICATION, build_graph, owner_name
from reid_plugin.serving.preflight import check_gpus, prepare_store, settled
from reid_plugin.serving.roster import POLL_S, ConfigWatch, Roster
from reid_plugin.serving.starting import start_http
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store

log = logging.getLogger(__name__)

START_POLL_S = 0.2
CLOSE_TIMEOUT_S = 8.0


def build(args: dict[str, str]) -> serve.Application:
    """For `serve run` and `serve deploy`. The argument `config` is the path of the site's YAML file."""
    if "config" not in args:
        raise UserError("The application needs the site's settings. Give it the argument config=site.yaml.")
    path = Path(args["config"]).absolute()
    config = settled(path, in_cluster=True)
    tokens, generated = Tokens.from_environment()
    if generated:
        if ray.is_initialized() and ray.get_runtime_context().get_task_id():  # Nobody would see it but Ray's logs.
            raise UserError("The service needs a token. Set REID_TOKEN on the cluster's nodes.")
        print(f"The admin token, shown once: {generated}", file=sys.stderr)
    config = prepare_store(config)
    return build_graph(config, tokens, Roster(config), watch=path)


def run(config: SiteConfig, path: Path, tokens: Tokens, stop: threading.Event, on_ready: Callable[[], None]) -> None:
    """Deploy a site to the cluster that this process is connected to, and take it down again when `stop` is set."""
    check_gpus(config, ray.cluster_resources().get("GPU", 0))
    start_http(config.http)
    roster = Roster(config)
    try:
        target = serve.RunTarget(build_graph(config, tokens, roster), APPLICATION)
        serve.run_many([target], wait_for_ingress_deployment_creation=False, wait_for_applications_running=False)
        while not _has_started():
            if stop.wait(START_POLL_S):
                return
        on_ready()
        watch, ailing = ConfigWatch(path, roster), set[str]()
        while not stop.wait(POLL_S):
            watch.poll()
            ailing = _report_deployments(ailing)
        _close_hosts(config)
    finally:
        roster.withdraw()
        if serve.status().applications.keys() - {APPLICATION}:
            serve.delete(APPLICATION)
        else:
            serve.shutdown()  # type: ignore[no-untyped-call]
        with suppress(StoreError):  # The last to close a SQLite store folds its log into it.
            open_store(config.store_url, create=False, timeout_s=1).close()


def _has_started() -> bool:
    state = serve.status().applications[APPLICATION]
    if state.status == ApplicationStatus.DEPLOY_FAILED:
        said = "\n".join([state.message, *(deployment.message for deployment in state.deployments.values())])
        causes = re.findall(r"errors\.UserError: (.*)", said)
        raise UserError(causes[-1] if causes else f"The service did not start. Ray says:\n{said.strip()}")
    return bool(state.status == ApplicationStatus.RUNNING)


def _report_deployments(were_ailing: set[str]) -> set[str]:
    """Log the deployments that have lost a replica or have it back. Gives those that lack one now."""
    state = serve.status().applications.get(APPLICATION)
    if state is None:
        raise UserError(f"Somebody has deleted the application {APPLICATION} from the cluster. Start it again.")
    ailing = {name for name, deployment in state.deployments.items() if deployment.status != "HEALTHY"}
    for name in sorted(ailing ^ were_ailing):
        log.warning("The %s deployment %s.", name, "has lost a replica" if name in ailing else "is back")
    return ailing


def _close_hosts(config: SiteConfig) -> None:
    """Serve stops all deployments at once, which would leave the last tracklets with no association to take them.

    And it kills an API that has an event stream open, whose webhooks would then keep their turns into the next start.
    """
    names = [*map(owner_name, range(config.serving.owners)), "api"]
    hosts = [serve.get_deployment_handle(name, APPLICATION) for name in names]
    with suppress(TimeoutError, ray.exceptions.RayError):
        for closing in [host.close.remote() for host in hosts]:
            closing.result(timeout_s=CLOSE_TIMEOUT_S)

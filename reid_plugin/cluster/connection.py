"""Starts a private Ray or joins a running one. Ray reads its switches on import, so import it inside these blocks."""

import logging
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from reid_plugin.cluster import switches
from reid_plugin.cluster.node import lean_node, node_folder

OBJECT_STORE_BYTES = 200 * 2**20
RELAY_WARNINGS = "reid_plugin.cluster.relay.publish_warnings"


@contextmanager
def local_cluster(worker_hook: str = RELAY_WARNINGS) -> Iterator[None]:
    """A one-node Ray on loopback that admits only this process and its workers, and that leaves nothing behind.

    Each worker first calls the function that `worker_hook` names.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    private = switches.DRIVER | switches.WORKERS | switches.LOCAL_NODE | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    with patch.dict(os.environ, inherited | private, clear=True), node_folder() as folder:
        from ray._private.authentication.authentication_utils import is_token_auth_enabled
        from ray._private.ray_constants import ENABLE_RAY_CLUSTER
        from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

        if ENABLE_RAY_CLUSTER or not is_token_auth_enabled():
            raise RuntimeError("Ray was imported before local_cluster(), and would listen on the network.")
        AuthenticationTokenLoader.instance().reset_cache()
        options = {"include_dashboard": False, "object_store_memory": OBJECT_STORE_BYTES, "_temp_dir": folder}
        with lean_node(), _connection("local", worker_hook, **options):
            yield


@contextmanager
def joined_cluster(address: str, worker_hook: str = RELAY_WARNINGS, *, trusted_network: bool) -> Iterator[None]:
    """A connection to the cluster at HOST:PORT, or with `auto` to the one that this machine is a node of."""
    with patch.dict(os.environ, switches.DRIVER):
        from reid_plugin.cluster.joining import checked_address

        with _connection(checked_address(address, trusted_network=trusted_network), worker_hook):
            yield


@contextmanager
def _connection(address: str, worker_hook: str, **options: Any) -> Iterator[None]:
    import ray

    from reid_plugin.cluster import relay

    runtime_env = {"env_vars": switches.WORKERS, "worker_process_setup_hook": worker_hook}
    with relay.receiving_warnings():
        try:
            with patch("ray._private.utils.set_sigterm_handler"):
                ray.init(address, runtime_env=runtime_env, log_to_driver=False, logging_level=logging.ERROR, **options)
            yield
        finally:
            ray.shutdown()

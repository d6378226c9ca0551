"""Starts Serve in a cluster. Importing this does not import Ray."""

import logging

from reid_plugin.config import HttpConfig
from reid_plugin.errors import UserError
from reid_plugin.serving.listener import tls_files

WORKER_HOOK = "reid_plugin.serving.worker.prepare_worker"


def start_http(http: HttpConfig) -> None:
    """Starts Serve, with its HTTP proxy on the head node."""
    from ray import serve
    from ray.serve.context import _get_global_client

    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    certificate, key = tls_files(http) or (None, None)
    wanted = {"host": http.host, "port": http.port, "ssl_certfile": certificate, "ssl_keyfile": key}
    client = _get_global_client(raise_if_no_controller_running=False)
    if client is None:
        serve.start("HeadOnly", wanted, logging_config={"enable_access_log": False, "log_level": "WARNING"})
    elif (found := client.http_config).model_dump(include=set(wanted)) != wanted:
        raise UserError(
            f"Serve already runs in this cluster with other HTTP options: {found.host} port {found.port}, "
            f"certificate {found.ssl_certfile or 'none'}. Give the same under http in the config, "
            "or stop Serve and all its applications with `serve shutdown`."
        )

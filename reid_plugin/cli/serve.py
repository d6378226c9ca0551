"""`reid-plugin serve`: the live service."""

import argparse
import socket
from pathlib import Path
from typing import TYPE_CHECKING

from reid_plugin.cli.messages import say

if TYPE_CHECKING:
    from reid_plugin.config import HttpConfig

ANY_HOST = ("0.0.0.0", "::")


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "serve",
        help="watch a site's cameras, and answer over HTTP",
        description="Follow people through a site's live cameras until Ctrl-C or SIGTERM, and tell who is who over "
        "HTTP. Changes to the config's cameras, and a model with other pair metrics, take effect within seconds.",
    )
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="the site's settings, in YAML")
    parser.add_argument("--address", metavar="HOST:PORT", help="a Ray cluster to deploy to (default: a private one)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from reid_plugin.api.tokens import Tokens
    from reid_plugin.cli.console import logging_to_user
    from reid_plugin.cluster.connection import joined_cluster, local_cluster
    from reid_plugin.replay.signals import stop_on_signals
    from reid_plugin.serving import listener, preflight
    from reid_plugin.serving.starting import WORKER_HOOK

    config = preflight.settled(options.config, in_cluster=bool(options.address))
    tokens, generated = Tokens.from_environment()

    def announce() -> None:
        print(
            f"Serving at {_url(config.http, config.http.host)}, {config.serving.layout}. Stop with Ctrl-C.", flush=True
        )
        print(f"The console is at {_console_address(config.http)} and asks for the token.", flush=True)
        if generated:
            print(f"The admin token, shown once: {generated}\nSet REID_TOKEN to keep one between starts.", flush=True)

    with logging_to_user():
        if options.address:
            listener.check_tls(config.http)
            config = preflight.prepare_store(config)
            ray_cluster = joined_cluster(options.address, WORKER_HOOK, trusted_network=config.serving.trusted_network)
        else:
            listener.check_http(config.http)
            config = preflight.prepare_store(config)
            preflight.prepare_networks(config)
            ray_cluster = local_cluster(WORKER_HOOK)
        say("Starting." if config.cameras else f"Starting with no cameras. Add them to {options.config} at any time.")
        with stop_on_signals() as stop, ray_cluster:
            from reid_plugin.serving import service

            service.run(config, options.config, tokens, stop, announce)


def _url(http: HttpConfig, host: str) -> str:
    return f"{'https' if http.tls_certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{http.port}"


def _console_address(http: HttpConfig) -> str:
    if http.behind_tls_proxy:
        return "your proxy's https address"
    return _url(http, socket.gethostname() if http.host in ANY_HOST else http.host) + "/"

"""The one definition of the Serve graph.

Chained:  api → cameras-0, cameras-1, ... → detector, head (if the model needs heads), embedder, one association
Fused:    api → cameras-0, which runs those itself
"""

from itertools import cycle
from pathlib import Path
from typing import Any

from ray import serve

from reid_plugin.api.tokens import Tokens
from reid_plugin.config import SiteConfig
from reid_plugin.serving.hosts.api import ApiHost
from reid_plugin.serving.hosts.association import AssociationHost
from reid_plugin.serving.hosts.cameras import CamerasHost
from reid_plugin.serving.hosts.host import MAX_CALLS
from reid_plugin.serving.hosts.networks import DetectorHost, EmbedderHost, HeadHost
from reid_plugin.serving.preflight import network_stages
from reid_plugin.serving.roster import Roster
from reid_plugin.vision.describer import fingerprint, site_heads

APPLICATION = "reid"
MAX_QUEUED_CALLS = 64
MAX_REQUESTS = 256


def build_graph(config: SiteConfig, tokens: Tokens, roster: Roster, watch: Path | None = None) -> serve.Application:
    """The application for a config that `settled` has passed. With `watch`, it follows that file itself."""
    serving, expected, stages, gpus = config.serving, fingerprint(config), [], 0.0
    if serving.layout == "chained":
        hosts = {
            "detector": (DetectorHost, ()),
            "head": (HeadHost, (site_heads(config), expected)),
            "embedder": (EmbedderHost, (expected,)),
        }
        for name, stage in network_stages(config).items():
            host, arguments = hosts[name]
            stages.append(_deployment(name, host, stage.replicas, stage.gpus).bind(config, roster, *arguments))
        names = ["association", *(f"association-{number}" for number in range(1, serving.associations))]
        chains = [[*stages, _deployment(name, AssociationHost).bind(config, roster, expected)] for name in names]
    else:
        chains = [[]]
        gpus = min(sum(stage.gpus for stage in network_stages(config).values()), 1)
    owners = [
        _deployment(owner_name(number), CamerasHost, gpus=gpus).bind(config, roster, expected, number, *chain)
        for number, chain in zip(range(serving.owners), cycle(chains))
    ]
    api = _deployment("api", serve.ingress()(ApiHost)).options(
        max_ongoing_requests=MAX_REQUESTS,
        max_queued_requests=MAX_REQUESTS,
        graceful_shutdown_timeout_s=1,  # An event stream never ends by itself.
    )
    application: serve.Application = api.bind(config, tokens, roster, watch, *owners)
    return application


def owner_name(number: int) -> str:
    return f"cameras-{number}"


def _deployment(name: str, host: type, replicas: int = 1, gpus: float = 0) -> Any:
    return serve.deployment(
        host,
        name=name,
        num_replicas=replicas,
        # Five deployments that each reserved a core would wait for ever on a machine with four.
        ray_actor_options={"num_cpus": 0, "num_gpus": gpus},
        max_ongoing_requests=MAX_CALLS,
        max_queued_requests=MAX_QUEUED_CALLS,
        health_check_period_s=1,
        health_check_timeout_s=20,
        graceful_shutdown_wait_loop_s=0.1,
        graceful_shutdown_timeout_s=10,
        logging_config={"enable_access_log": False, "log_level": "WARNING"},
    )

"""Every check of a site, in order."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from reid_plugin.config import CameraConfig, SiteConfig
from reid_plugin.config_file import load_config, site_store
from reid_plugin.doctor.cluster import check_ray
from reid_plugin.doctor.finding import Finding, attempt
from reid_plugin.doctor.listener import check_listener
from reid_plugin.doctor.pairs import check_pairs
from reid_plugin.doctor.store import TIMEOUT_S, check_store
from reid_plugin.doctor.weights import check_detector, check_embedder
from reid_plugin.errors import UserError
from reid_plugin.serving.preflight import settled
from reid_plugin.video.feed import probe
from reid_plugin.vision.store_embedder import resolve_embedder_from_store
from reid_plugin.webhooks.delivery import ping

MAX_PROBES_AT_ONCE = 128


def examine(path: Path | None, store: str | None, address: str | None) -> Iterator[Finding]:
    """Yields each finding as it is made. Only a config file that cannot be read raises a `UserError`."""
    config = load_config(path) if path else SiteConfig()
    if path:
        yield attempt("config", partial(_check_config, path, in_cluster=bool(address)))
        store = store or site_store(config, path)
    if store:
        with suppress(UserError):  # The store's own check reports it.
            config = resolve_embedder_from_store(config, store, upgrade=False, timeout_s=TIMEOUT_S)
    yield attempt("detector", partial(check_detector, config))
    yield attempt("embedder", partial(check_embedder, config))
    if config.model:
        yield attempt("pairs", partial(check_pairs, config))
    if store:
        yield attempt("store", partial(check_store, store, config))
    yield attempt("http", partial(check_listener, config.http, in_cluster=bool(address)))
    yield from _cameras(config.cameras)
    for name, webhook in config.webhooks.items():
        yield attempt(f"webhook {name}", partial(ping, webhook))
    # Starting Ray swaps the process's environment, so no other thread may be at work.
    yield attempt("ray", partial(check_ray, address, config))


def _check_config(path: Path, *, in_cluster: bool) -> str:
    return f"{path}, in the {settled(path, in_cluster=in_cluster).serving.layout} layout"


def _cameras(cameras: Mapping[str, CameraConfig]) -> Iterator[Finding]:
    with ThreadPoolExecutor(MAX_PROBES_AT_ONCE) as pool:
        yield from pool.map(lambda name: attempt(f"camera {name}", partial(probe, cameras[name])), cameras)

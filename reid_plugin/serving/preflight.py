"""Finds the user's mistakes before Ray starts, where they would cost a minute and end in a traceback."""

import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from reid_plugin.config import SiteConfig, StageConfig
from reid_plugin.config_file import load_config, site_store
from reid_plugin.errors import UserError
from reid_plugin.live.settings import check_cameras
from reid_plugin.stores.fingerprints import check_embedder
from reid_plugin.stores.opening import as_redis_url, open_store
from reid_plugin.vision.describer import fingerprint, site_heads
from reid_plugin.vision.store_embedder import resolve_embedder_from_store
from reid_plugin.webhooks.courier import enrol

log = logging.getLogger(__name__)


def settled(path: Path, *, in_cluster: bool) -> SiteConfig:
    """A site's config, checked, with its store and its layout chosen."""
    config = load_config(path)
    check_cameras(config.cameras)
    store, serving = site_store(config, path), config.serving
    if in_cluster and not as_redis_url(store):
        raise UserError(f"The nodes of a cluster cannot share a file. Set store: redis://HOST:PORT in {path}.")
    if store.endswith(":memory:"):
        raise UserError(f"The service's processes cannot share a store in memory. Name a file or Redis in {path}.")
    if serving.associations > serving.owners:
        raise UserError(f"Each association serves some owners. Raise owners to {serving.associations} in {path}.")
    is_spread = max(serving.owners, serving.detector.replicas, serving.head.replicas, serving.embedder.replicas) > 1
    if serving.layout == "fused" and is_spread:
        raise UserError(f"The fused layout is one process. Set layout: chained in {path}, or drop owners and replicas.")
    if serving.layout == "auto":
        serving = serving.model_copy(update={"layout": "chained" if in_cluster or is_spread else "fused"})
    return config.model_copy(update={"store": store, "serving": serving})


def prepare_store(config: SiteConfig) -> SiteConfig:
    """Check the site's store and register its webhooks. Return `config` with the embedder that the store needs.

    Replicas receive the returned config, so they select the same embedder while the store is unavailable.
    """
    config = resolve_embedder_from_store(config, config.store_url)
    embedder = fingerprint(config)
    with closing(open_store(config.store_url)) as store:
        check_embedder(store, embedder)
        for weakness in store.weaknesses():
            log.warning(weakness)
        for name in config.webhooks:
            enrol(name, store)
    return config


def network_stages(config: SiteConfig) -> dict[str, StageConfig]:
    """The networks that a site runs, in order."""
    names = ("detector", "head", "embedder") if site_heads(config) else ("detector", "embedder")
    return {name: getattr(config.serving, name) for name in names}


def check_gpus(config: SiteConfig, present: float) -> None:
    """Serve would wait for the missing ones without a word."""
    wanted = sum(stage.replicas * stage.gpus for stage in network_stages(config).values())
    if wanted > present + 1e-6:
        raise UserError(f"The config reserves {wanted:g} GPUs, and Ray has {present:g}. Lower gpus or replicas.")


def prepare_networks(config: SiteConfig) -> None:
    """Fetch and convert the networks in a process that then ends. A replica would keep the gigabyte that takes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        child.submit(_load_networks, config).result()


def _load_networks(config: SiteConfig) -> None:
    from reid_plugin.live.networks import load_detector, load_embedder, load_locator

    logging.basicConfig(format="reid-plugin: %(message)s")
    logging.getLogger("reid_plugin").setLevel(logging.INFO)
    load_detector(config)
    if heads := site_heads(config):
        load_locator(heads, config.device)
    load_embedder(config)

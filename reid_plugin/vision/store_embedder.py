"""Selects OSNet, the default embedder of release 0.1.0, for a store that holds its embeddings."""

from contextlib import closing

from reid_plugin.config import DEFAULT_OSNET_WEIGHTS, EmbedderConfig, SiteConfig
from reid_plugin.stores.contract import NoStoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.vision.catalog import SHA256_BY_NAME
from reid_plugin.vision.describer import hash_fingerprint
from reid_plugin.vision.embedder import format_pretrained_signature
from reid_plugin.vision.weights import find_local_weights, weights_digest

OSNET_CANDIDATES = (DEFAULT_OSNET_WEIGHTS, f"{DEFAULT_OSNET_WEIGHTS}_combineall")
"""Both names download the hub's checkpoint. The second reaches it when a different local file has the first name."""


def resolve_embedder(config: SiteConfig, store_fingerprint: str | None) -> SiteConfig:
    """Return `config` with OSNet as its embedder if it selects none and `store_fingerprint` is that of OSNet.

    In every other case return `config` unchanged; the store's own check then reports any mismatch. Downloads nothing.
    """
    if store_fingerprint is None or _selects_embedder(config):
        return config
    for name in OSNET_CANDIDATES:
        path = find_local_weights(name)
        digest = weights_digest(path) if path else SHA256_BY_NAME[DEFAULT_OSNET_WEIGHTS]
        if hash_fingerprint([format_pretrained_signature("osnet", digest)]) == store_fingerprint:
            embedder = EmbedderConfig(weights=name, precision=config.embedder.precision)
            return config.model_copy(update={"embedder": embedder})
    return config


def resolve_embedder_from_store(
    config: SiteConfig, store_url: str, *, upgrade: bool = True, timeout_s: float | None = None
) -> SiteConfig:
    """Apply `resolve_embedder` to the fingerprint of the store at `store_url`. A missing store is not created.

    `upgrade` and `timeout_s` are passed to `open_store`.

    Raises:
        StoreError: The store is needed for the decision and cannot be read.
    """
    if _selects_embedder(config):
        return config
    try:
        store = open_store(store_url, create=False, upgrade=upgrade, timeout_s=timeout_s)
    except NoStoreError:
        return config
    with closing(store):
        return resolve_embedder(config, store.embedder())


def _selects_embedder(config: SiteConfig) -> bool:
    return config.model is not None or bool(config.embedder.model_fields_set & {"weights", "backend"})

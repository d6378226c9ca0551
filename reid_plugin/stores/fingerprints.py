"""Binds a store to one embedder, since the embeddings of two embedders cannot be compared."""

from reid_plugin.stores.contract import Store, StoreError


def bind_embedder(store: Store, fingerprint: str) -> None:
    """Record `fingerprint` in a store that has none. Call it only once that embedder is known to work.

    Raises:
        StoreError: The store is bound to another embedder.
    """
    store.claim(fingerprint)
    check_embedder(store, fingerprint)


def check_embedder(store: Store, fingerprint: str) -> None:
    """Raise `StoreError` if the store is bound to an embedder other than `fingerprint`. It writes nothing."""
    if store.embedder() not in (None, fingerprint):
        raise StoreError(
            f"The store {store.name} holds vectors of another embedder, bundle or head locator, which cannot be "
            "compared with this one's. To keep its identities, go back to the weights that filled it. To start with "
            "nobody known, name a new store: store in the config, or for track, --store or another --out."
        )

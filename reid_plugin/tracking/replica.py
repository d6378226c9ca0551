"""One engine's copy of a store's identities, with the index and the site model that are derived from them."""

import logging
from collections.abc import Collection, Container
from dataclasses import replace

from reid_plugin.records import Head, TrackKey
from reid_plugin.stores.contract import Store
from reid_plugin.topology import Topology
from reid_plugin.tracking.association.model_updater import ModelUpdater
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.eviction import Evictor
from reid_plugin.tracking.gallery.gallery import Gallery
from reid_plugin.tracking.gallery.index import IdentityIndex
from reid_plugin.tracking.gallery.loading import load_gallery
from reid_plugin.tracking.gallery.node import Node, collect_identities
from reid_plugin.tracking.gallery.replication import ChangeSet, Replicator
from reid_plugin.tracking.topology.position_affinity import PositionAffinity
from reid_plugin.tracking.topology.routes import RouteTable

log = logging.getLogger(__name__)

MAX_DELETED_KEY_COUNT = 4096


class GalleryReplica:
    """Follows what other writers commit to a store and what is deleted from it."""

    def __init__(self, store: Store, ignored_runs: Container[str], last_identity: int, model: SiteModel) -> None:
        """Nothing is loaded until `sync_from_store`. `model` is the default from which estimates start."""
        self.gallery = Gallery()
        self.index = IdentityIndex(self.gallery)
        self.positions = PositionAffinity()
        self.store_state = Head(last_identity=last_identity)
        self.unsaved: dict[Node, None] = {}
        """The nodes that have changed since they were last re-clustered and stored, in order."""
        self.deleted_keys: dict[TrackKey, None] = {}
        """The tracklets that were deleted last. Their cameras may send them again, and they must stay deleted."""
        self.time_s: float | None = None
        """The engine's event time. Other writers' tracklets from around then are reassignable here too."""
        self._updater = ModelUpdater(model)
        self._last_event: int | None = None
        """None until the store is loaded."""
        self._changes = ChangeSet()
        """What a synchronization had applied when it failed."""
        self._store = store
        self._ignored_runs = ignored_runs
        self._evictor = Evictor(store, ignored_runs)

    @property
    def model(self) -> SiteModel:
        return self._updater.model

    def is_stale(self) -> bool:
        """Return whether the store has a revision that this replica has not applied."""
        return self._store.head().revision != self.store_state.revision

    def sync_from_store(self) -> ChangeSet:
        """Apply what others have written or erased since the last call."""
        store, changes = self._store, self._changes
        _, last_event = store.event_range()
        state = store.head()
        has_lost_commits = state.revision < self.store_state.revision
        if has_lost_commits:
            log.warning("The store %s has lost commits. Their people are strangers from now on.", store.name)
            self.unsaved.clear()
        if has_lost_commits or self._last_event is None:
            self._evictor = Evictor(store, self._ignored_runs)
            self.gallery = load_gallery(store, state.revision, self._ignored_runs)
            self.index = IdentityIndex(self.gallery)
            changes = ChangeSet(set(self.gallery.list_latest_identities()), is_global=True)
            self._updater.initialize(self.gallery)
        else:
            replicator = Replicator(store, self._ignored_runs, self.gallery, self.unsaved, self._evictor)
            replicator.apply_commits(self.store_state.revision, self._last_event, self.time_s, changes)
            if state.deleted_at != self.store_state.deleted_at:
                self._apply_erasures(changes)
        self.store_state = replace(state, last_identity=max(state.last_identity, self.store_state.last_identity))
        self._last_event = last_event
        self._changes = ChangeSet()
        if changes != ChangeSet():
            self.refresh_derived(changes.reassigned | changes.extended)
        return changes

    def evict_expired(self) -> None:
        """Take one bounded step toward holding nothing that has expired in the store."""
        rebuilt, expired = self._evictor.scan_expired_page(self.gallery, self.store_state.deleted_at)
        if identities := rebuilt | self._remove_deleted(expired):
            self.refresh_derived(identities)

    def refresh_derived(self, identities: Collection[int]) -> None:
        """Bring the model and the index up to date, after `identities` have changed."""
        self._updater.update(self.gallery)
        self.index.refresh(identities, self.model)

    def reset_model(self, model: SiteModel) -> None:
        """Derive everything again from another default. The gallery holds nothing that depends on the model."""
        self._updater = ModelUpdater(replace(model, routes=self.model.routes))
        self._updater.initialize(self.gallery)
        self.index = IdentityIndex(self.gallery)
        self.refresh_derived(self.gallery.list_latest_identities())

    def set_topology(self, topology: Topology) -> None:
        self._updater.set_routes(RouteTable(topology) if topology.routes else None)
        self.positions.set_topology(topology, self.gallery)

    def _apply_erasures(self, changes: ChangeSet) -> None:
        """Remove what the gallery holds of newly erased identities, and record that in `changes`."""
        identities, nodes = self._evictor.find_erased(self.gallery)
        if nodes:
            changes.reassigned |= self._remove_deleted(nodes)
            changes.is_global = True
            self._updater.apply_erasure(self.gallery)
        # A tracklet that has just left an erased identity must not name it in a later `split` event.
        for node in list(self.gallery.unpublished):
            if node.tracklet and node.tracklet.published_identity in identities:
                self.gallery.set_tracklet(node, replace(node.tracklet, published_identity=None))

    def _remove_deleted(self, nodes: Collection[Node]) -> set[int]:
        """Remove nodes whose tracklets were deleted from the store, and return the identities that they had."""
        identities = collect_identities(nodes)
        for node in nodes:
            self.gallery.remove(node)
            self.unsaved.pop(node, None)
        if nodes:
            keys = [*self.deleted_keys, *(node.tracklet.key for node in nodes if node.tracklet)]
            self.deleted_keys = dict.fromkeys(keys[-MAX_DELETED_KEY_COUNT:])
        return identities

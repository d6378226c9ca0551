"""Applies to a gallery the commits of other engines and of operators."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from reid_plugin.records import Tracklet
from reid_plugin.stores import mentions
from reid_plugin.stores.contract import Store, resolve
from reid_plugin.tracking.gallery.eviction import Evictor
from reid_plugin.tracking.gallery.gallery import Gallery
from reid_plugin.tracking.gallery.node import Node, collect_identities

MAX_EVENT_COUNT = 2000
"""With this many unread events, reading all aliases is faster than finding the merges among the events."""
REASSIGNABLE_SPAN_S = 30.0
"""Another writer's tracklet is reassignable if it ends within this span of the engine's event time."""


@dataclass
class ChangeSet:
    """The identities that a synchronization has changed."""

    reassigned: set[int] = field(default_factory=set)
    """Those that have gained or lost tracklets or manual labels."""
    extended: set[int] = field(default_factory=set)
    """Those whose tracklets have only become longer."""
    is_global: bool = False
    """Whether the changes can invalidate any decision, as an erasure does."""


@dataclass
class Replicator:
    """Reads a store's new commits into a gallery."""

    store: Store
    ignored_runs: Container[str]
    gallery: Gallery
    unsaved: Container[Node]
    """The nodes whose boxes and embeddings are newer than the store's."""
    evictor: Evictor

    def apply_commits(self, revision: int, last_event: int, time_s: float | None, changes: ChangeSet) -> None:
        """Apply what was written after `revision`.

        Args:
            revision: The last one that the gallery holds.
            last_event: The number of the last event at that revision.
            time_s: The engine's event time, or None if it has had no update.
            changes: Receives what has been applied, so that it is known even if a later read raises `StoreError`.
        """
        keys = [key for key in self.store.keys_since(revision) if key.run not in self.ignored_runs]
        tracklets = list(self.store.read(keys))
        aliases = self._read_aliases(tracklets, last_event)
        merges = {merged: canonical for merged, canonical in aliases.items() if self.gallery.get_members(merged)}
        self.gallery.merge(merges)
        changes.reassigned.update(merges, merges.values())

        stale_prototypes: dict[int, set[int]] = {}
        for tracklet in tracklets:
            identity = tracklet.identity and resolve(tracklet.identity, aliases)
            node = self.gallery.find_node(tracklet.key)
            holders = set() if node else self._find_prototype_holders(tracklet, aliases)
            for holder in holders:
                stale_prototypes.setdefault(holder, set())
            if holders and identity and tracklet.pin:
                stale_prototypes[identity].update(resolve(source, aliases) for source in tracklet.pin.split_from)
            if holders and tracklet.ended:  # In a window, it would displace recent tracklets.
                continue
            _record_change(changes, node, tracklet, identity)
            self.gallery.assign(self._upsert_tracklet(tracklet, node, time_s), identity)
            self.gallery.compact(tracklet.key.camera, unsaved=self.unsaved)
        changes.reassigned.update(stale_prototypes)
        self._rebuild_prototypes(stale_prototypes)

    def _read_aliases(self, tracklets: Sequence[Tracklet], last_event: int) -> dict[int, int]:
        """Return the aliases of the identities in `tracklets` and of the merges after `last_event`.

        If those events are too many or have expired, all aliases are returned.
        """
        events = self.store.events(last_event, MAX_EVENT_COUNT)
        if len(events) == MAX_EVENT_COUNT or self.store.event_range()[0] > last_event:
            return self.store.aliases()
        identities = {event.previous for _, event in events if event.kind == "merged" and event.previous}
        for tracklet in tracklets:
            identities |= _collect_past_identities(tracklet)
        return self.store.aliases(identities)

    def _find_prototype_holders(self, tracklet: Tracklet, aliases: dict[int, int]) -> set[int]:
        """Return all identities that a tracklet outside the windows has had, if a prototype of one may hold it.

        An operator can change any tracklet, and another engine's window can reach further back than this one's.
        """
        identities = {resolve(identity, aliases) for identity in _collect_past_identities(tracklet)}
        prototypes = [prototype for identity in identities for prototype in self.gallery.get_prototypes(identity)]
        camera = tracklet.key.camera
        last_seen_s = max((node.last_seen_s.get(camera, -math.inf) for node in prototypes), default=-math.inf)
        may_be_compacted = tracklet.is_vouched_for or (tracklet.ended and last_seen_s >= tracklet.end_s)
        return identities if may_be_compacted else set()

    def _upsert_tracklet(self, stored: Tracklet, node: Node | None, time_s: float | None) -> Node:
        """Put a stored tracklet in its window. An unsaved `node` takes only the assignment."""
        if node and node.tracklet and node in self.unsaved:
            stored = node.tracklet.with_assignment(stored)
        # Other writers' present tracklets are re-clustered here too, or their errors would reinforce each other.
        is_reassignable = time_s is not None and abs(stored.end_s - time_s) <= REASSIGNABLE_SPAN_S
        return self.gallery.upsert(stored, is_reassignable=is_reassignable)

    def _rebuild_prototypes(self, split_sources: Mapping[int, set[int]]) -> None:
        """Rebuild the prototype of each key, whose value is the identities that an operator has split it from."""
        gallery = self.gallery
        for identity in sorted(split_sources):
            self.evictor.rebuild_prototype(identity, gallery)
        # A prototype does not record which tracklet a cannot-link came from, so both parts of a split get them all.
        for identity, sources in split_sources.items():
            prototypes = [prototype for source in sources - {identity} for prototype in gallery.get_prototypes(source)]
            others = [other for prototype in prototypes for other in prototype.cannot_link]
            for prototype, other in product(gallery.get_prototypes(identity), others):
                if other.identity != identity:
                    prototype.add_cannot_link(other)


def _record_change(changes: ChangeSet, node: Node | None, stored: Tracklet, identity: int | None) -> None:
    """Add to `changes` what `stored`, with the canonical `identity`, is about to change in `node`."""
    previous_identities = collect_identities([node] if node else [])
    if node and node.tracklet and (node.identity, node.tracklet.pin) == (identity, stored.pin):
        changes.extended |= previous_identities
        return
    changes.reassigned |= previous_identities
    if identity:
        changes.reassigned.add(identity)
    if node and node.identity is None:
        changes.is_global = True


def _collect_past_identities(tracklet: Tracklet) -> set[int]:
    """Return the identities that `tracklet` has or has had."""
    identities = set(mentions.in_answers(tracklet))
    if tracklet.pin:
        identities.update(tracklet.pin.split_from)
    if tracklet.identity:
        identities.add(tracklet.identity)
    return identities

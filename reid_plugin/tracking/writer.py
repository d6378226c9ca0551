"""Commits decisions and events to the store, with optimistic concurrency, and then applies them to the gallery."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from reid_plugin.records import Change, Tracklet
from reid_plugin.stores.contract import StaleRevisionError, Store
from reid_plugin.tracking.association.decision import Decision
from reid_plugin.tracking.events import EventBuilder, mark_published
from reid_plugin.tracking.gallery.node import Node, collect_identities
from reid_plugin.tracking.gallery.replication import ChangeSet
from reid_plugin.tracking.replica import GalleryReplica
from reid_plugin.tracking.settling import SettlingTimers


class DecisionWriter:
    """Makes all of one engine's commits. Its methods raise `StoreError` before the gallery has taken any change."""

    def __init__(self, store: Store, replica: GalleryReplica, to_camera_time_s: Callable[[str, float], float]) -> None:
        self._store = store
        self._replica = replica
        self._to_camera_time_s = to_camera_time_s
        self._timers = SettlingTimers(to_camera_time_s)

    def commit(
        self,
        time_s: float,
        decide: Callable[[], Decision],
        list_unsaved: Callable[[], list[Node]] = list,
        settle_s: float | None = None,
    ) -> None:
        """Make a decision, store it, and only then apply it.

        Args:
            time_s: The event time.
            decide: Is called again if another writer changes the decision's identities before it is stored.
            list_unsaved: Returns the nodes to store even if their identity does not change.
            settle_s: Assignments that have held for this long, and stay, are published. None publishes none.
        """
        replica = self._replica
        replica.positions.update(replica.gallery)
        decision = decide()
        while not self._try_commit(time_s, decision, list_unsaved(), self._list_settled_nodes(time_s, settle_s)):
            if self._is_invalidated(decision, replica.sync_from_store()):
                replica.positions.update(replica.gallery)
                decision = decide()

    def publish_settled(self, time_s: float, settle_s: float) -> None:
        """Publish the assignments that have held for `settle_s` at the event time `time_s`. No identity changes."""
        self._publish(time_s, lambda: self._list_settled_nodes(time_s, settle_s))

    def publish_nodes(self, time_s: float, nodes: Sequence[Node]) -> None:
        """Publish the assignments of those `nodes` that are unpublished, settled or not. No identity changes."""
        self._publish(time_s, lambda: [node for node in nodes if node in self._replica.gallery.unpublished])

    def _publish(self, time_s: float, list_nodes: Callable[[], list[Node]]) -> None:
        while nodes := list_nodes():
            if self._try_commit(time_s, Decision(self._replica.store_state.last_identity), [], nodes):
                return
            self._replica.sync_from_store()

    def _list_settled_nodes(self, time_s: float, settle_s: float | None) -> list[Node]:
        if settle_s is None:
            return []
        self._timers.update(self._replica.gallery.unpublished, time_s)
        return self._timers.list_settled_nodes(time_s, settle_s)

    def _try_commit(self, time_s: float, decision: Decision, unsaved: list[Node], settled: list[Node]) -> bool:
        """Store and apply a decision, or return False if the store has a revision that the replica lacks."""
        tracklets, change = self._build_change(time_s, decision, unsaved, settled)
        if not change.tracklets and not change.aliases:
            return True
        try:
            revision = self._store.commit(change, self._replica.store_state.revision)
        except StaleRevisionError:
            return False
        self._apply(decision, tracklets, revision)
        self._timers.update(self._replica.gallery.unpublished, time_s)
        return True

    def _build_change(
        self, time_s: float, decision: Decision, unsaved: list[Node], settled: list[Node]
    ) -> tuple[dict[Node, Tracklet], Change]:
        """Return the new state of each node that is written, and the commit."""
        unpublished = self._replica.gallery.unpublished
        settled = [node for node in settled if node not in decision.reassignments]
        # A merge of an unannounced identity has no event, so other writers find its alias through these tracklets.
        merging_identities = {*decision.aliases, *decision.aliases.values()}
        merging = [node for node in unpublished if node.identity in merging_identities]
        identities = {
            node: node.identity and decision.aliases.get(node.identity, node.identity)
            for node in (*unsaved, *settled, *merging)
        }
        tracklets = {
            node: self._record_assignment(node, identity, decision, time_s)
            for node, identity in (identities | decision.reassignments).items()
        }

        unannounced = collect_identities(
            node for node in unpublished if node.tracklet and not node.tracklet.is_identity_announced
        )
        created = range(decision.last_identity - decision.created_count + 1, decision.last_identity + 1)
        builder = EventBuilder(self._store, decision.aliases, [*unannounced, *created], self._get_last_seen_s)
        builder.add_merges(time_s, {tracklet.identity: tracklet.key for tracklet in tracklets.values()})
        builder.add_assignments(tracklets[node] for node in settled)
        for node in settled:
            tracklets[node] = mark_published(tracklets[node])

        # Every tracklet of an identity must record its `new` event, as any one may be the last that stays with it.
        announced = unannounced - builder.unannounced
        for node in unpublished:
            if node.identity in announced and node not in tracklets:
                tracklets[node] = self._record_assignment(node, node.identity, decision, time_s)
        for node, tracklet in tracklets.items():
            if not tracklet.is_published:
                tracklets[node] = replace(tracklet, is_identity_announced=tracklet.identity not in builder.unannounced)

        # Nothing is stored of a tracklet that has never had an identity.
        stored = [tracklet for tracklet in tracklets.values() if tracklet.answers]
        return tracklets, Change(stored, decision.aliases, decision.last_identity, events=builder.events)

    def _record_assignment(self, node: Node, identity: int | None, decision: Decision, time_s: float) -> Tracklet:
        """Return the node's tracklet with `identity`, which is unpublished if events have announced another."""
        tracklet = node.tracklet
        assert tracklet
        answers = tracklet.answers
        if identity != (answers[-1][1] if answers else None):
            answers += ((self._to_camera_time_s(tracklet.key.camera, time_s), identity),)
        published = node.identity if tracklet.is_published else tracklet.published_identity
        published = published and decision.aliases.get(published, published)
        tracklet = replace(
            tracklet, identity=identity, answers=answers, is_published=False, published_identity=published
        )
        return mark_published(tracklet) if published == identity else tracklet

    def _get_last_seen_s(self, identity: int, camera: str) -> float:
        """Return when the last published tracklet of `identity` in `camera` ended, or minus infinity."""
        gallery = self._replica.gallery
        published = [node for node in gallery.get_members(identity) if node not in gallery.unpublished]
        return max((node.last_seen_s.get(camera, -math.inf) for node in published), default=-math.inf)

    def _is_invalidated(self, decision: Decision, changes: ChangeSet) -> bool:
        """Whether others' changes bear on a decision. Deciding again after any commit could starve a writer."""
        gallery = self._replica.gallery
        has_new_identities = self._replica.store_state.last_identity > decision.last_identity - decision.created_count
        has_lost_nodes = any(
            node.tracklet and gallery.find_node(node.tracklet.key) is not node for node in decision.reassignments
        )
        return (
            changes.is_global
            or bool(changes.reassigned & decision.candidates)
            or (has_new_identities and bool(decision.reassignments))
            or has_lost_nodes
        )

    def _apply(self, decision: Decision, tracklets: dict[Node, Tracklet], revision: int) -> None:
        replica = self._replica
        gallery = replica.gallery
        last_identity = max(decision.last_identity, replica.store_state.last_identity)
        replica.store_state = replace(replica.store_state, revision=revision, last_identity=last_identity)
        affected = collect_identities(decision.reassignments) | {*decision.aliases, *decision.aliases.values()}
        for node, tracklet in tracklets.items():
            gallery.set_tracklet(node, tracklet)
        for node, identity in decision.reassignments.items():
            gallery.assign(node, identity)
        gallery.merge(decision.aliases)
        if decision.created_count or decision.aliases:
            replica.refresh_derived(affected | collect_identities(decision.reassignments))
        elif emptied := [identity for identity in affected if not gallery.get_members(identity)]:
            replica.index.refresh(emptied, replica.model)

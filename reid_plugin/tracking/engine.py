"""Assigns identities as tracklets arrive, corrects earlier assignments, and keeps the store up to date."""

import math
from collections import deque
from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import replace

import numpy as np

from reid_plugin.metric.descriptions import PAPERS_HEAD_WEIGHT
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.records import ANYWHERE, Filter, Floats, TrackKey, Tracklet
from reid_plugin.stores.contract import Store
from reid_plugin.topology import Topology
from reid_plugin.tracking.association.confidence import compute_confidences
from reid_plugin.tracking.association.decision import Decision, decide_identities
from reid_plugin.tracking.association.label_inheritance import inherit_label
from reid_plugin.tracking.association.params import DEFAULT_PARAMS, AssociationParams
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.node import Cluster, Node, collect_identities
from reid_plugin.tracking.replica import GalleryReplica
from reid_plugin.tracking.search import rank_identities
from reid_plugin.tracking.single_camera.motion import MOTION_PARAMS
from reid_plugin.tracking.writer import DecisionWriter

RECLUSTER_INTERVAL_S = 2.0
MAX_CLOCK_COUNT = 8
"""Cameras whose clocks disagree each start a round of re-clustering by their own clock, not at every update."""
CAMERAS_PER_STEP = 2
"""Clustering is quadratic in its size, so a large site's round is spread over several updates."""
MAX_RECLUSTERED_COUNT = 256
"""Number of tracklets that one step may reassign."""
MAX_CANDIDATE_AGE_S = 60.0
"""A look-alike's tracklets that ended this long before the changed ones stay together."""
NEIGHBOR_COUNT = 8
"""Number of candidates that the index proposes for each tracklet and each identity."""
FRAGMENT_TIMEOUT_S = 300.0
"""After this long, a tracklet that has no identity is dropped from memory."""


class Engine:
    """One writer of a site's identities. Several may share a store; each is for one thread.

    Every assignment is in the store before it is returned.
    """

    def __init__(
        self,
        store: Store,
        ignored_runs: Container[str] = (),
        last_identity: int = 0,
        to_camera_time_s: Callable[[str, float], float] = lambda camera, time_s: time_s,
        head_weight: float = PAPERS_HEAD_WEIGHT,
        metrics: PairMetrics | None = None,
        params: AssociationParams = DEFAULT_PARAMS,
    ) -> None:
        """Load the identities of a store that `bind_embedder` has accepted.

        Args:
            store: The site's.
            ignored_runs: Runs that are treated as absent from the store.
            last_identity: New identities are numbered after the store's, and after this.
            to_camera_time_s: What a camera's own clock shows at an event time that may be another camera's.
            head_weight: The heads' share of a comparison, for embeddings that include heads.
            metrics: A bundle's pair metrics. Without them, the site's own data calibrates the comparison.
            params: The constants of association.
        """
        self._to_camera_time_s = to_camera_time_s
        model = SiteModel.create_default(params, head_weight, metrics)
        self._replica = GalleryReplica(store, ignored_runs, last_identity, model)
        self._writer = DecisionWriter(store, self._replica, to_camera_time_s)
        self._round_times_s: deque[float] = deque(maxlen=MAX_CLOCK_COUNT)
        self._unsaved_since_s: dict[str, float] = {}
        """For each camera. One whose clock restarts may find its times among those of earlier rounds."""
        self._due_cameras: list[str] = []
        """The cameras that the present round has yet to re-cluster."""
        self._reclustered: set[Node] = set()
        """The nodes that the present round has re-clustered. Cameras that show the same people would repeat that."""
        self._replica.sync_from_store()

    @property
    def last_identity(self) -> int:
        return self._replica.store_state.last_identity

    @property
    def model(self) -> SiteModel:
        """What is estimated of the site at present."""
        return self._replica.model

    @property
    def distrusted_overlaps(self) -> list[tuple[str, str]]:
        """The overlapping cameras whose positions do not agree, as when one has moved."""
        return self._replica.positions.list_distrusted_overlaps()

    def get_identity(self, key: TrackKey) -> int | None:
        """Return the present identity of an open or recent tracklet, or None while it is pending."""
        node = self._replica.gallery.find_node(key)
        return node.identity if node else None

    def get_assignment_time_s(self, key: TrackKey) -> float:
        """Return the event time since which that identity has held, or infinity if there has been none."""
        node = self._replica.gallery.find_node(key)
        return node.tracklet.answers[-1][0] if node and node.tracklet and node.tracklet.answers else math.inf

    def compute_confidences(self, keys: Sequence[TrackKey]) -> list[float | None]:
        """Return the probability of each tracklet's identity, or None while it is pending."""
        nodes = [self._replica.gallery.find_node(key) for key in keys]
        assigned = [node for node in nodes if node and node.identity and not node.is_operator_verified]
        while by_identity := {node.identity: node for node in assigned if node.confidence is None}:
            batch = list(by_identity.values())
            candidates = self._list_anchors(batch, self._find_candidates(batch))
            for node, confidence in zip(batch, compute_confidences(batch, candidates, self.model), strict=True):
                node.confidence = confidence
        return [None if node is None else 1.0 if node.is_operator_verified else node.confidence for node in nodes]

    def search(
        self, embedding: Floats, limit: int, camera: str = "", sighting_filter: Filter = ANYWHERE
    ) -> list[tuple[int, float]]:
        """Return the identities that one crop could show, the likeliest first, each with its probability."""
        return rank_identities(embedding, limit, camera, sighting_filter, self._replica)

    def list_cameras(self) -> set[str]:
        """Return the cameras that have seen any identity."""
        return self._replica.gallery.list_cameras()

    def set_metrics(self, head_weight: float, metrics: PairMetrics | None) -> None:
        """Compare by another bundle's metrics from now on. The identities and the store do not change."""
        self._replica.reset_model(SiteModel.create_default(self.model.params, head_weight, metrics))

    def set_topology(self, topology: Topology) -> None:
        """Use overlaps and routes as evidence from now on."""
        self._replica.set_topology(topology)

    def sync_from_store(self) -> None:
        """Apply what others have written or erased, without waiting for a commit to conflict with it."""
        if self._replica.is_stale():
            self._replica.sync_from_store()

    def run_maintenance(self, time_s: float) -> None:
        """Finish the present round, publish what has settled, and evict old data. Call it about every second."""
        self.sync_from_store()
        self._finish_round(time_s)
        self._replica.evict_expired()
        self._writer.publish_settled(time_s, self.model.params.settle_s)
        for key, node in self._replica.gallery.get_recent_nodes().items():
            is_fragment = node.identity is None and node not in self._replica.unsaved
            if is_fragment and node.end_s < self._to_camera_time_s(key.camera, time_s) - FRAGMENT_TIMEOUT_S:
                self._replica.gallery.remove(node)

    def update(self, time_s: float, tracklets: Sequence[Tracklet]) -> None:
        """Take the tracklets that one camera's frame at the event time `time_s` has started, extended or ended.

        A tracklet that comes with an identity was stored before. If it is unknown all the same, it has been erased.
        """
        has_new_evidence = any([self._add_tracklet(tracklet) for tracklet in tracklets])  # noqa: C419  Adds them all.
        camera = tracklets[0].key.camera if tracklets else None
        unsaved_since_s = time_s if camera is None else self._unsaved_since_s.setdefault(camera, time_s)
        is_overdue = time_s - unsaved_since_s >= RECLUSTER_INTERVAL_S
        is_due = all(abs(time_s - round_time_s) >= RECLUSTER_INTERVAL_S for round_time_s in self._round_times_s)
        if not self._due_cameras and (is_overdue or is_due):
            self._start_round(time_s)
        reclustered_cameras = self._recluster_step(time_s, first_camera=camera)
        if has_new_evidence and camera is not None and camera not in reclustered_cameras:
            self._assign_visible(time_s, camera)

    def recluster_unsaved(self, time_s: float) -> None:
        """Re-cluster and store every tracklet that has changed, without waiting for the next round."""
        self._start_round(time_s)
        self._finish_round(time_s)

    def flush(self, time_s: float) -> None:
        """Re-cluster and store every tracklet that has changed, and publish all events, settled or not."""
        self.recluster_unsaved(time_s)
        self.publish_events(time_s)

    def publish_events(self, time_s: float) -> None:
        """Publish the events of all present assignments, settled or not. No identity changes."""
        self._writer.publish_settled(time_s, settle_s=0)

    def _add_tracklet(self, tracklet: Tracklet) -> bool:
        """Put a tracklet in the gallery, and return whether its identity needs a new decision."""
        gallery = self._replica.gallery
        node = gallery.find_node(tracklet.key)
        is_erased = tracklet.key in self._replica.deleted_keys or (tracklet.identity is not None and not node)
        # One NaN in the site's mean would spoil every match, and stay in the store.
        is_usable = tracklet.weight > 0 and np.isfinite(tracklet.vector).all()
        if is_erased or not is_usable or (tracklet.is_static and not node):
            return False
        previous = node.tracklet if node else None
        tracklet = tracklet.with_assignment(previous)
        if tracklet.ended and node and node.identity and not tracklet.pin and not tracklet.is_static:
            tracklet = replace(tracklet, pin=inherit_label(node, gallery.get_members(node.identity), self.model))
        node = gallery.upsert(tracklet, is_reassignable=True)
        self._replica.unsaved[node] = None
        # A tracklet that seemed lost can reappear beside another one of its identity.
        has_conflict = node.identity is not None and node.identity in collect_identities(node.cannot_link)
        return previous is None or previous.weight != tracklet.weight or has_conflict

    def _assign_visible(self, time_s: float, camera: str) -> None:
        """Assign the tracklets that are now in one camera, and leave all others as they are."""

        def decide() -> Decision:
            nodes = []
            for node in self._replica.gallery.get_window(camera):
                is_pending = node.identity is None and node.end_s > time_s - MOTION_PARAMS.max_gap_s
                if node.is_reassignable and node.tracklet and (is_pending or not node.tracklet.ended):
                    nodes.append(node)
            return self._decide(nodes, self._find_candidates(nodes), may_merge=False)

        self._writer.commit(time_s, decide)

    def _start_round(self, time_s: float) -> None:
        self._round_times_s.append(time_s)
        self._replica.time_s = time_s
        self._unsaved_since_s.clear()
        self._due_cameras = sorted({node.last_camera for node in self._replica.unsaved})

    def _finish_round(self, time_s: float) -> None:
        while self._due_cameras:
            self._recluster_step(time_s)

    def _recluster_step(self, time_s: float, first_camera: str | None = None) -> list[str]:
        """Re-cluster and store the tracklets of the next due cameras with their candidates. Return those cameras."""
        due_cameras = sorted(self._due_cameras, key=lambda camera: camera != first_camera)
        cameras = sorted(due_cameras[:CAMERAS_PER_STEP])
        self._due_cameras = due_cameras[CAMERAS_PER_STEP:]
        if not cameras:
            return []
        replica = self._replica
        nodes: list[Node] = []

        def list_unsaved() -> list[Node]:
            return [node for node in replica.unsaved if node.last_camera in cameras]

        def decide() -> Decision:
            unsaved = list_unsaved()
            replica.refresh_derived(collect_identities(unsaved))
            candidates = self._find_candidates(unsaved)
            nodes[:] = self._select_reclustered(unsaved, candidates, cameras)
            return self._decide(nodes, candidates, may_merge=True)

        self._writer.commit(time_s, decide, list_unsaved, self.model.params.settle_s)
        self._reclustered = self._reclustered.union(nodes) if self._due_cameras else set()
        for node in list_unsaved():
            del replica.unsaved[node]
        for camera in cameras:
            # Compaction makes an assignment final. If it waited for events, their timing would change identities.
            self._writer.publish_nodes(time_s, replica.gallery.list_compactable_nodes(camera))
            replica.gallery.compact(camera, replica.unsaved)
        return cameras

    def _select_reclustered(
        self, unsaved: Sequence[Node], candidates: Sequence[int], cameras: Sequence[str]
    ) -> list[Node]:
        """Return `unsaved` with the latest tracklets that are pending or belong to a candidate, in order."""
        gallery = self._replica.gallery
        identities, start_s = collect_identities(unsaved), min((node.start_s for node in unsaved), default=0)
        nodes = [
            node
            for identity in candidates
            for node in gallery.get_members(identity)
            if identity in identities or node.end_s > start_s - MAX_CANDIDATE_AGE_S
        ]
        nodes += [node for camera in cameras for node in gallery.get_window(camera) if node.identity is None]
        nodes = [node for node in nodes if node.is_reassignable and node not in self._reclustered]
        nodes.sort(key=lambda node: node.end_s)
        return sorted({*nodes[-MAX_RECLUSTERED_COUNT:], *unsaved}, key=_get_sort_key)

    def _find_candidates(self, nodes: Collection[Node]) -> list[int]:
        """Return the identities that `nodes` have, those that look like them, and those that motion or position fit."""
        replica = self._replica
        identities = collect_identities(nodes)
        clusters = [*((node,) for node in nodes), *(tuple(replica.gallery.get_members(each)) for each in identities)]
        identities |= replica.index.find_nearest(list(dict.fromkeys(clusters)), NEIGHBOR_COUNT, self.model)
        for node in nodes:
            identities |= collect_identities(other for other, link in node.motion_links.items() if link.llr > 0)
            identities |= collect_identities(other for other, llr in node.position_llrs.items() if llr > 0)
        return sorted(identities)

    def _decide(self, nodes: Sequence[Node], candidates: Sequence[int], *, may_merge: bool) -> Decision:
        nodes = [node for node in nodes if not node.has_manual_label]
        anchors = self._list_anchors(nodes, candidates)
        return decide_identities(nodes, anchors, self.model, self.last_identity, may_merge=may_merge)

    def _list_anchors(self, nodes: Sequence[Node], candidates: Sequence[int]) -> list[Cluster]:
        """Return the nodes of each candidate that are not in `nodes`, for the candidates that have any."""
        excluded = set(nodes)
        members = map(self._replica.gallery.get_members, candidates)
        anchors = ([node for node in cluster if node not in excluded] for cluster in members)
        return [anchor for anchor in anchors if anchor]


def _get_sort_key(node: Node) -> tuple[float, str, int, str]:
    assert node.tracklet
    key = node.tracklet.key
    return node.start_s, key.camera, key.number, key.run

"""The log odds that two clusters are one person, which stay up to date while clusters are merged."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reid_plugin.records import Floats, Ints
from reid_plugin.tracking.association.appearance import AppearanceAffinity
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.node import Cluster, Node


class ClusterAffinity:
    """The sum of the prior and the log-likelihood ratios of appearance, motion and position, for n clusters."""

    def __init__(self, clusters: Sequence[Cluster], model: SiteModel, mergeable_count: int) -> None:
        """Two clusters can be merged only if at least one is among the first `mergeable_count`."""
        cluster_indices = {node: index for index, cluster in enumerate(clusters) for node in cluster}
        mergeable_nodes = [node for cluster in clusters[:mergeable_count] for node in cluster]
        self.appearance = AppearanceAffinity(clusters, model)
        self.offsets = _compute_constraints(cluster_indices, mergeable_nodes, len(clusters), mergeable_count)
        """(n, n) further log odds, which callers may add to. Minus infinity is a cannot-link."""
        self._prior = _ArrivalPrior(clusters, model)
        self._motion = _build_motion_chain(cluster_indices, mergeable_nodes, len(clusters))

    def compute_log_odds(self, indices: Ints) -> Floats:
        """Return the (len(indices), n) log odds that a cluster in `indices` and any other are one person."""
        log_odds = self._prior.get_log_odds(indices) + self.appearance.compute_llrs(indices) + self.offsets[indices]
        if self._motion:
            log_odds += self._motion.compute_gains(indices)
        return log_odds

    def merge(self, target: int, source: int) -> None:
        """Add cluster `source` to cluster `target`. The log odds of `source` are meaningless afterwards."""
        self.appearance.merge(target, source)
        self.offsets[target] += self.offsets[source]
        self.offsets[:, target] += self.offsets[:, source]
        self._prior.merge(target, source)
        if self._motion:
            self._motion.merge(target, source)


class _ArrivalPrior:
    """The log prior odds of a merge: that the later cluster's first tracklet is the earlier cluster's person."""

    def __init__(self, clusters: Sequence[Cluster], model: SiteModel) -> None:
        nodes = [node for cluster in clusters for node in cluster]
        first_indices = np.cumsum([0, *map(len, clusters[:-1])])
        cameras: dict[str, int] = {}
        camera_indices = np.array([cameras.setdefault(node.last_camera, len(cameras)) for node in nodes])
        # Of a prototype's times, only the last is known to be a sighting.
        starts_s = np.array([node.start_s if node.tracklet else node.end_s for node in nodes])
        ends_s = np.array([node.end_s for node in nodes])
        by_start, by_end = np.argsort(starts_s, kind="stable"), np.argsort(ends_s, kind="stable")
        start_ranks, end_ranks = np.argsort(by_start), np.argsort(by_end)
        self._arrival_ranks = np.minimum.reduceat(start_ranks, first_indices)
        arrivals = by_start[self._arrival_ranks]

        # A cluster's predecessor of an arrival is, of its nodes that started earlier, the one that ended last.
        earlier_ranks = np.where(start_ranks[:, None] < self._arrival_ranks, end_ranks[:, None], -1)
        predecessor_ranks = np.maximum.reduceat(earlier_ranks, first_indices)
        predecessors = by_end[predecessor_ranks]
        gaps_s = starts_s[arrivals] - ends_s[predecessors]
        cells = model.prior.locate_cells(list(cameras), camera_indices[predecessors], camera_indices[arrivals], gaps_s)
        odds = model.prior.get_odds(cells, np.minimum.reduceat([node.start_s for node in nodes], first_indices))
        if model.routes:
            rates = model.routes.compute_arrival_rates(nodes, predecessors, arrivals, gaps_s)
            odds = np.maximum(odds, model.prior.convert_rates(rates))
        self._log_odds = np.where(predecessor_ranks >= 0, np.log(odds), -np.inf)
        """(n, n) for each row's cluster as the predecessor of each column's arrival."""

    def get_log_odds(self, indices: Ints) -> Floats:
        """Return (len(indices), n) log odds. Of a pair's two orders, only one is finite."""
        return np.maximum(self._log_odds[indices], self._log_odds[:, indices].T)

    def merge(self, target: int, source: int) -> None:
        self._log_odds[target] = np.maximum(self._log_odds[target], self._log_odds[source])
        if self._arrival_ranks[source] < self._arrival_ranks[target]:
            self._arrival_ranks[target] = self._arrival_ranks[source]
            self._log_odds[:, target] = self._log_odds[:, source]


@dataclass(eq=False)
class _MotionChain:
    """Scores the motion of m nodes, each against its predecessor only: the node that its cluster saw last before it.

    A sum over all pairs of nodes would count one walk many times, and most often for the people who are cut most.
    """

    owners: Ints
    """(m,) the cluster of each node."""
    predecessor_ends_s: Floats
    """(n, m) when each cluster was last seen before each node, or minus infinity."""
    scores: Floats
    """(n, m) the node's score with that predecessor, or 0 if there is none."""

    def compute_gains(self, indices: Ints) -> Floats:
        """Return the (len(indices), n) change of the total score if two clusters are merged."""
        cluster_count, node_count = self.scores.shape
        present = self.owners, np.arange(node_count)
        present_scores, present_ends_s = self.scores[present], self.predecessor_ends_s[present]

        # A cluster that was seen later than a node's predecessor replaces it. First `indices` precede other nodes.
        gains = (self.scores[indices] - present_scores) * (self.predecessor_ends_s[indices] > present_ends_s)
        cells = np.arange(len(indices))[:, None] * cluster_count + self.owners
        totals = np.bincount(cells.ravel(), gains.ravel(), len(indices) * cluster_count).reshape(-1, cluster_count)

        # Then any cluster precedes the nodes of `indices`.
        is_owner = self.owners == indices[:, None]
        nodes = np.flatnonzero(is_owner.any(axis=0))
        is_later = self.predecessor_ends_s[:, nodes] > present_ends_s[nodes]
        totals += is_owner[:, nodes] @ ((self.scores[:, nodes] - present_scores[nodes]) * is_later).T
        return totals

    def merge(self, target: int, source: int) -> None:
        is_later = self.predecessor_ends_s[source] > self.predecessor_ends_s[target]
        for matrix in (self.predecessor_ends_s, self.scores):
            matrix[target, is_later] = matrix[source, is_later]
        self.owners[self.owners == source] = target


def _compute_constraints(
    cluster_indices: Mapping[Node, int], mergeable_nodes: Sequence[Node], cluster_count: int, mergeable_count: int
) -> Floats:
    """Return the (n, n) position LLRs, with minus infinity for the pairs that cannot be merged."""
    offsets = np.diag(np.full(cluster_count, -np.inf))
    offsets[mergeable_count:, mergeable_count:] = -np.inf
    for node in mergeable_nodes:
        index = cluster_indices[node]
        others = [cluster_indices[other] for other in node.cannot_link if other in cluster_indices]
        offsets[index, others] = offsets[others, index] = -np.inf
        for other, llr in node.position_llrs.items():
            if other in cluster_indices:
                offsets[index, cluster_indices[other]] += llr
    offsets[mergeable_count:, :mergeable_count] = offsets[:mergeable_count, mergeable_count:].T
    return offsets


def _build_motion_chain(
    cluster_indices: Mapping[Node, int], mergeable_nodes: Sequence[Node], cluster_count: int
) -> _MotionChain | None:
    """Return the chain of motion LLRs, or None if no node closely follows another in its camera."""
    successors = (link.successor for node in mergeable_nodes for link in node.motion_links.values())
    nodes = [node for node in dict.fromkeys(successors) if node in cluster_indices]
    if not nodes:
        return None
    ends_s = np.full((cluster_count, len(nodes)), -np.inf)
    llrs = np.zeros((cluster_count, len(nodes)))
    for column, node in enumerate(nodes):
        for other, link in node.motion_links.items():
            row = cluster_indices.get(other)
            if link.successor is node and row is not None and link.predecessor_end_s >= ends_s[row, column]:
                ends_s[row, column] = link.predecessor_end_s
                llrs[row, column] = link.llr
    return _MotionChain(np.array([cluster_indices[node] for node in nodes]), ends_s, llrs)

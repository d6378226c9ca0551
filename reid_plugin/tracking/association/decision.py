"""Decides which identity each of some tracklets has, without changing the gallery."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field

import numpy as np

from reid_plugin.tracking.association.affinity import ClusterAffinity
from reid_plugin.tracking.association.clustering import agglomerate
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.node import Cluster, Node, collect_identities


@dataclass(frozen=True)
class Decision:
    last_identity: int
    """The highest identity after the decision."""
    reassignments: dict[Node, int | None] = field(default_factory=dict)
    """The nodes whose identity changes. None leaves a node pending."""
    aliases: dict[int, int] = field(default_factory=dict)
    """The merged identities, each with the one that it becomes part of."""
    candidates: frozenset[int] = frozenset()
    """The identities that were compared."""
    created_count: int = 0


def decide_identities(
    nodes: Sequence[Node], anchors: Sequence[Cluster], model: SiteModel, last_identity: int, *, may_merge: bool
) -> Decision:
    """Cluster `nodes` among themselves and with the candidate identities, and name the clusters.

    Args:
        nodes: The tracklets that may get any identity.
        anchors: For each candidate identity, its nodes that are not in `nodes`. They stay together.
        model: The site's.
        last_identity: New identities are numbered after it.
        may_merge: Whether two candidates may turn out to be one person.
    """
    retractions = {node: None for node in nodes if node.is_static and node.identity is not None}
    nodes = [node for node in nodes if not node.is_static]
    if not nodes:
        return Decision(last_identity, dict(retractions))
    params = model.params.clustering
    clusters = [*([node] for node in nodes), *anchors]
    affinity = ClusterAffinity(clusters, model, mergeable_count=len(clusters) if may_merge else len(nodes))
    if may_merge:
        # Only an operator merges two identities that operators have labeled.
        labeled = [index for index, cluster in enumerate(clusters) if any(node.has_manual_label for node in cluster)]
        affinity.offsets[np.ix_(labeled, labeled)] = -np.inf
    identities = np.array([cluster[0].identity or 0 for cluster in clusters])
    groups = agglomerate(affinity, identities, params).tolist()

    # A group has an identity if it holds an anchor or enough clear crops. The others stay pending.
    # Weights below 1 count squared, or the fragments that fit nobody would add up to a false identity.
    weights = np.bincount(
        groups[: len(nodes)], [node.weight * min(node.weight, 1) * node.can_create_identity for node in nodes]
    )
    named_groups = {*np.flatnonzero(weights >= params.min_identity_weight).tolist(), *groups[len(nodes) :]}
    claims = [*map(_get_assignment_duration_s, nodes), *[np.inf] * len(anchors)]
    group_identities, aliases = _inherit_identities(clusters, groups, claims, named_groups)
    new_groups = sorted(named_groups - group_identities.keys())
    group_identities.update((group, identity) for identity, group in enumerate(new_groups, last_identity + 1))

    assignments = zip(nodes, map(group_identities.get, groups), strict=False)
    return Decision(
        last_identity + len(new_groups),
        {node: identity for node, identity in assignments if identity != node.identity} | retractions,
        aliases,
        frozenset(collect_identities(cluster[0] for cluster in clusters)),
        len(new_groups),
    )


def _inherit_identities(
    clusters: Sequence[Cluster], groups: Sequence[int], claims: Sequence[float], named_groups: Container[int]
) -> tuple[dict[int, int], dict[int, int]]:
    """Give each identity to the group with the largest claim. A group that gets several keeps the oldest.

    Returns:
        The identity of each group that inherits one, and the aliases of the others that it inherits.
    """
    group_claims: dict[int, dict[int, float]] = {}
    for cluster, group, claim in zip(clusters, groups, claims, strict=True):
        if cluster[0].identity is not None and group in named_groups:
            group_claims.setdefault(cluster[0].identity, defaultdict(float))[group] += claim
    group_identities: dict[int, int] = {}
    aliases = {}
    for identity, totals in sorted(group_claims.items()):
        canonical = group_identities.setdefault(max(totals, key=totals.__getitem__), identity)
        if canonical != identity:
            aliases[identity] = canonical
    return group_identities, aliases


def _get_assignment_duration_s(node: Node) -> float:
    """Return for how long callers have seen a tracklet under its present identity."""
    answers = node.tracklet.answers if node.tracklet else ()
    return max(node.end_s - answers[-1][0], 0) if answers else 0

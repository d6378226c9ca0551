"""The posterior probability of an assignment, by the same log odds that decide it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from reid_plugin.tracking.association.affinity import ClusterAffinity
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.node import Cluster, Node, collect_identities


def compute_confidences(nodes: Sequence[Node], candidates: Sequence[Cluster], model: SiteModel) -> list[float]:
    """Return the probability of each node's identity, against the other candidates and against a new person.

    Args:
        nodes: Tracklets of different identities.
        candidates: For each identity that they have or could have, its other nodes.
        model: The site's.
    """
    affinity = ClusterAffinity([*([node] for node in nodes), *candidates], model, mergeable_count=len(nodes))
    all_log_odds = affinity.compute_log_odds(np.arange(len(nodes)))[:, len(nodes) :]
    identities = [cluster[0].identity for cluster in candidates]
    confidences = []
    for node, log_odds in zip(nodes, all_log_odds, strict=True):
        excluded = collect_identities(node.cannot_link)
        log_odds[[index for index, identity in enumerate(identities) if identity in excluded]] = -np.inf
        probabilities = softmax([*log_odds, 0])
        # An identity with no other node stands for the new person.
        confidences.append(float(probabilities[identities.index(node.identity) if node.identity in identities else -1]))
    return confidences

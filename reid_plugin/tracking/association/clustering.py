"""Agglomerative clustering under cannot-link constraints."""

import numpy as np

from reid_plugin.records import Floats, Ints
from reid_plugin.tracking.association.affinity import ClusterAffinity
from reid_plugin.tracking.association.params import ClusteringParams


def agglomerate(affinity: ClusterAffinity, identities: Ints, params: ClusteringParams) -> Ints:
    """Merge clusters for as long as any pair's log odds exceed the threshold.

    Each pass merges all reciprocal nearest neighbors at once, which needs far fewer passes than one pair at a time.

    Args:
        affinity: Of n clusters. It is changed in place.
        identities: (n,) the present identity of each cluster, or 0.
        params: The threshold and the hysteresis.

    Returns:
        For each cluster, the index of the first cluster of its group.
    """
    weights = affinity.appearance.weights.astype(np.float64)
    is_same_identity = (identities[:, None] == identities) & (identities > 0)
    shared_weights = is_same_identity * np.outer(weights, weights)

    def compute_scores(rows: Ints) -> Floats:
        smaller_weights = np.minimum(weights[rows, None], weights)
        thresholds = params.merge_threshold + params.size_margin * smaller_weights / (
            smaller_weights + params.half_margin_weight
        )
        hysteresis = params.hysteresis * shared_weights[rows] / (weights[rows, None] * weights)
        scores = affinity.compute_log_odds(rows) + hysteresis
        return np.where(scores > thresholds, scores, -np.inf)

    indices = np.arange(len(weights))
    groups = indices.copy()
    scores = compute_scores(indices)
    for min_weight in (params.min_anchor_weight, 0):
        is_eligible = (groups == indices) & (weights >= min_weight)
        while pairs := _find_mutual_best_pairs(np.where(is_eligible & is_eligible[:, None], scores, -np.inf)):
            for target, source in pairs:
                affinity.merge(target, source)
                for array in (weights, shared_weights, shared_weights.T):
                    array[target] += array[source]
                groups[groups == source] = target
                is_eligible[source] = False
            targets = np.array([target for target, _ in pairs])
            scores[targets] = compute_scores(targets)
            scores[:, targets] = scores[targets].T
    return groups


def _find_mutual_best_pairs(scores: Floats) -> list[tuple[int, int]]:
    """Return the pairs (i, j), i < j, that are each other's best and have a finite score in an (n, n) matrix."""
    scores = np.minimum(scores, scores.T)  # Rounding could otherwise leave no pair mutual.
    indices, partners = np.arange(len(scores)), scores.argmax(axis=1)
    is_mutual = (partners[partners] == indices) & (indices < partners) & np.isfinite(scores[indices, partners])
    return list(zip(indices[is_mutual].tolist(), partners[is_mutual].tolist(), strict=True))

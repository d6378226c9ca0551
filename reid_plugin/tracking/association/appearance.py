"""The evidence of appearance between clusters, which stays up to date while they are merged."""

from collections.abc import Sequence

import numpy as np

from reid_plugin.metric.descriptions import Part
from reid_plugin.records import Floats, Ints
from reid_plugin.tracking.association.features import ClusterFeatures, ViewSums
from reid_plugin.tracking.association.site_model import SiteModel, compute_head_visibilities
from reid_plugin.tracking.gallery.node import Cluster, collect_embeddings, list_merged_groups


class AppearanceAffinity:
    """Bodies and heads are calibrated separately, so a hidden head is no evidence either way."""

    def __init__(self, clusters: Sequence[Cluster], model: SiteModel) -> None:
        self._model = model
        self._cluster_count = len(clusters)
        groups = [(index, group) for index, cluster in enumerate(clusters) for group in list_merged_groups(cluster)]
        self._owners = np.array([*range(len(clusters)), *(index for index, _ in groups)])
        """The cluster of each feature row: first the clusters themselves, then their manually merged groups."""
        rows = [*clusters, *(group for _, group in groups)]
        self._features: dict[Part, ClusterFeatures] = {}
        for part, scorer in model.scorers.items():
            embeddings = [collect_embeddings(nodes, part) for nodes in rows]
            if any(embeddings):
                self._features[part] = scorer.extract_features(ViewSums.stack(embeddings))

    @property
    def weights(self) -> Floats:
        """(n,) the clusters' crop weights."""
        return self._features["body"].weights[: self._cluster_count]

    def compute_llrs(self, indices: Ints) -> Floats:
        """Return (len(indices), n) log-likelihood ratios. A manually merged cluster gets the best of its groups'."""
        if len(self._owners) == self._cluster_count:
            return self._compute_row_llrs(indices)
        rows = np.flatnonzero(np.isin(self._owners, indices))
        best = np.full((self._cluster_count, self._cluster_count), -np.inf)
        np.maximum.at(best, np.ix_(self._owners[rows], self._owners), self._compute_row_llrs(rows))
        return best[indices]

    def merge(self, target: int, source: int) -> None:
        """Add cluster `source` to cluster `target`."""
        group_owners = self._owners[self._cluster_count :]
        group_owners[group_owners == source] = target
        for features in self._features.values():
            features.merge(target, source)

    def _compute_row_llrs(self, rows: Ints) -> Floats:
        llrs = {}
        for part, features in self._features.items():
            scorer = self._model.scorers[part]
            llrs[part] = scorer.compute_llrs(scorer.compare(features.transform(lambda array: array[rows]), features))
        if "head" not in llrs:
            return llrs["body"]
        visibilities = compute_head_visibilities(self._features["body"].weights, self._features["head"].weights)
        return self._model.fuse_llrs(llrs["body"], llrs["head"], np.outer(visibilities[rows], visibilities))

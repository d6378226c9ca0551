"""The embeddings of clusters as arrays."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from reid_plugin.metric.bias import BiasParams, CameraView, ViewBias, fit_view_bias
from reid_plugin.records import Floats, Ints
from reid_plugin.tracking.gallery.embedding_sum import EmbeddingSum


class ViewSums(NamedTuple):
    """The embedding sums of n clusters as m rows, each from one camera view."""

    sums: Floats
    """(m, d)"""
    weights: Floats
    """(m,)"""
    view_indices: Ints
    """(m,) indices into `views`."""
    cluster_indices: Ints
    """(m,)"""
    views: list[CameraView]
    cluster_count: int

    @classmethod
    def stack(cls, clusters: Sequence[Sequence[EmbeddingSum]]) -> ViewSums:
        """Stack each cluster's sums. A cluster may have none, but not all of them."""
        sums, weights, view_indices, cluster_indices = [], [], [], []
        views: dict[CameraView, int] = {}
        for index, cluster in enumerate(clusters):
            for embedding_sum in cluster:
                for view, (weighted_sum, weight) in embedding_sum.view_sums.items():
                    sums.append(weighted_sum)
                    weights.append(weight)
                    view_indices.append(views.setdefault(view, len(views)))
                    cluster_indices.append(index)
        return cls(
            np.array(sums, np.float32),
            np.array(weights, np.float32),
            np.array(view_indices),
            np.array(cluster_indices),
            list(views),
            len(clusters),
        )

    def fit_bias(self, identities: Ints, params: BiasParams) -> ViewBias:
        """Return the views' means, given each row's identity."""
        views = [self.views[index] for index in self.view_indices]
        return fit_view_bias(self.sums / self.weights[:, None], self.weights, views, identities, params)

    def remove_bias(self, bias: ViewBias) -> Floats:
        """Return the (m, d) sums without their views' means."""
        means = bias.get_means(self.views, self.sums.shape[1])
        centered: Floats = self.sums - self.weights[:, None] * means[self.view_indices]
        return centered

    def sum_clusters(self, values: Floats) -> Floats:
        """Return the (n, k) sums of (m, k) `values` over each cluster's rows."""
        if np.array_equal(self.cluster_indices, np.arange(self.cluster_count)):
            return values
        membership = np.arange(self.cluster_count)[:, None] == self.cluster_indices
        sums: Floats = membership.astype(np.float32) @ values
        return sums

    def to_features(self, embeddings: Floats, pair_terms: Floats | None = None) -> ClusterFeatures:
        """Return the clusters' features, given a scorer's (m, k) weighted embeddings of the rows."""
        view_weights = np.zeros((self.cluster_count, len(self.views)), np.float32)
        np.add.at(view_weights, (self.cluster_indices, self.view_indices), self.weights)
        is_monochrome = np.array([view.is_monochrome for view in self.views], np.float32)
        return ClusterFeatures(self.sum_clusters(embeddings), view_weights, is_monochrome, pair_terms)


class ClusterFeatures(NamedTuple):
    """What a scorer needs of n clusters. The features of a union of clusters are the sums of theirs."""

    embeddings: Floats
    """(n, k) weighted sums in the scorer's space."""
    view_weights: Floats
    """(n, view_count) crop weights."""
    monochrome_views: Floats
    """(view_count,) 1 for a monochrome view, or else 0."""
    pair_terms: Floats | None
    """(n, n) terms of the score that depend on the cameras of both clusters."""

    @property
    def weights(self) -> Floats:
        """(n,) total crop weights."""
        weights: Floats = self.view_weights.sum(axis=1)
        return weights

    def transform(self, function: Callable[[Floats], Floats]) -> ClusterFeatures:
        """Return the features after a linear map of the rows, such as a selection or a cumulative sum."""
        pair_terms = None if self.pair_terms is None else function(self.pair_terms)
        return ClusterFeatures(
            function(self.embeddings), function(self.view_weights), self.monochrome_views, pair_terms
        )

    def merge(self, target: int, source: int) -> None:
        """Add cluster `source` to cluster `target` in place."""
        self.embeddings[target] += self.embeddings[source]
        self.view_weights[target] += self.view_weights[source]
        if self.pair_terms is not None:
            self.pair_terms[target] += self.pair_terms[source]
            self.pair_terms[:, target] += self.pair_terms[:, source]

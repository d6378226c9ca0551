"""Compares clusters by one body part: by cosine, or by a bundle's pair metrics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np

from reid_plugin.metric.bias import BiasParams, ViewBias, fit_view_bias
from reid_plugin.metric.space import OTHER_CAMERA, Space
from reid_plugin.metric.vectors import unit
from reid_plugin.metric.whitening import Whitening
from reid_plugin.records import Floats, Ints
from reid_plugin.tracking.association.calibrator import LabeledScores, LlrCalibrator, PairScores
from reid_plugin.tracking.association.features import ClusterFeatures, ViewSums


class AppearanceScorer(Protocol):
    """Gives log-likelihood ratios for pairs of clusters, and vectors for the gallery index. It is immutable."""

    @property
    def viewpoint_count(self) -> int:
        """Number of cameras that can use an index of their own."""

    @property
    def index_term_count(self) -> int:
        """Number of trailing coordinates of an index vector that are not part of its direction."""

    def extract_features(self, rows: ViewSums, *, with_pair_terms: bool = True) -> ClusterFeatures:
        """Return the features of some clusters. Without pair terms, every camera pair gets the site's metric."""

    def compare(self, queries: ClusterFeatures, candidates: ClusterFeatures) -> PairScores:
        """Return (query_count, candidate_count) scores. Both sides come from one call of `extract_features`."""

    def compute_llrs(self, scores: PairScores) -> Floats:
        """Return the log-likelihood ratio of each score, for one person against two."""

    def fit_bias(self, tracklets: ViewSums, identities: Ints, params: BiasParams) -> Self:
        """Return the scorer with the bias of some tracklets, which have one row and one identity each."""

    def fit_genuine(self, genuine: LabeledScores) -> Self:
        """Return the scorer calibrated on comparisons of one person."""

    def fit_impostors(self, impostors: LabeledScores) -> Self:
        """Return the scorer calibrated on comparisons of two people."""

    def encode_queries(self, rows: ViewSums, *, has_own_index: bool) -> list[tuple[int, Floats]]:
        """Return for each cluster the viewpoint from which to search the index, and the query vector."""

    def encode_entries(self, rows: ViewSums, viewpoint: int) -> Floats:
        """Return a vector for each cluster, whose dot product with a query from `viewpoint` ranks it."""


@dataclass(frozen=True)
class NoiseParams:
    """Variance components of a bias-free embedding, relative to the variance between people.

    They give the cosine to expect between two clusters of one person. Tuned on Market-1501 and `terrace`.
    """

    crop_variance: float = 0.9
    """Of one clear crop. It averages out over a cluster's crop weight."""
    view_variance: float = 0.2
    """Of one person between camera views. It averages out only over views."""


@dataclass(frozen=True, eq=False)
class CosineScorer:
    """The cosine of two clusters' mean embeddings without their views' bias, calibrated on the site."""

    params: NoiseParams
    calibrator: LlrCalibrator
    bias: ViewBias = field(default_factory=ViewBias)
    whitening: Whitening | None = None

    viewpoint_count = 0
    index_term_count = 0

    def extract_features(self, rows: ViewSums, *, with_pair_terms: bool = True) -> ClusterFeatures:
        embeddings = rows.remove_bias(self.bias)
        if self.whitening:
            embeddings = self.whitening.apply(embeddings, rows.views, rows.view_indices)
        return rows.to_features(embeddings)

    def compare(self, queries: ClusterFeatures, candidates: ClusterFeatures) -> PairScores:
        directions, factors, monochrome_shares = self._normalize(queries)
        other_directions, other_factors, other_monochrome_shares = self._normalize(candidates)
        similarities = directions @ other_directions.T
        return PairScores(similarities, factors @ other_factors.T, monochrome_shares[:, None], other_monochrome_shares)

    def compute_llrs(self, scores: PairScores) -> Floats:
        return self.calibrator.compute_llrs(scores)

    def fit_bias(self, tracklets: ViewSums, identities: Ints, params: BiasParams) -> Self:
        return replace(self, bias=tracklets.fit_bias(identities, params))

    def fit_genuine(self, genuine: LabeledScores) -> Self:
        return replace(self, calibrator=self.calibrator.fit_genuine(genuine))

    def fit_impostors(self, impostors: LabeledScores) -> Self:
        return replace(self, calibrator=self.calibrator.fit_impostors(impostors))

    def encode_queries(self, rows: ViewSums, *, has_own_index: bool) -> list[tuple[int, Floats]]:
        return [(OTHER_CAMERA, vector) for vector in self.encode_entries(rows, OTHER_CAMERA)]

    def encode_entries(self, rows: ViewSums, viewpoint: int) -> Floats:
        """The entries are not whitened, so adopting a metric does not require a new index."""
        return unit(rows.sum_clusters(rows.remove_bias(self.bias)))

    def _normalize(self, features: ClusterFeatures) -> tuple[Floats, Floats, Floats]:
        """Return unit embeddings, vectors whose dot products are the pairs' reliabilities, and monochrome shares.

        Two clusters of one person have the person in common, and the noise of the views that both were seen in.
        """
        weights = np.maximum(features.weights, 1e-6)
        view_shares = features.view_weights / weights[:, None]
        factors = np.ones((len(weights), view_shares.shape[1] + 1), np.float32)
        factors[:, 1:] = view_shares * math.sqrt(self.params.view_variance)
        variances = np.vecdot(factors, factors) + self.params.crop_variance / weights
        norms = np.sqrt(np.vecdot(features.embeddings, features.embeddings)) + 1e-12
        directions = features.embeddings / norms[:, None]
        return directions, factors / np.sqrt(variances)[:, None], view_shares @ features.monochrome_views


@dataclass(frozen=True, eq=False)
class PairMetricScorer:
    """Splits clusters by camera, and compares any two parts in the space that a bundle has for their camera pair.

    The bundle was calibrated on labeled people, so its scores are log-likelihood ratios already.
    """

    space: Space
    get_camera_index: Callable[[str], int]
    prior_person_count: float
    """Number of people that the bundle's calibration counts for."""
    bias: ViewBias = field(default_factory=ViewBias)
    """What the views that the bundle does not know add to its mean."""
    llr_offset: float = 0.0
    """By how much this site's impostors score higher than the bundle's."""

    @property
    def viewpoint_count(self) -> int:
        return len(self.space.paired_cameras)

    @property
    def index_term_count(self) -> int:
        return len(self.space.means) + 1

    def extract_features(self, rows: ViewSums, *, with_pair_terms: bool = True) -> ClusterFeatures:
        reduced, cameras = self._reduce(rows)
        pair_terms = None
        if with_pair_terms:
            corrections = self.space.corrections(reduced, cameras) * np.outer(rows.weights, rows.weights)
            pair_terms = rows.sum_clusters(rows.sum_clusters(corrections).T)
        return rows.to_features(self.space.summands(reduced) * rows.weights[:, None], pair_terms)

    def compare(self, queries: ClusterFeatures, candidates: ClusterFeatures) -> PairScores:
        weights, other_weights = queries.weights[:, None], candidates.weights
        similarities = self.space.pooled(queries.embeddings, candidates.embeddings)
        if queries.pair_terms is None:
            unknown_pair = OTHER_CAMERA, OTHER_CAMERA
            similarities -= self.space.offsets[unknown_pair] * self.space.gains[unknown_pair]
        else:
            similarities += queries.pair_terms / np.maximum(weights * other_weights, 1e-9)
        return PairScores(self.space.curve.evidence(similarities, weights, other_weights), *np.zeros((3, 1)))

    def compute_llrs(self, scores: PairScores) -> Floats:
        return scores.similarities - self.llr_offset

    def fit_bias(self, tracklets: ViewSums, identities: Ints, params: BiasParams) -> Self:
        rows = np.flatnonzero(self._get_camera_indices(tracklets) == OTHER_CAMERA)
        views = [tracklets.views[index] for index in tracklets.view_indices[rows]]
        residuals = tracklets.sums[rows] / tracklets.weights[rows, None] - self.space.means[OTHER_CAMERA]
        return replace(self, bias=fit_view_bias(residuals, tracklets.weights[rows], views, identities[rows], params))

    def fit_genuine(self, genuine: LabeledScores) -> Self:
        return self

    def fit_impostors(self, impostors: LabeledScores) -> Self:
        """Calibrated likelihood ratios of impostors have a mean of 1. Only certain impostors are used."""
        llrs = impostors.scores.similarities[impostors.is_cannot_link].astype(np.float64)
        pair_count = len(llrs) + self.prior_person_count
        # One pair may be a person and their reflection, so no pair adds more than 1 to the mean.
        mean_ratio = (np.exp(llrs.clip(max=math.log(pair_count))).sum() + self.prior_person_count) / pair_count
        return replace(self, llr_offset=max(math.log(mean_ratio), 0))

    def encode_queries(self, rows: ViewSums, *, has_own_index: bool) -> list[tuple[int, Floats]]:
        reduced, cameras = self._reduce(rows)
        queries = []
        for index, direction in enumerate(unit(rows.sum_clusters(reduced * rows.weights[:, None]))):
            camera = int(cameras[(rows.weights * (rows.cluster_indices == index)).argmax()])
            viewpoint = camera if has_own_index and camera in self.space.paired_cameras else OTHER_CAMERA
            queries.append((viewpoint, self.space.queries(direction[None], viewpoint)[0]))
        return queries

    def encode_entries(self, rows: ViewSums, viewpoint: int) -> Floats:
        weights = rows.weights[:, None]
        entries = self.space.entries(*self._reduce(rows), viewpoint)
        return rows.sum_clusters(entries * weights) / rows.sum_clusters(weights)

    def _get_camera_indices(self, rows: ViewSums) -> Ints:
        """Return each row's camera in the bundle. A camera in night mode is unknown to it."""
        indices = [OTHER_CAMERA if view.is_monochrome else self.get_camera_index(view.camera) for view in rows.views]
        return np.array(indices)[rows.view_indices]

    def _reduce(self, rows: ViewSums) -> tuple[Floats, Ints]:
        """Return the rows' (m, r) unit vectors in the bundle's reduced space, and their camera indices."""
        cameras = self._get_camera_indices(rows)
        offsets = self.bias.get_means(rows.views, rows.sums.shape[1])[rows.view_indices]
        means = self.space.means[cameras] + offsets * (cameras == OTHER_CAMERA)[:, None]
        return self.space.reduced(rows.sums / rows.weights[:, None], means), cameras

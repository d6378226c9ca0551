"""Whitens embeddings per camera view, so that traits which many people share count for less. It needs no labels.

Each view has its own matrix, so the metric of a camera pair is the product of two. Their covariances are aligned, as
in CORAL (Sun et al., 2016), after shrinkage toward the site's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reid_plugin.metric.bias import CameraView
from reid_plugin.records import Floats, Ints

MAX_RANK = 160
"""Number of principal axes that are rescaled. The others have too little variance to matter."""
POWER_ITERATION_COUNT = 2
MIN_VIEW_SAMPLE_SIZE = 100
PRIOR_SAMPLE_SIZE = 400
"""Number of a view's embeddings that the site's covariance counts for."""


@dataclass(frozen=True, eq=False)
class Whitening:
    """Maps x to x + (x @ basis) @ correction @ basis.T, which leaves the directions outside the basis unchanged."""

    basis: Floats
    """(d, r) with orthonormal columns."""
    site_correction: Floats
    """(r, r) for the views that have none of their own."""
    view_corrections: Mapping[CameraView, Floats]

    def apply(self, embeddings: Floats, views: Sequence[CameraView], view_indices: Ints) -> Floats:
        """Return (n, d) bias-free `embeddings` whitened. `view_indices` has each row's index in `views`."""
        reduced = embeddings @ self.basis
        corrections = reduced @ self.site_correction
        for index, view in enumerate(views):
            if view in self.view_corrections:
                rows = view_indices == index
                corrections[rows] = reduced[rows] @ self.view_corrections[view]
        return embeddings + corrections @ self.basis.T


def fit_whitenings(
    embeddings: Floats, views: Sequence[CameraView], view_indices: Ints, ridges: Sequence[float]
) -> list[Whitening]:
    """Return one whitening for each ridge.

    Args:
        embeddings: (n, d) without their views' bias.
        views: All views.
        view_indices: (n,) each row's index in `views`.
        ridges: Variances that are added to every direction, as shares of the total variance.
    """
    embeddings = embeddings / np.sqrt(np.square(embeddings).sum() / len(embeddings))
    basis = _find_principal_subspace(embeddings)
    reduced = embeddings @ basis
    site_covariance = reduced.T @ reduced / len(reduced)
    residual_variance = max(1 - np.trace(site_covariance), 0) / max(basis.shape[0] - basis.shape[1], 1)

    def compute_corrections(covariance: Floats) -> list[Floats]:
        variances, axes = np.linalg.eigh(covariance)
        gains = (np.sqrt((residual_variance + ridge) / (variances.clip(0) + ridge)) for ridge in ridges)
        return [((axes * (gain - 1)) @ axes.T).astype(np.float32) for gain in gains]

    view_corrections = {}
    for index in np.flatnonzero(np.bincount(view_indices) >= MIN_VIEW_SAMPLE_SIZE).tolist():
        rows = reduced[view_indices == index]
        covariance = (rows.T @ rows + PRIOR_SAMPLE_SIZE * site_covariance) / (len(rows) + PRIOR_SAMPLE_SIZE)
        view_corrections[views[index]] = compute_corrections(covariance)
    return [
        Whitening(basis, site_correction, {view: each[index] for view, each in view_corrections.items()})
        for index, site_correction in enumerate(compute_corrections(site_covariance))
    ]


def _find_principal_subspace(embeddings: Floats) -> Floats:
    """Return an orthonormal (d, r) basis by randomized subspace iteration (Halko et al., 2011)."""
    shape = embeddings.shape[1], min(MAX_RANK, *embeddings.shape)
    basis: Floats = np.random.default_rng(0).standard_normal(shape, np.float32)
    for _ in range(POWER_ITERATION_COUNT + 1):
        basis = np.linalg.qr(embeddings.T @ (embeddings @ basis)).Q
    return basis

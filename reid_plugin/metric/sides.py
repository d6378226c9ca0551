"""Two ways to go from the site's metric to that of one pair of cameras."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from reid_plugin.metric.jirw import JIRW
from reid_plugin.metric.space import Side, Space
from reid_plugin.metric.views import Views
from reid_plugin.records import Floats

Sides = tuple[Side, Side]
"""For the camera with the lower number, and for the other."""

MAX_CORRELATION = 0.999
JIRW_PICTURES, JIRW_EACH = 3000, 4


@dataclass(frozen=True, eq=False)
class Whitened:
    """A site's space, with what it knows of how people and their views vary."""

    space: Space
    whitening: Floats
    """(r, k) from reduced vectors to coordinates in which one person's views have variance 1, with the ridge."""
    variances: Floats
    """(k,) of all people in those coordinates, with the ridge."""
    ridge: Floats
    """(k, k)"""

    priors = (1000, 300, 100)
    """How many people the site's covariances may count for, against a pair's own."""
    min_pictures = 0

    def sides(self, views: Views, own_shares: list[float]) -> list[Sides]:
        """The site's whitening and rescaling, done apart for each camera: a canonical correlation analysis.

        One projection for both can only drop what two cameras see differently. Two can translate it.
        """
        x, first = views.reduced(self.space) @ self.whitening, views.cameras == views.cameras.min()
        degrees, matches = views.as_vectors(x).links()
        total = max(degrees[first].sum(), 1)
        own = [x[side].T @ (degrees * x)[side] / total + self.ridge for side in (first, ~first)]
        cross = x[first].T @ matches[first] / total

        def shrunk(share: float) -> Sides:
            a, b = (_whitening(share * each + (1 - share) * np.diag(self.variances)) for each in own)
            common = share * cross + (1 - share) * np.diag(self.variances - 1)
            left, correlations, right = np.linalg.svd(a.T @ common @ b)
            a, b = self.whitening @ a @ left, self.whitening @ b @ right.T
            return rescaled(a, correlations), rescaled(b, correlations)

        return list(map(shrunk, own_shares))


@dataclass(frozen=True, eq=False)
class JirwAlone:
    """A site's space whose reduced coordinates are principal axes."""

    space: Space

    priors = (0,)

    @property
    def min_pictures(self) -> float:
        """With fewer pictures than axes, JIRW's rank would differ between the folds and the whole."""
        return 1.5 * len(self.space.site.projection)

    def sides(self, views: Views, own_shares: list[float]) -> list[Sides]:
        side = by_distance(fit_jirw(views.as_vectors(views.reduced(self.space))).components_)
        return [(side, side)]


def fit_jirw(views: Views, share: float | None = None) -> JIRW:
    """Across the two cameras that the views are of, or else among all of them. It keeps `share` of the directions."""
    views = views.thinned(JIRW_PICTURES, JIRW_EACH)
    first = views.cameras == views.cameras.min()
    is_pair = len(np.unique(views.cameras)) == 2 and np.isin(views.people[first], views.people[~first]).any()
    a, b = (views[first], views[~first]) if is_pair else (views, views)
    components = None if share is None else max(round(share * min(views.vectors.shape)), 1)
    return JIRW(components).fit(a.vectors, a.people, b.vectors, b.people)


def rescaled(projection: Floats, correlations: Floats) -> Side:
    """For directions of variance 1 in which two views of one person correlate so, the Gaussian log-likelihood ratio.

    XQDA (Liao et al., 2015) takes that ratio of the views' difference. Their sum adds that a rare look says more.
    """
    pulls = correlations.clip(0, MAX_CORRELATION)
    return Side((projection * np.sqrt(pulls / (1 - pulls**2))).astype(np.float32), pulls.astype(np.float32))


def by_distance(projection: Floats) -> Side:
    return Side(projection.astype(np.float32), np.ones(projection.shape[1], np.float32))


def _whitening(covariance: Floats) -> Floats:
    inverse: Floats = linalg.solve_triangular(linalg.cholesky(covariance), np.eye(len(covariance)))
    return inverse

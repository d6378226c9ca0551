"""Fits the metric that all of a site's cameras share, by any recipe."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import linalg

from reid_plugin.metric.sides import JirwAlone, Whitened, by_distance, fit_jirw, rescaled
from reid_plugin.metric.space import Side, Space
from reid_plugin.metric.views import Views, members
from reid_plugin.records import Floats

CAMERA_PRIOR_PEOPLE = 8.0
MAX_WIDTH = 640
JIRW_WIDTH = 250
MAX_RANK = 192
"""How many directions outlast a rescaling, and how many a pair learns from. Later ones tell nobody apart."""
USUAL_RIDGE = 1.0


@dataclass(frozen=True)
class Recipe:
    """The steps, in the order in which a vector goes through them. By default there is none."""

    camera_means: bool = False
    jirw: float | None = None
    """The share of the directions that it keeps."""
    ridge: float | None = None
    """For whitening: added to one person's variance in every direction, as a share of its mean."""
    rescaling: bool = False
    """It needs whitening."""


class SiteFit:
    """Recipes that begin alike share that work, as cross-validation tries many."""

    def __init__(self, views: Views, cameras: int, blocks: int, pictures: int) -> None:
        """`pictures` limits JIRW's width. Fits that are to share a calibration get the same."""
        self._views, self._cameras, self._blocks = views, cameras, blocks
        self._jirw_width = min(JIRW_WIDTH, pictures // 2)
        self.means, self._axes = cache(self._fit_means), cache(self._fit_axes)
        self._scatters, self._jirw, self._eigen = cache(self._fit_scatters), cache(self._fit_jirw), cache(self._solve)

    def whitened(self, recipe: Recipe) -> Whitened:
        ridge = USUAL_RIDGE if recipe.ridge is None else recipe.ridge
        basis, total, variances, vectors, floor = self._eigen(recipe.camera_means, recipe.jirw, ridge)
        leading, variances = vectors[:, :MAX_RANK], variances[:MAX_RANK]
        ridges = floor * leading.T @ leading
        kept: Floats
        if recipe.ridge is None:
            kept, whitening = np.eye(len(vectors)), leading
        else:
            kept = leading if recipe.rescaling else vectors
            whitening = np.eye(kept.shape[1], len(variances))
        # Reduced vectors get length 1, and this gives them back the length that they have on average.
        whitening = whitening * np.sqrt(np.sum(kept * (total @ kept)))
        reduction = basis @ kept
        if recipe.ridge is None and recipe.jirw is None:  # Wide vectors must not lose by a step that nobody chose.
            reduction, whitening = np.eye(len(basis)), basis @ whitening
        if recipe.rescaling:
            site = rescaled(whitening / np.sqrt(variances), 1 - 1 / variances)
        else:
            site = Side(np.eye(len(whitening), dtype=np.float32), np.zeros(len(whitening), np.float32))
        space = Space.uncalibrated(self.means(recipe.camera_means), reduction, site)
        return Whitened(space, whitening.astype(np.float32), variances, ridges)

    def with_jirw_alone(self) -> JirwAlone:
        site = by_distance(self._jirw(False, None))
        return JirwAlone(Space.uncalibrated(self.means(False), self.reduction(False), site))

    def reduction(self, camera_means: bool, width: int | None = None) -> Floats:
        """(d, about width) principal axes, block by block, so that each coordinate is of one body part."""
        each = max((width or self._jirw_width) // self._blocks, 1)
        axes: Floats = linalg.block_diag(*(axes[:, :each] for axes in self._axes(camera_means)))
        return axes

    def _centred(self, camera_means: bool) -> Views:
        return self._views.as_vectors(self._views.vectors - self.means(camera_means)[self._views.cameras])

    def _fit_means(self, camera_means: bool) -> Floats:
        """A camera that has seen few people is shrunk toward the site, as their mean is those people."""
        views, count = self._views, self._cameras + 1
        means = np.tile(views.vectors.mean(axis=0), (count, 1))
        if camera_means and self._cameras:
            cameras = members(views.cameras, count)
            people = ((cameras @ members(views.people).T) > 0).sum(axis=1)
            shares = people / (people + CAMERA_PRIOR_PEOPLE) / np.maximum(cameras.sum(axis=1), 1)
            means += shares[:, None] * (cameras @ (views.vectors - means[-1]))
        return means

    def _fit_axes(self, camera_means: bool) -> list[Floats]:
        blocks = np.split(self._centred(camera_means).vectors, self._blocks, axis=1)
        return [np.linalg.eigh(block.T @ block)[1][:, ::-1] for block in blocks]

    def _fit_scatters(self, camera_means: bool) -> tuple[Floats, Floats, Floats]:
        """A basis, and in it the covariances of one person's views and of all people."""
        views = self._centred(camera_means)
        is_wide = views.vectors.shape[1] > MAX_WIDTH
        basis = self.reduction(camera_means, MAX_WIDTH) if is_wide else np.eye(views.vectors.shape[1])
        x = views.vectors @ basis if is_wide else views.vectors
        degrees, matches = views.as_vectors(x).links()
        return basis, x.T @ (degrees * x - matches) / degrees.sum(), x.T @ x / len(x)

    def _fit_jirw(self, camera_means: bool, share: float | None) -> Floats:
        views = self._centred(camera_means)
        reduced = views.as_vectors(views.vectors @ self.reduction(camera_means))
        return fit_jirw(reduced, share).components_.astype(np.float32)

    def _solve(
        self, camera_means: bool, jirw: float | None, ridge: float
    ) -> tuple[Floats, Floats, Floats, Floats, float]:
        """A basis, the covariance of all people in it, the generalised eigenvalues and vectors, and the ridge."""
        basis, within, total = self._scatters(camera_means)
        floor = ridge * max(np.trace(within), 1e-3 * np.trace(total)) / len(within)
        if jirw is not None:
            chosen = basis.T @ self.reduction(camera_means) @ self._jirw(camera_means, jirw)
            basis, within, total = basis @ chosen, chosen.T @ within @ chosen, chosen.T @ total @ chosen
        variances, vectors = linalg.eigh(total + floor * np.eye(len(total)), within + floor * np.eye(len(total)))
        return basis, total, variances[::-1], vectors[:, ::-1], floor

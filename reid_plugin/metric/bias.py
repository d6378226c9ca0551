"""Estimates the component of an embedding that comes from the site and the camera, not from the person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from reid_plugin.metric.vectors import sum_groups
from reid_plugin.records import Floats, Ints


class CameraView(NamedTuple):
    """A camera in one color mode. In night mode a camera has another bias, so it is another view."""

    camera: str
    is_monochrome: bool = False


@dataclass(frozen=True)
class BiasParams:
    """Tuned on Market-1501 and the labeled scenes."""

    sampling_margin: float = 4.0
    """Factor on the sampling variance. The first identities at a site may all be one person, whose mean must stay."""


@dataclass(frozen=True)
class ViewBias:
    """The mean embedding of each camera view."""

    view_means: Mapping[CameraView, Floats] = field(default_factory=dict)
    mode_means: Mapping[bool, Floats] = field(default_factory=dict)
    """The mean of all color views (False) and of all monochrome views (True), for views without an own mean."""

    def get_means(self, views: Sequence[CameraView], dimension: int) -> Floats:
        """Return the (len(views), dimension) means. They are zero where nobody has been seen in that color mode."""
        zero = np.zeros(dimension, np.float32)
        means = [self.view_means.get(view, self.mode_means.get(view.is_monochrome, zero)) for view in views]
        return np.array(means, np.float32).reshape(len(views), dimension)


def fit_view_bias(
    embeddings: Floats, weights: Floats, views: Sequence[CameraView], people: Ints, params: BiasParams
) -> ViewBias:
    """Estimate each view's mean embedding. A person counts once per view, however many rows they have.

    The mean of a few people is mostly those people. So the site's mean is shrunk toward zero, and each view's mean
    toward the site's, by the share of its squared norm that sampling explains (James and Stein, 1961).

    Args:
        embeddings: (n, d) mean embeddings of tracklets.
        weights: (n,) their positive crop weights.
        views: The view of each row.
        people: (n,) the identity of each row.
        params: The strength of the shrinkage.
    """
    view_means: dict[CameraView, Floats] = {}
    mode_means: dict[bool, Floats] = {}
    modes = np.array([view.is_monochrome for view in views], bool)
    for is_monochrome in set(modes.tolist()):
        rows = np.flatnonzero(modes == is_monochrome).tolist()
        indices = {view: index for index, view in enumerate(dict.fromkeys(views[row] for row in rows))}
        view_indices = np.array([indices[views[row]] for row in rows])
        site_mean, means = _fit_means(embeddings[rows], weights[rows], view_indices, people[rows], params)
        mode_means[is_monochrome] = site_mean
        view_means.update(zip(indices, means, strict=True))
    return ViewBias(view_means, mode_means)


def _fit_means(
    embeddings: Floats, weights: Floats, view_indices: Ints, people: Ints, params: BiasParams
) -> tuple[Floats, Floats]:
    """Return the (d,) mean of the site and the (view_count, d) means of its views."""
    view_count = int(view_indices.max()) + 1
    cells, row_cells = np.unique(people * view_count + view_indices, return_inverse=True)
    cell_means = _average_groups(embeddings, row_cells, weights)
    cell_views = cells % view_count
    cell_people = np.unique(cells // view_count, return_inverse=True)[1]
    person_count = int(cell_people.max()) + 1

    ones = np.ones(len(cells), np.float32)
    site_mean = _average_groups(cell_means, cell_people, ones).mean(axis=0)
    view_means = _average_groups(cell_means, cell_views, ones)

    # One more person with the whole squared norm as variance keeps the first one or two from being removed.
    scatter = np.square(cell_means - view_means[cell_views]).sum() + np.square(cell_means).sum() / len(cells)
    variance = params.sampling_margin * scatter / (len(cells) - view_count + 1)
    offsets = _shrink(view_means - site_mean, variance / np.bincount(cell_views))
    site_mean = _shrink(site_mean[None], np.array([variance / person_count]))[0]
    return site_mean, site_mean + offsets


def _average_groups(values: Floats, groups: Ints, weights: Floats) -> Floats:
    means: Floats = sum_groups(values, groups, weights / np.bincount(groups, weights)[groups])
    return means


def _shrink(means: Floats, sampling_variances: Floats) -> Floats:
    squared_norms = np.square(means).sum(axis=1).clip(1e-12)
    factors = (1 - sampling_variances / squared_norms).clip(0)
    shrunk: Floats = (means * factors[:, None]).astype(np.float32)
    return shrunk

"""JIRW's sums over pairs and triplets, without forming a triplet.

A triplet is an anchor i in one camera, and a match j and a stranger l in the other. With Cij = (xi - xj)(xi - xj)',
any weighted sum of Cij - Cil is a weighted sum over pairs, which is X' (a graph Laplacian) X.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reid_plugin.records import Floats, Ints

PAIRS_AT_ONCE = 2**20
MARGIN = 0.01
"""Equation 1's margin, for features whose variances add up to 1."""


@dataclass(frozen=True, eq=False)
class View:
    """One camera's samples."""

    x: Floats
    start: Floats
    """`x` in the subspace that judges the triplets."""
    people: Ints


def mean_scatters(a: View, b: View, instance_weights: bool) -> tuple[Floats, Floats]:
    """Equation 7's terms: the mean of Cij, and that of Cij - Cil weighted by Wijl. `b` is `a` for a single set."""
    pull, push = np.zeros((2, a.x.shape[1], a.x.shape[1]))
    matches, weight = 0, 0.0
    for anchors, others in [(a, b)] if a is b else [(a, b), (b, a)]:
        pulling, pushing = _Scatter(anchors.x, others.x), _Scatter(anchors.x, others.x)
        lengths = np.square(others.start).sum(axis=1)
        step = max(1, PAIRS_AT_ONCE // len(others.x))
        for first in range(0, len(anchors.x), step):
            rows = slice(first, first + step)
            # Squared distances, less the anchor's own squared length, which cancels in every triplet.
            distances = -2 * anchors.start[rows] @ others.start.T
            distances += lengths
            same = anchors.people[rows, None] == others.people
            own = np.flatnonzero(same)
            if a is b:
                own = own[own // len(others.x) + first != own % len(others.x)]
            if not len(own):
                continue
            matched = distances.ravel()[own]
            distances[same] = np.inf
            weights = _pair_weights(distances, own, matched, instance_weights)
            pulling.add(rows, sparse.csr_array((np.ones_like(matched), np.divmod(own, len(others.x))), same.shape))
            pushing.add(rows, weights)
            matches += len(own)
            weight += weights.ravel()[own].sum(dtype=float)
        pull += pulling.total()
        push += pushing.total()
    return pull / matches, push / (weight or 1)


def _pair_weights(strangers: Floats, own: Ints, matched: Floats, instance_weights: bool) -> Floats:
    """Equation 4 for a block of anchors: Wijl summed over l at each match j, and minus its sum over j at each l.

    `strangers` is (anchors, others) distances, infinite for one person. `own` are the flat places of the matches in
    it, in order, and `matched` their distances.
    """
    height, width = strangers.shape
    limits = matched.astype(float) + (0 if instance_weights else MARGIN)
    anchor = own // width
    order = np.lexsort((limits, anchor))
    own, limits = own[order], limits[order]
    firsts, ends = (np.searchsorted(anchor, anchor, side) for side in ("left", "right"))
    reach = np.full(height, -np.inf)
    reach[anchor] = limits[ends - 1]

    # Only a stranger nearer than the farthest match is in any triplet. Shifting each anchor's distances to a range of
    # their own lets one search find, for every such impostor, the nearest match that it beats.
    impostors = np.flatnonzero(strangers < reach[:, None])
    near = strangers.ravel()[impostors].astype(float)
    span = 4 * max(np.abs(limits).max(), np.abs(near).max(initial=0))
    beaten = np.searchsorted(limits + span * anchor, near + span * (impostors // width))

    def up_to(values: Floats | Ints) -> Floats:
        sums = np.concatenate([[0], np.cumsum(values)])
        totals: Floats = sums[1:] - sums[firsts]
        return totals

    def onward(values: Floats) -> Floats:
        sums = np.concatenate([[0], np.cumsum(values)])
        totals: Floats = sums[ends] - sums[:-1]
        return totals

    impostor_counts, match_counts = up_to(np.bincount(beaten, minlength=len(own))), onward(np.ones(len(own)))[beaten]
    weights = np.zeros(height * width, strangers.dtype)
    if instance_weights:
        weights[own] = impostor_counts * limits - up_to(np.bincount(beaten, near, len(own)))
        weights[impostors] = match_counts * near - onward(limits)[beaten]
    else:
        weights[own], weights[impostors] = impostor_counts, -match_counts
    return weights.reshape(height, width)


class _Scatter:
    """The sum of w[i, j] (xi - yj)(xi - yj)', given a few rows of w at a time."""

    def __init__(self, x: Floats, y: Floats) -> None:
        self._x, self._y = x, y
        self._x_degrees, self._y_degrees, self._neighbours = np.zeros(len(x)), np.zeros(len(y)), np.zeros(x.shape)

    def add(self, rows: slice, weights: Floats | sparse.csr_array) -> None:
        self._x_degrees[rows] = weights.sum(axis=1)
        self._y_degrees += weights.sum(axis=0)
        self._neighbours[rows] = weights @ self._y

    def total(self) -> Floats:
        half = self._x.T @ (self._x * self._x_degrees[:, None] / 2 - self._neighbours)
        half += self._y.T @ (self._y * self._y_degrees[:, None] / 2)
        total: Floats = half + half.T
        return total

"""The fitted metrics of one part of a person, the body or the head."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reid_plugin.metric.evidence import Curve
from reid_plugin.metric.vectors import unit
from reid_plugin.records import Floats, Ints

OTHER_CAMERA = -1


class Side(NamedTuple):
    """One camera's half of a metric. Two projected vectors score `a . b - sum(pulls * (a * a + b * b)) / 2`.

    With pulls of 0 that is a cosine, and with 1 a squared distance. Between those lies a log-likelihood ratio.
    """

    projection: Floats
    """(r, k)"""
    pulls: Floats
    """(k,) the same for both sides."""

    def __call__(self, reduced: Floats) -> Floats:
        return reduced @ self.projection

    def terms(self, projected: Floats) -> Floats:
        """(n,) what each projected vector adds to all of its scores."""
        return -0.5 * (projected**2 @ self.pulls)

    def scores(self, a: Floats, b: Floats) -> Floats:
        """Of vectors that this side and the other have projected."""
        return a @ b.T + self.terms(a)[:, None] + self.terms(b)


@dataclass(frozen=True, eq=False)
class Space:
    """Cameras are numbered from 0 to c - 1. Each table has one more entry, which stands for any other camera."""

    means: Floats
    """(c + 1, d) what each camera adds to a vector."""
    reduction: Floats
    """(d, r) the step that all metrics begin with. Its results are scaled to length 1."""
    site: Side
    """Both sides of every pair that has no metric of its own."""
    offsets: Floats
    gains: Floats
    """(c + 1, c + 1) a likeness is (score - offset) * gain. In every pair, strangers average 0, and 1% reach 1."""
    pairs: Mapping[tuple[int, int], Side] = field(default_factory=dict)
    """For (a, b), camera a's side of that pair."""
    curve: Curve = field(default_factory=Curve)

    @classmethod
    def uncalibrated(cls, means: Floats, reduction: Floats, site: Side) -> Space:
        zeros = np.zeros((len(means), len(means)), np.float32)
        return cls(means, reduction.astype(np.float32), site, zeros, zeros + 1)

    @cached_property
    def paired_cameras(self) -> set[int]:
        """Those that have a metric of their own with any other."""
        return {camera for camera, _ in self.pairs}

    def reduced(self, vectors: Floats, means: Floats) -> Floats:
        return unit((vectors - means) @ self.reduction)

    def likeness(self, a: Floats, cameras_a: Ints, b: Floats, cameras_b: Ints) -> Floats:
        """(len(a), len(b)) for reduced vectors, each two in the space of their own cameras."""
        scores = self.site.scores(self.site(a), self.site(b))
        for camera in self.paired_cameras.intersection(cameras_a.tolist()):
            rows = np.flatnonzero(cameras_a == camera)
            for columns, own, theirs in self._pairs_of(camera, cameras_b):
                scores[rows[:, None], columns] = own.scores(own(a[rows]), theirs(b[columns]))
        return (scores - self.offsets[cameras_a][:, cameras_b]) * self.gains[cameras_a][:, cameras_b]

    def corrections(self, reduced: Floats, cameras: Ints) -> Floats:
        """(n, n) what their pairs' own metrics and calibration add to the site's view of some reduced vectors."""
        summands = self.summands(reduced)
        return self.likeness(reduced, cameras, reduced, cameras) - self.pooled(summands, summands)

    def summands(self, reduced: Floats) -> Floats:
        """Each with its projection by the site's metric, so that no sum of them needs projecting again."""
        return np.hstack([reduced, self.site(reduced)])

    def pooled(self, sums_a: Floats, sums_b: Floats) -> Floats:
        """The site's view of groups, by the sums of their `summands`. Add their mean correction for a likeness.

        The mean likeness of their members would be simpler, but it keeps the noise that a group's sum has lost.
        """
        rank = len(self.site.projection)
        a, b = (x[:, rank:] / np.linalg.norm(x[:, :rank], axis=1, keepdims=True).clip(1e-9) for x in (sums_a, sums_b))
        scores: Floats = self.site.scores(a, b) * self.gains[OTHER_CAMERA, OTHER_CAMERA]
        return scores

    def queries(self, a: Floats, camera: int) -> Floats:
        """Reduced vectors of one camera, made longer so that a dot product with its `entries` is their likeness."""
        terms = np.tile(self.site.terms(self.site(a))[:, None], len(self.means))
        for (other,), own, _ in self._pairs_of(camera, np.arange(len(self.means))):
            terms[:, other] = own.terms(own(a))
        return np.column_stack([a, terms, np.ones(len(a), np.float32)])

    def entries(self, b: Floats, cameras_b: Ints, camera: int) -> Floats:
        """Any cameras' reduced vectors, as one camera sees them. So one index searches all of its pairs' spaces."""
        projected = self.site(b)
        turned, terms = projected @ self.site.projection.T, self.site.terms(projected)
        for rows, own, theirs in self._pairs_of(camera, cameras_b):
            projected = theirs(b[rows])
            turned[rows], terms[rows] = projected @ own.projection.T, theirs.terms(projected)
        origins = np.eye(len(self.means), dtype=np.float32)[cameras_b]
        entries = np.column_stack([turned, origins, terms - self.offsets[camera, cameras_b]])
        return entries * self.gains[camera, cameras_b, None]

    def _pairs_of(self, camera: int, others: Ints) -> Iterator[tuple[Ints, Side, Side]]:
        """For each camera with which it has a metric: where that is among `others`, and both sides."""
        for other in set(others.tolist()):
            if (camera, other) in self.pairs:
                yield np.flatnonzero(others == other), self.pairs[camera, other], self.pairs[other, camera]

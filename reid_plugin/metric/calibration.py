"""Learns from held-out people what scores are worth: the same in every pair, and as evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from reid_plugin.metric.evidence import Curve, saturated
from reid_plugin.metric.space import Space
from reid_plugin.metric.views import Views, members, numbered
from reid_plugin.records import Floats

PRIOR_PEOPLE = 10
TAIL_QUANTILE = 0.99
TRIAL_PICTURES, TRIAL_EACH = 3000, 12
TRIAL_ROUNDS = 3
CURVE_RIDGE = 0.02
TRIAL_LOG_ODDS = -5.0
"""The prior at which evidence is made most exact: about that of one person among 150."""


@dataclass(frozen=True)
class Level:
    """Where strangers' scores lie in some cameras: their mean, and how far above it one in a hundred gets."""

    mean: float
    reach: float

    @classmethod
    def of(cls, strangers: Sequence[Floats]) -> Level:
        scores = np.concatenate(strangers)
        mean = float(scores.mean())
        return cls(mean, max(float(np.quantile(scores, TAIL_QUANTILE)) - mean, 1e-6))

    def toward(self, site: Level, people: int) -> Level:
        share = PRIOR_PEOPLE / (people + PRIOR_PEOPLE)
        return Level(self.mean + share * (site.mean - self.mean), self.reach + share * (site.reach - self.reach))


def strangers_of(scores: Floats, views: Views) -> Floats:
    """Those of (n, n) scores that compare two people across two sights."""
    strangers: Floats = scores[(views.people[:, None] < views.people) & (views.sights[:, None] != views.sights)]
    return strangers


def pair_levels(folds: Sequence[tuple[Floats, Views]], cameras: int) -> tuple[Level, dict[tuple[int, int], Level]]:
    """From held-out views and their (n, n) scores: the site's level, and that of any two cameras or one twice."""
    site, levels = Level.of([strangers_of(*fold) for fold in folds]), {}
    rows = [[np.flatnonzero(views.cameras == camera) for _, views in folds] for camera in range(cameras)]
    people = [sum(len(set(views.people[own])) for own, (_, views) in zip(each, folds, strict=True)) for each in rows]
    for a, b in combinations_with_replacement(range(cameras), 2):
        strangers = [
            scores[np.ix_(of_a, of_b)][views.people[of_a, None] != views.people[of_b]]
            for of_a, of_b, (scores, views) in zip(rows[a], rows[b], folds, strict=True)
        ]
        if any(map(len, strangers)):
            levels[a, b] = Level.of(strangers).toward(site, min(people[a], people[b]))
    return site, levels


def levelled(space: Space, levels: dict[tuple[int, int], Level], others: Level | None = None) -> Space:
    """Calibrated for some pairs. The rest get the level `others`, or stay as they are."""
    offsets, gains = space.offsets.copy(), space.gains.copy()
    if others:
        offsets[:], gains[:] = others.mean, 1 / others.reach
    for (a, b), level in levels.items():
        offsets[a, b] = offsets[b, a] = level.mean
        gains[a, b] = gains[b, a] = 1 / level.reach
    return replace(space, offsets=offsets, gains=gains)


def fit_curve(folds: Sequence[tuple[Space, Views]], crop_weights: Floats) -> Curve:
    """A logistic regression on held-out people, who are compared as the engine compares them.

    `crop_weights` has one for each of the samples' rows.
    """
    random = np.random.default_rng(0)
    thinned = [(space, views.thinned(TRIAL_PICTURES, TRIAL_EACH)) for space, views in folds if len(views)]
    trials = [_trial(space, views, crop_weights, random) for space, views in thinned for _ in range(TRIAL_ROUNDS)]
    same, strangers = (
        np.array([likeness - 1, (likeness - 1) * better, np.ones_like(better), better], np.float64)
        for likeness, better in (np.hstack(kind) for kind in zip(*trials, strict=True))
    )
    # A few people are often told apart without a mistake, which alone would make any likeness a certainty.
    ridge = CURVE_RIDGE / same.shape[1]

    def loss(terms: Floats) -> tuple[float, Floats]:
        misses, errors = -(terms @ same) - TRIAL_LOG_ODDS, terms @ strangers + TRIAL_LOG_ODDS
        weights = 1 / len(misses), np.exp(-TRIAL_LOG_ODDS) / len(errors)
        total = weights[0] * np.logaddexp(0, misses).sum() + weights[1] * np.logaddexp(0, errors).sum()
        gradient = weights[1] * (strangers @ expit(errors)) - weights[0] * (same @ expit(misses))
        return total + ridge * (terms @ terms), gradient + 2 * ridge * terms

    bounds = (1, None), (0, None), (None, None), (None, None)
    return Curve(*minimize(loss, [10, 0, 3, 0], jac=True, bounds=bounds).x.tolist())


def _trial(space: Space, views: Views, crop_weights: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Cuts each person's tracklets, of random lengths, in two groups, and compares all first groups with all second.

    Gives (2, n) likenesses and how well both sides were seen: for one person, and for strangers.
    """
    tracklets = numbered(views.people, views.sights)
    firsts = np.unique(tracklets, return_index=True)[1]
    kept = random.random(len(views)) < random.random(len(firsts))[tracklets] * 2
    kept[firsts] = True
    sums = (members(tracklets[kept]) * crop_weights[views.rows[kept]].astype(np.float32)).tocsr()
    counts, people = sums.sum(axis=1), numbered(views.people[firsts])
    reduced = views[firsts].as_vectors(sums @ views.vectors[kept] / counts[:, None]).reduced(space)

    is_first = np.zeros(len(people), bool)
    for person in range(people.max() + 1):
        own = random.permutation(np.flatnonzero(people == person))
        is_first[own[: random.integers(1, max(len(own), 2))]] = True
    a, b = ((members(people) * (saturated(counts) * side)).tocsr() for side in (is_first, ~is_first))
    weights_a, weights_b = a.sum(axis=1)[:, None], b.sum(axis=1)
    corrections = a @ space.corrections(reduced, views.cameras[firsts]) @ b.T / np.maximum(weights_a * weights_b, 1e-9)
    summands = space.summands(reduced)
    compared = np.array([space.pooled(a @ summands, b @ summands) + corrections, Curve.better(weights_a, weights_b)])
    is_same = np.eye(len(corrections), dtype=bool)
    return compared[:, is_same & (weights_b > 0)], compared[:, ~is_same & (weights_b > 0)]

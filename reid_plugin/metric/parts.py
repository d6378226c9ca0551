"""Fits the metrics of one part of a person: first the site's, then any pair's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from reid_plugin.metric.calibration import Level, fit_curve, levelled, pair_levels, strangers_of
from reid_plugin.metric.reports import Step
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.selection import choose_recipe
from reid_plugin.metric.sides import JirwAlone, Sides, Whitened
from reid_plugin.metric.site import SiteFit
from reid_plugin.metric.space import Space
from reid_plugin.metric.validation import Outcome
from reid_plugin.metric.views import FOLDS, Views
from reid_plugin.records import Floats

Method = Literal["jirw", "auto"]
Pair = tuple[int, int]

MIN_PAIR_PEOPLE = 20
PAIR_ERRORS = 0.0
"""A pair's metric is shrunk toward the site's, and so risks little. Any gain earns it its place."""


@dataclass(frozen=True, eq=False)
class OwnMetric:
    pair: Pair
    sides: Sides
    level: Level
    share: float


@dataclass(frozen=True, eq=False)
class PartFit:
    views: Views
    whole: Whitened | JirwAlone
    folds: Sequence[Whitened | JirwAlone]
    """Each without one fold's people, and with the calibration of the whole."""
    steps: tuple[Step, ...]
    axes: Floats
    """Principal axes, block by block."""

    @classmethod
    def fit(cls, views: Views, samples: Samples, method: Method, on_step: Callable[[str], None]) -> PartFit:
        cameras, blocks = len(samples.camera_names), max(len(samples.blocks), 1)
        known = [views, *map(views.without_fold, range(FOLDS))]
        fits = [SiteFit(each, cameras, blocks, min(map(len, known))) for each in known]
        held = [views.sample_of_fold(fold) for fold in range(FOLDS)]
        sites: list[Whitened | JirwAlone]
        if method == "auto":
            recipe, steps = choose_recipe(list(zip(fits[1:], held, strict=True)), on_step)
            sites = [fit.whitened(recipe) for fit in fits]
        else:
            on_step("Fitting JIRW for the site")
            sites, steps = [fit.with_jirw_alone() for fit in fits], ()

        on_step("Calibrating")
        scored = [(each.likeness(site.space), each) for site, each in zip(sites[1:], held, strict=True)]
        level, levels = pair_levels(scored, cameras)
        spaces = [levelled(site.space, levels, level) for site in sites]
        weights = np.ones(len(samples.identities)) if samples.weights is None else samples.weights
        curve = fit_curve([(space, views.of_fold(fold)) for fold, space in enumerate(spaces[1:])], weights)
        whole, *folds = (
            replace(site, space=replace(space, curve=curve)) for site, space in zip(sites, spaces, strict=True)
        )
        return cls(views, whole, folds, steps, fits[0].reduction(False))

    def fit_pair(self, pair: Pair) -> tuple[OwnMetric | None, list[Space]]:
        """The pair's own metric if it has earned one, and each fold's space as that choice leaves it."""
        views, spaces = self.views.of_cameras(pair), [site.space for site in self.folds]
        if (people := views.matched_people()) < MIN_PAIR_PEOPLE or len(views) < self.whole.min_pictures:
            return None, spaces
        held = [views.sample_of_fold(fold) for fold in range(FOLDS)]
        usual = Level(float(spaces[0].offsets[pair]), 1 / float(spaces[0].gains[pair]))

        def tried(share: float, folds: Sequence[Sides]) -> _Trial:
            raw = [OwnMetric(pair, sides, Level(0, 1), share) for sides in folds]
            scores = [each.likeness(with_own(space, [own])) for space, own, each in zip(spaces, raw, held, strict=True)]
            outcome = Outcome.total([Outcome.of(*fold, across=True) for fold in zip(scores, held, strict=True)])
            level = Level.of(list(map(strangers_of, scores, held, strict=True))).toward(usual, people)
            return _Trial(outcome, [replace(own, level=level) for own in raw])

        shares = [people / (people + prior) for prior in self.whole.priors]
        options = zip(*(site.sides(views.without_fold(n), shares) for n, site in enumerate(self.folds)), strict=True)
        best = max(map(tried, shares, options, strict=True), key=lambda trial: trial.outcome.accuracy.map)
        if isinstance(self.whole, Whitened):
            site = tried(0, [(space.site, space.site) for space in spaces])
            if not best.outcome.beats(site.outcome, PAIR_ERRORS):
                return None, spaces
        own = replace(best.folds[0], sides=self.whole.sides(views, [best.folds[0].share])[0])
        return own, [with_own(space, [each]) for space, each in zip(spaces, best.folds, strict=True)]


class _Trial(NamedTuple):
    outcome: Outcome
    folds: list[OwnMetric]


def with_own(space: Space, metrics: Sequence[OwnMetric]) -> Space:
    pairs = {key: side for own in metrics for key, side in zip((own.pair, own.pair[::-1]), own.sides, strict=True)}
    return levelled(replace(space, pairs=pairs), {own.pair: own.level for own in metrics})

"""From labelled vectors to a site's metrics, and a report on them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Part
from reid_plugin.metric.judging import Judge
from reid_plugin.metric.pairs import RATES, PairMetrics
from reid_plugin.metric.parts import MIN_PAIR_PEOPLE, Method, OwnMetric, Pair, PartFit, with_own
from reid_plugin.metric.reports import PairReport, Report, Step
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.views import FOLDS, Views, members, numbered

__all__ = ["Method", "Spread", "fit_metrics"]

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`, for one large function that can be pickled, and many small jobs."""

MIN_PEOPLE = 2 * FOLDS
FEW_PEOPLE = 100


def fit_metrics(
    samples: Samples, method: Method = "auto", spread: Spread = map, on_step: Callable[[str], None] = lambda _: None
) -> tuple[PairMetrics, Report]:
    """`spread` is called once, for the pairs. `on_step` is told in a few words what begins."""
    views, notes = _views(samples)
    parts = {part: PartFit.fit(each, samples, method, on_step) for part, each in views.items()}
    judge, pairs = Judge(samples, parts), _pairs(views["body"])
    on_step("Fitting pairs")
    fitted = list(spread(partial(_fit_pair, judge), pairs)) if pairs else []
    spaces = {
        part: with_own(each.whole.space, [own[part] for own, _ in fitted if part in own])
        for part, each in parts.items()
    }
    (site, strangers), reports = judge.report(None, judge.site_spaces), tuple(report for _, report in fitted)
    thresholds = np.quantile(strangers, 1 - RATES)
    metrics = PairMetrics(samples.camera_names, spaces, samples.head_weight, thresholds)
    return metrics, Report(_steps(parts, reports) if method == "auto" else (), site, reports, notes)


def _fit_pair(judge: Judge, pair: Pair) -> tuple[dict[Part, OwnMetric], PairReport]:
    fitted = {part: each.fit_pair(pair) for part, each in judge.parts.items()}
    own = {part: metric for part, (metric, _) in fitted.items() if metric}
    report, _ = judge.report(pair, {part: spaces for part, (_, spaces) in fitted.items()})
    return own, replace(report, own_share=max((metric.share for metric in own.values()), default=0.0))


def _views(samples: Samples) -> tuple[dict[Part, Views], tuple[str, ...]]:
    rows, people, notes = np.arange(len(samples.identities)), numbered(samples.identities), []
    cameras = np.full(len(rows), -1) if samples.cameras is None else samples.cameras
    views = Views(samples.descriptions.body.astype(np.float32, copy=False), people, cameras, cameras, rows)
    if views.matched_people() < MIN_PEOPLE:
        views = replace(views, sights=rows)
        if len(samples.camera_names) > 1:
            notes.append("Too few people are in two cameras, so it learned from any two pictures of a person.")
    if (matched := views.matched_people()) < MIN_PEOPLE:
        raise UserError(
            f"Only {matched} of the training people have two pictures, and a metric needs at least {MIN_PEOPLE}. "
            f"Label more people: with {FEW_PEOPLE} or more in two cameras, it gains most."
        )
    if matched < FEW_PEOPLE:
        notes.append(f"With only {matched} people to match, the figures and the calibration are rough.")
    if samples.are_familiar:
        notes.append(
            "The embedder was trained on these people. So the held-out figures are higher than strangers will get, "
            "and a confidence is somewhat too low. Fitting on other people avoids both."
        )
    parts: dict[Part, Views] = {"body": (views := views.dealt())}
    if (heads := samples.descriptions.head) is not None:
        headed = views.as_vectors(heads.astype(np.float32, copy=False))[heads.any(axis=1)]
        if headed.matched_people() >= MIN_PAIR_PEOPLE:
            parts["head"] = headed
        else:
            notes.append(f"Fewer than {MIN_PAIR_PEOPLE} people show their head twice, so only bodies get a metric.")
    return parts, tuple(notes)


def _pairs(views: Views) -> list[Pair]:
    """Those with enough people in common."""
    seen = (members(views.cameras + 1) @ members(views.people).T > 0).astype(int)[1:]
    return [(a, b) for a, b in np.argwhere(np.triu((seen @ seen.T).toarray(), 1) >= MIN_PAIR_PEOPLE).tolist()]


def _steps(parts: Mapping[Part, PartFit], reports: Sequence[PairReport]) -> tuple[Step, ...]:
    steps = [
        replace(step, name=step.name if part == "body" else f"heads: {step.name}")
        for part, each in parts.items()
        for step in each.steps
    ]
    if reports:
        own = sum(report.own_share > 0 for report in reports)
        gain = float(np.mean([report.fitted.map - report.site.map for report in reports]))
        steps.append(Step("pairs' own metrics", f"{own} of {len(reports)}" if own else None, gain))
    return tuple(steps)

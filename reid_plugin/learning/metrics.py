"""Pair metrics without labels: mine people, fit, and mine again by what was fitted."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reid_plugin.learning.guard import Guard, crosses_cameras, views_of
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.reports import Report
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.site import USUAL_RIDGE, Recipe, SiteFit
from reid_plugin.metric.views import Views
from reid_plugin.mining.links import mine_people
from reid_plugin.mining.traces import Traces
from reid_plugin.records import Bools, Ints, Tracklet, folded_name

log = logging.getLogger(__name__)

MIN_PEOPLE = 60
"""In two cameras. A metric of fewer would be a portrait of them, and the guard could not judge it."""
MIN_FITTED = 40
MIN_CAMERA_PEOPLE = 10
"""A camera with fewer stays new to the metrics, as its mean would be their vectors."""
MIN_WEIGHT = 0.7
MAX_EACH, MAX_TRACKLETS = 16, 30_000
CAUTION = 0.9
MAX_ROUNDS = 4
QUICK = Recipe(camera_means=True, ridge=USUAL_RIDGE, rescaling=True)


@dataclass(frozen=True, eq=False)
class Fitted:
    metrics: PairMetrics
    report: Report
    people: int
    tracklets: int


def clear_tracklets(tracklets: Sequence[Tracklet]) -> list[Tracklet]:
    """The best few of each trace, if they were seen well enough to learn from. Operators' choices come first."""
    taken: dict[tuple[int | None, str], int] = defaultdict(int)
    ranked = []
    for tracklet in sorted(tracklets, key=lambda each: (not each.is_vouched_for, -each.weight)):
        trace = tracklet.identity, folded_name(tracklet.key.camera)
        if taken[trace] < MAX_EACH and (tracklet.weight >= MIN_WEIGHT or tracklet.is_vouched_for):
            taken[trace] += 1
            ranked.append((taken[trace], tracklet))
    return [tracklet for _, tracklet in sorted(ranked, key=lambda each: each[0])[:MAX_TRACKLETS]]


def mined(traces: Traces, metrics: PairMetrics | None, among: Bools | None = None) -> Ints:
    return mine_people(traces, traces.likeness(traces.means, traces.trace_cameras, metrics), CAUTION, among)


def to_fit(traces: Traces, people: Ints, held: Bools) -> Views:
    """Those who cross cameras. Many of the rest are missed links, which would pass for look-alikes."""
    kept = crosses_cameras(traces, people) & ~held
    seen = np.unique([traces.trace_cameras[kept], people[kept]], axis=1)[0]
    is_busy = np.bincount(seen, minlength=len(traces.names)) >= MIN_CAMERA_PEOPLE
    return views_of(traces, people, kept & is_busy[traces.trace_cameras])


def are_enough(views: Views) -> bool:
    return len(views) > 0 and views.matched_people() >= MIN_FITTED


def refined(traces: Traces, people: Ints, guard: Guard) -> Ints:
    """Mines anew by a quick fit to the last links, for as long as those fits get better.

    Other people than the guard's tell that, or it would judge a choice that was made to please it.
    """
    referee = Guard.of(traces, people, ~guard.held)
    held, best, best_map, linked = guard.held | referee.held, None, 0.0, people
    for round_ in range(1, MAX_ROUNDS + 1):
        if not are_enough(views := to_fit(traces, linked, held)):
            break
        space = SiteFit(views, len(traces.names), 1, len(views)).whitened(QUICK).space
        metrics = PairMetrics(traces.names, {"body": space}, head_weight=0)
        held_out_map = referee.outcome(traces, metrics).accuracy.map
        log.info("Round %d: %d people are linked. Held-out mAP %.1f.", round_, views.matched_people(), held_out_map)
        if held_out_map <= best_map:
            break
        best, best_map, linked = metrics, held_out_map, mined(traces, metrics, ~held)
    anew = mined(traces, best, ~guard.held) if best else people
    return anew if are_enough(to_fit(traces, anew, guard.held)) else people


def fit_to(traces: Traces, people: Ints, guard: Guard, blocks: tuple[str, ...], head_weight: float) -> Fitted:
    views = to_fit(traces, people, guard.held)
    used, cameras = np.unique(views.cameras, return_inverse=True)
    names, weights = tuple(traces.names[camera] for camera in used), traces.weights[views.rows]
    samples = Samples(
        traces.descriptions[views.rows], views.people, cameras, names, blocks, head_weight, False, weights
    )
    metrics, report = fit_metrics(samples, on_step=lambda step: log.info("%s", step))
    return Fitted(metrics, report, views.matched_people(), len(views))

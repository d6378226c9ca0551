"""Learns how a site's people look from camera to camera, and keeps only what the guard passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reid_plugin.bundle import Bundle, read_iranet
from reid_plugin.config import EmbedderConfig, SiteConfig
from reid_plugin.learning.guard import Guard, Verdict, crosses_cameras
from reid_plugin.learning.metrics import MIN_PEOPLE, Fitted, are_enough, clear_tracklets, fit_to, mined, refined, to_fit
from reid_plugin.learning.tuning import Tuning, redescribed, train_on
from reid_plugin.metric.validation import Outcome
from reid_plugin.mining.traces import Traces, described
from reid_plugin.outputs.names import unknown_cameras
from reid_plugin.records import Ints, Tracklet
from reid_plugin.vision.describer import Comparison
from reid_plugin.vision.embedder import IRANET_BLOCKS


@dataclass(frozen=True, eq=False)
class Candidate:
    fitted: Fitted
    verdict: Verdict
    traces: Traces
    people: Ints
    """For each trace: the mined person that it was fitted as."""
    embedder: Bundle | None = None
    """One that was trained here."""


@dataclass(frozen=True, eq=False)
class Looks:
    linked: int
    """How many people were found in two cameras."""
    held_out: int = 0
    metrics: Candidate | None = None
    tuned: Candidate | None = None

    @property
    def adopted(self) -> Candidate | None:
        return next((each for each in (self.tuned, self.metrics) if each and each.verdict.is_better), None)


def learn_looks(
    tracklets: Sequence[Tracklet], config: SiteConfig, by: Comparison, blocks: tuple[str, ...], tuning: Tuning | None
) -> Looks:
    """`by` is the current comparison, and `blocks` are those of its vectors."""
    if not (clear := [each for each in clear_tracklets(tracklets) if each.picture_jpeg or not tuning]):
        return Looks(0)
    traces = Traces.of(clear)
    people = mined(traces, by.metrics)
    if (linked := len(np.unique(people[crosses_cameras(traces, people)]))) < MIN_PEOPLE:
        return Looks(linked)
    guard = Guard.of(traces, people)
    if not are_enough(to_fit(traces, people, guard.held)):
        return Looks(linked)
    people = refined(traces, people, guard)
    fitted = fit_to(traces, people, guard, blocks, by.head_weight)
    verdict = Verdict(guard.outcome(traces, by.metrics), guard.outcome(traces, fitted.metrics), _lost(by, fitted))
    looks = Looks(linked, guard.people, Candidate(fitted, verdict, traces, people))
    if tuning is None:
        return looks
    # A new embedder sees one picture of each tracklet, so its rival gets no more.
    held = [traces.tracklets[row] for row in guard.views.rows]
    pictured = redescribed(held, config, partial(tuning.meter, "Describing"))
    rival = fitted.metrics if verdict.is_better else by.metrics
    outcome = guard.outcome(traces, rival, described(np.array([each.vector for each in pictured])))
    tuned = _tuned(traces, people, guard, outcome, config, tuning)
    return replace(looks, tuned=replace(tuned, verdict=replace(tuned.verdict, lost=_lost(by, tuned.fitted))))


def _lost(by: Comparison, fitted: Fitted) -> tuple[str, ...]:
    return tuple(unknown_cameras(fitted.metrics, by.metrics.cameras if by.metrics else ()))


def _tuned(traces: Traces, people: Ints, guard: Guard, rival: Outcome, config: SiteConfig, tuning: Tuning) -> Candidate:
    """The trained embedder links more people, so they are mined again for its metrics."""
    out = tuning.work / "trained"
    train_on(traces, people, guard, tuning, out)
    using = config.model_copy(update={"model": out, "embedder": EmbedderConfig(precision=config.embedder.precision)})
    traces = Traces.of(redescribed(traces.tracklets, using, partial(tuning.meter, "Describing anew")))
    if are_enough(to_fit(traces, anew := mined(traces, None, ~guard.held), guard.held)):
        people = refined(traces, anew, guard)
    fitted = fit_to(traces, people, guard, IRANET_BLOCKS, tuning.recipe.model.head_weight)
    return Candidate(fitted, Verdict(rival, guard.outcome(traces, fitted.metrics)), traces, people, read_iranet(out))

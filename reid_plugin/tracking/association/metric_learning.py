"""Learns a site's pair metrics from its own tracklets, and validates them on identities that the fit has not seen."""

from dataclasses import dataclass

import numpy as np

from reid_plugin.metric.bias import BiasParams
from reid_plugin.metric.validation import Outcome
from reid_plugin.metric.vectors import unit
from reid_plugin.metric.views import Views
from reid_plugin.metric.whitening import Whitening, fit_whitenings
from reid_plugin.records import Ints
from reid_plugin.tracking.association.features import ViewSums

FOLD_COUNT = 2


@dataclass(frozen=True)
class MetricLearningParams:
    """Tuned on Market-1501 with two embedders."""

    min_person_count: int = 40
    """Number of identities that must have been seen in two camera views. Fewer cannot validate a metric."""
    ridges: tuple[float, ...] = (1 / 30, 1 / 100, 1 / 300, 1 / 1000)
    """The strengths of regularization to try, as shares of the total variance."""
    min_gain_errors: float = 1.0
    """Number of standard errors by which the held-out mAP must beat that of the plain cosine."""


@dataclass(frozen=True, eq=False)
class LearnedMetric:
    whitening: Whitening
    person_count: int
    """Number of identities that validated it."""
    baseline_map: float
    learned_map: float
    """The held-out mAP in percent, without and with it. The labels are the engine's own."""


def learn_metric(
    tracklets: ViewSums, identities: Ints, bias_params: BiasParams, params: MetricLearningParams
) -> LearnedMetric | None:
    """Return the best whitening, or None if there is too little data or none beats the plain cosine.

    Args:
        tracklets: One row for each tracklet.
        identities: (n,) their identities, numbered from 0. They only validate: the fit uses no labels.
        bias_params: For the views' means, which are removed first.
        params: What to try, and what to accept.
    """
    views, view_indices = tracklets.views, tracklets.view_indices
    embeddings = tracklets.remove_bias(tracklets.fit_bias(identities, bias_params))
    sample = Views(unit(embeddings), identities, view_indices, view_indices, np.arange(len(identities)))
    if (person_count := sample.matched_people()) < params.min_person_count:
        return None
    sample = sample.dealt()
    outcomes = []
    for fold in range(FOLD_COUNT):
        is_held_out = sample.people % FOLD_COUNT == fold
        training, held_out = sample[~is_held_out], sample[is_held_out]
        whitenings = fit_whitenings(training.vectors, views, training.cameras, params.ridges)
        variants = [
            held_out.vectors,
            *(unit(each.apply(held_out.vectors, views, held_out.cameras)) for each in whitenings),
        ]
        outcomes.append([Outcome.of(vectors @ vectors.T, held_out) for vectors in variants])
    baseline, *candidates = map(Outcome.total, zip(*outcomes, strict=True))
    best = int(np.argmax([candidate.accuracy.map for candidate in candidates]))
    if not candidates[best].beats(baseline, params.min_gain_errors):
        return None
    (whitening,) = fit_whitenings(sample.vectors, views, sample.cameras, [params.ridges[best]])
    return LearnedMetric(whitening, person_count, baseline.accuracy.map, candidates[best].accuracy.map)

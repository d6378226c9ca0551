"""Estimates a site's model from its latest tracklets by expectation-maximization (EM), with no labels.

An arrival is one of the identities seen before it, or a new person. The E step gives each hypothesis its posterior
probability, and the M step fits the score distributions and the transition prior to those. The engine's own
assignment of the arrival is not used, and time is independent of appearance, so each supervises the other.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from reid_plugin.metric.descriptions import Part
from reid_plugin.records import Bools, Floats, Ints
from reid_plugin.tracking.association.calibrator import LabeledScores, PairScores
from reid_plugin.tracking.association.site_model import SiteModel, compute_head_visibilities
from reid_plugin.tracking.association.transition_prior import TransitionPrior, compute_recency
from reid_plugin.tracking.association.trials import TrackletSample, Trials

EM_ITERATION_COUNT = 5
PRIOR_ITERATION_COUNT = 3
"""In each M step."""
SHORTLIST_SIZE = 8
"""Average number of candidates per arrival that get a posterior. The others count as impostors."""


def fit_bias(model: SiteModel, sample: TrackletSample) -> SiteModel:
    """Return `model` with the bias of each camera view in `sample`."""
    scorers = dict(model.scorers)
    for part in scorers.keys() & sample.embeddings.keys():
        rows = sample.embeddings[part]
        scorers[part] = scorers[part].fit_bias(rows, sample.identities[rows.cluster_indices], model.params.bias)
    return replace(model, scorers=scorers)


def fit_site_model(default: SiteModel, sample: TrackletSample, is_arrival: Bools, gallery_size: int) -> SiteModel:
    """Return the model with the bias, the score distributions and the transition prior of `sample`.

    Args:
        default: The model from which the estimates start.
        sample: The site's latest tracklets.
        is_arrival: For each tracklet, false if its identity's earlier tracklets are missing from the sample.
        gallery_size: Number of identities at the site, including those outside the sample.
    """
    trials = Trials.from_sample(sample, is_arrival)
    recencies = compute_recency(trials.gaps_s[~trials.is_cannot_link], default.params.prior)
    recent_count = float(recencies.sum()) / max(len(np.unique(trials.arrivals)), 1)
    prior = TransitionPrior.create_default(default.params.prior, gallery_size, sample.cameras, recent_count)
    first_indices = np.unique(sample.identities, return_index=True)[1]
    prior = prior.fit_new_person_interval(
        sample.starts_s[first_indices[is_arrival[first_indices]]], len(sample.cameras)
    )
    model = replace(fit_bias(default, sample), prior=prior)
    if not len(trials.arrivals):
        return model
    estimator = _Estimator(model, sample, trials)
    for iteration in range(EM_ITERATION_COUNT):
        model = estimator.run_iteration(model, fits_impostors=iteration in (0, EM_ITERATION_COUNT - 2))
    return model


class _Estimator:
    """Holds what stays the same between EM iterations: the trials' raw scores and their cells in the prior."""

    def __init__(self, model: SiteModel, sample: TrackletSample, trials: Trials) -> None:
        self._trials = trials
        self._starts_s = sample.starts_s
        self._identities = sample.identities[trials.arrivals]
        self._scores: dict[Part, PairScores] = {}
        self._is_visible: dict[Part, Bools] = {}
        weights: dict[Part, tuple[Floats, Floats]] = {}
        for part in model.scorers.keys() & sample.embeddings.keys():
            scorer = model.scorers[part]
            arrivals = scorer.extract_features(sample.embeddings[part], with_pair_terms=False)
            candidates = arrivals.transform(sample.accumulate)
            self._scores[part] = scorer.compare(arrivals, candidates).select(trials.arrivals, trials.candidates)
            weights[part] = arrivals.weights[trials.arrivals], candidates.weights[trials.candidates]
            self._is_visible[part] = np.minimum(*weights[part]) > 0

        sources, targets = sample.camera_indices[trials.predecessors], sample.camera_indices[trials.arrivals]
        cells = model.prior.locate_cells(sample.cameras, sources, targets, trials.gaps_s)
        self._cell_counts = sparse.coo_array(
            (~trials.is_cannot_link * 1.0, (trials.arrivals, cells)), (len(sample), model.prior.odds.size)
        ).tocsr()
        """How many candidates each arrival has in each cell."""

        self._shortlist = _select_largest(self._scores["body"].similarities, SHORTLIST_SIZE * len(sample))
        self._shortlist = self._shortlist[~trials.is_cannot_link[self._shortlist]]
        self._shortlist_cells = cells[self._shortlist]
        self._head_visibilities: Floats | None = None
        if "head" in weights:
            own, other = map(compute_head_visibilities, weights["body"], weights["head"], strict=True)
            self._head_visibilities = (own * other)[self._shortlist]

    def run_iteration(self, model: SiteModel, *, fits_impostors: bool) -> SiteModel:
        """Return `model` after one E step and one M step."""
        shortlist, arrivals = self._shortlist, self._trials.arrivals[self._shortlist]
        scores = {part: each.select(shortlist) for part, each in self._scores.items()}
        llrs = model.scorers["body"].compute_llrs(scores["body"])
        if self._head_visibilities is not None:
            llrs = model.fuse_llrs(llrs, model.scorers["head"].compute_llrs(scores["head"]), self._head_visibilities)
        prior_odds = model.prior.get_odds(self._shortlist_cells, self._starts_s[arrivals])
        odds = prior_odds * np.exp(llrs.clip(max=50), dtype=np.float64)
        posteriors = odds / (1 + np.bincount(arrivals, odds)[arrivals])

        # A candidate that loses only to a better one may be the same person under a second identity.
        is_impostor = np.ones(len(self._identities), bool)
        is_impostor[shortlist] = odds < 1
        scorers = dict(model.scorers)
        for part, is_visible in self._is_visible.items():
            is_cannot_link = self._trials.is_cannot_link & is_visible
            weights = posteriors * is_visible[shortlist]
            genuine = LabeledScores(scores[part], weights, self._identities[shortlist], is_cannot_link[shortlist])
            scorers[part] = scorers[part].fit_genuine(genuine)
            if fits_impostors:
                impostors = LabeledScores(
                    self._scores[part], is_impostor * is_visible, self._identities, is_cannot_link
                )
                scorers[part] = scorers[part].fit_impostors(impostors)
        return replace(model, scorers=scorers, prior=self._fit_prior(model.prior, posteriors))

    def _fit_prior(self, prior: TransitionPrior, posteriors: Floats) -> TransitionPrior:
        link_counts = np.bincount(self._shortlist_cells, posteriors, prior.odds.size)
        scales = prior.get_scales(self._starts_s)
        for _ in range(PRIOR_ITERATION_COUNT):
            exposures = scales / (1 + scales * (self._cell_counts @ prior.odds.ravel()))
            prior = prior.fit(link_counts, exposures @ self._cell_counts)
        total_odds = self._cell_counts @ prior.odds.ravel()
        new_probabilities = 1 - np.bincount(self._trials.arrivals[self._shortlist], posteriors, len(total_odds))
        rows = total_odds > 0
        return prior.fit_scales(self._starts_s[rows], total_odds[rows], new_probabilities[rows])


def _select_largest(values: Floats, count: int) -> Ints:
    return np.argpartition(-values, count)[:count] if count < len(values) else np.arange(len(values))

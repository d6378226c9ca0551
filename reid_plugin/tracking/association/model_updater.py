"""Decides when a site's model is estimated again. It counts tracklets, not seconds, so a replay is repeatable."""

import logging
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from reid_plugin.records import Bools, Outline
from reid_plugin.tracking.association.estimation import fit_bias, fit_site_model
from reid_plugin.tracking.association.metric_learning import LearnedMetric, learn_metric
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.association.trials import TrackletSample
from reid_plugin.tracking.gallery.gallery import Gallery
from reid_plugin.tracking.topology.routes import RouteTable

log = logging.getLogger(__name__)

REFIT_SHARE = 0.1
MAX_REFIT_INTERVAL = 100
"""The model is estimated again when that share of its sample has changed, or this many tracklets."""
BIAS_REFIT_SHARE = 0.01
"""The bias alone is estimated again after this share, if the number of one view's tracklets has doubled."""
METRIC_REFIT_SHARE = 0.4
"""Pair metrics are learned again after this share."""


class ModelUpdater:
    """Holds the present model of a gallery.

    Pair metrics are learned on a thread, from one estimation to the next. They are adopted only at that next
    estimation, so the speed of the thread changes no identity.
    """

    def __init__(self, default: SiteModel) -> None:
        self.model = self._default = default
        self._refit_at = 0
        self._bias_refit_at = 0
        self._metric_refit_at = 0
        """Values of the history's `change_count`."""
        self._view_counts: Counter[tuple[str, bool]] = Counter()
        self._metric_job: Future[LearnedMetric | None] | None = None

    def set_routes(self, routes: RouteTable | None) -> None:
        self.model = replace(self.model, routes=routes)
        self._default = replace(self._default, routes=routes)

    def initialize(self, gallery: Gallery) -> None:
        """Estimate everything from `gallery` alone, and wait for the pair metrics, so that a restart keeps them."""
        self._metric_job = None
        self._metric_refit_at = 0
        self._refit(gallery)
        if self._metric_job:
            self._refit(gallery)

    def apply_erasure(self, gallery: Gallery) -> None:
        """Estimate again all that people who have been removed from `gallery` had a part in."""
        if self._metric_job or self.model.learned_metric:
            self.initialize(gallery)
        else:
            self._refit(gallery)

    def update(self, gallery: Gallery) -> None:
        """Estimate the model, or only its bias, if that is due."""
        history = gallery.history
        if history.change_count >= self._refit_at:
            self._refit(gallery)
        elif history.change_count >= self._bias_refit_at and self._has_new_view(gallery):
            self._schedule_bias(gallery)
            if outlines := history.list_outlines():
                self.model = fit_bias(self.model, TrackletSample.from_outlines(outlines))

    def _refit(self, gallery: Gallery) -> None:
        history = gallery.history
        outlines = history.list_outlines()
        self._schedule_bias(gallery)
        self._refit_at = history.change_count + min(int(REFIT_SHARE * len(outlines)), MAX_REFIT_INTERVAL)
        self._collect_metric()
        params = self._default.params
        can_learn_metric = len({outline.identity for outline in outlines}) >= params.metric_learning.min_person_count
        if not can_learn_metric:
            self._default = self._default.with_learned_metric(None)
        if not outlines:
            self.model = self._default
            return
        sample = TrackletSample.from_outlines(outlines)
        self.model = fit_site_model(self._default, sample, _find_arrivals(sample, outlines, gallery), len(gallery))
        if can_learn_metric and not self.model.metrics and history.change_count >= self._metric_refit_at:
            self._metric_refit_at = history.change_count + int(METRIC_REFIT_SHARE * len(sample))
            executor = ThreadPoolExecutor(1, "metric-learning")
            self._metric_job = executor.submit(
                learn_metric, sample.embeddings["body"], sample.identities, params.bias, params.metric_learning
            )
            executor.shutdown(wait=False)

    def _collect_metric(self) -> None:
        """Wait for the job, if there is one, and make its result the metric of later estimations."""
        job, self._metric_job = self._metric_job, None
        if job is None:
            return
        if error := job.exception():
            log.error("Learning pair metrics has failed. Association continues without them.", exc_info=error)
        metric = None if error else job.result()
        if metric and not self._default.learned_metric:
            log.info(
                "Adopted pair metrics learned from %d people: held-out mAP %.1f, against %.1f without them.",
                metric.person_count,
                metric.learned_map,
                metric.baseline_map,
            )
        self._default = self._default.with_learned_metric(metric)

    def _schedule_bias(self, gallery: Gallery) -> None:
        self._view_counts = gallery.history.view_counts.copy()
        self._bias_refit_at = gallery.history.change_count + int(BIAS_REFIT_SHARE * len(gallery.history))

    def _has_new_view(self, gallery: Gallery) -> bool:
        return any(count > 2 * self._view_counts[view] for view, count in gallery.history.view_counts.items())


def _find_arrivals(sample: TrackletSample, outlines: list[Outline], gallery: Gallery) -> Bools:
    """Return false for each tracklet that would pass for a new person only because the sample starts too late."""
    is_arrival = np.ones(len(sample), bool)
    for index in np.unique(sample.identities, return_index=True)[1]:
        members = gallery.get_members(outlines[index].identity or 0)
        is_arrival[index] = all(node.start_s >= outlines[index].start_s for node in members)
    return is_arrival

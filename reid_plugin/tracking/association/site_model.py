"""All that association knows of a site: how embeddings are compared there, and how people move between cameras."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from reid_plugin.metric.descriptions import PARTS, Part
from reid_plugin.metric.evidence import reliability
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.records import Floats
from reid_plugin.tracking.association.calibrator import LlrCalibrator
from reid_plugin.tracking.association.metric_learning import LearnedMetric
from reid_plugin.tracking.association.params import AssociationParams
from reid_plugin.tracking.association.scorers import AppearanceScorer, CosineScorer, PairMetricScorer
from reid_plugin.tracking.association.transition_prior import TransitionPrior
from reid_plugin.tracking.topology.routes import RouteTable


@dataclass(frozen=True, eq=False)
class SiteModel:
    """It is derived from the tracklets in the store and never stored, so nothing of an erased person stays in it."""

    params: AssociationParams
    head_weight: float
    """The heads' share of the evidence, where both clusters showed their heads throughout."""
    metrics: PairMetrics | None
    """A bundle's."""
    scorers: Mapping[Part, AppearanceScorer]
    prior: TransitionPrior
    learned_metric: LearnedMetric | None = None
    """Pair metrics from the site's own tracklets. There are none beside a bundle's."""
    routes: RouteTable | None = None

    @classmethod
    def create_default(cls, params: AssociationParams, head_weight: float, metrics: PairMetrics | None) -> SiteModel:
        """Return the model for a site that has shown nobody."""
        scorers: dict[Part, AppearanceScorer]
        if metrics:
            person_count = params.calibrator.prior_person_count
            scorers = {
                part: PairMetricScorer(space, metrics.place, person_count) for part, space in metrics.spaces.items()
            }
        else:
            scorers = dict.fromkeys(PARTS, CosineScorer(params.noise, LlrCalibrator.create_default(params.calibrator)))
        return cls(params, head_weight, metrics, scorers, TransitionPrior.create_default(params.prior, 0))

    def with_learned_metric(self, metric: LearnedMetric | None) -> SiteModel:
        """Return the model that compares bodies by `metric`, or by the plain cosine."""
        scorer = self.scorers["body"]
        if isinstance(scorer, CosineScorer):
            scorer = replace(scorer, whitening=metric.whitening if metric else None)
        return replace(self, scorers={**self.scorers, "body": scorer}, learned_metric=metric)

    def fuse_llrs(self, body_llrs: Floats, head_llrs: Floats, head_visibilities: Floats) -> Floats:
        """Return the log-likelihood ratios of body and head together.

        IRANet takes a weighted mean of both for two images. A cluster is many images, so its head counts by how well
        it was seen. A bundle's calibrated LLR of a poor head is near 0 and would dilute the body's, so it is added.

        Args:
            body_llrs: For any shape of pairs.
            head_llrs: For the same pairs.
            head_visibilities: The product of both sides' `compute_head_visibilities`.
        """
        return body_llrs + self.head_weight * head_visibilities * (head_llrs - (0 if self.metrics else body_llrs))


def compute_head_visibilities(body_weights: Floats, head_weights: Floats) -> Floats:
    """Return for each cluster a value from 0, if no crop showed the head, to 1, if all did."""
    visibilities: Floats = np.sqrt(reliability(head_weights) / reliability(body_weights))
    return visibilities

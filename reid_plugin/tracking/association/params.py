"""The constants of association's statistical model. `benchmarks/association` measures the effect of each."""

from dataclasses import dataclass, field

from reid_plugin.metric.bias import BiasParams
from reid_plugin.tracking.association.calibrator import CalibratorParams
from reid_plugin.tracking.association.metric_learning import MetricLearningParams
from reid_plugin.tracking.association.scorers import NoiseParams
from reid_plugin.tracking.association.transition_prior import PriorParams


@dataclass(frozen=True)
class ClusteringParams:
    """How tracklets are grouped and named. Tuned on the labeled scenes and Market-1501."""

    min_identity_weight: float = 1.0
    """Crop weight that a cluster needs to create an identity. One clear crop weighs 0.86 after saturation."""
    min_anchor_weight: float = 1.0
    """Crop weight of the clusters that are merged first, so that a misplaced fragment cannot keep them apart."""
    hysteresis: float = 1.0
    """Log odds for keeping tracklets together that share an identity, so that one odd crop does not split them."""
    merge_threshold: float = -0.4
    """Log odds above which a fragment joins a cluster. Leaving it alone is wrong too, if it is anybody known."""
    size_margin: float = 5.0
    """Further log odds that two large clusters need. Their wrong merge cannot be undone, and attracts others."""
    half_margin_weight: float = 20.0
    """Crop weight of the smaller cluster at which half of `size_margin` applies."""


@dataclass(frozen=True)
class AssociationParams:
    """No value is specific to an embedder. Those of `calibrator`, `bias` and `prior` only start the estimates."""

    bias: BiasParams = field(default_factory=BiasParams)
    noise: NoiseParams = field(default_factory=NoiseParams)
    calibrator: CalibratorParams = field(default_factory=CalibratorParams)
    prior: PriorParams = field(default_factory=PriorParams)
    metric_learning: MetricLearningParams = field(default_factory=MetricLearningParams)
    clustering: ClusteringParams = field(default_factory=ClusteringParams)
    settle_s: float = 2.0
    """Event time for which an assignment must hold before events announce it."""
    search_odds: float = 0.3
    """Prior odds of all identities together in a search. On Market-1501 this calibrates the probabilities where half
    of the queries show a known person: the best of many impostors scores higher than the fitted tail predicts."""


DEFAULT_PARAMS = AssociationParams()

"""What a score says about "one person or two", as a log-likelihood ratio."""

from dataclasses import dataclass

import numpy as np

from reid_plugin.records import Floats

HALF_RELIABLE_WEIGHT = 1.3
MAX_TRACKLET_WEIGHT = 6.0
ONE_CROP = 1 / (1 + 1 / MAX_TRACKLET_WEIGHT)


def reliability[Weight: (float, Floats)](weight: Weight) -> Weight:
    """The share of a mean of crops that is the person, the rest being pose and noise (Spearman and Brown)."""
    return weight / (weight + HALF_RELIABLE_WEIGHT)


def saturated[Weight: (float, Floats)](weight: Weight) -> Weight:
    """What a tracklet's crops are worth together, as they share their light and much of their pose."""
    return weight / (1 + weight / MAX_TRACKLET_WEIGHT)


@dataclass(frozen=True)
class Curve:
    """For a fitted metric's likeness: a line that is the steeper, the better both sides were seen."""

    slope: float = 1.0
    slope_gain: float = 0.0
    level: float = 0.0
    """The evidence of a likeness of 1. Both gains are for each unit of reliability beyond that of two crops."""
    level_gain: float = 0.0

    def evidence[Weight: (float, Floats)](self, likeness: Floats, weights_a: Weight, weights_b: Weight) -> Floats:
        """log p(likeness | one person) - log p(likeness | two), for a mean over crops of these weights."""
        better = self.better(weights_a, weights_b)
        evidence: Floats = (
            (self.slope + self.slope_gain * better) * (likeness - 1) + self.level + self.level_gain * better
        )
        return evidence

    @staticmethod
    def better[Weight: (float, Floats)](weights_a: Weight, weights_b: Weight) -> Floats:
        better: Floats = np.maximum(np.sqrt(reliability(weights_a) * reliability(weights_b)) - reliability(ONE_CROP), 0)
        return better

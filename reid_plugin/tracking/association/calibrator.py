"""Turns cosine similarities into log-likelihood ratios (LLRs), by score distributions fitted to the site."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from reid_plugin.records import Bools, Floats, Ints

MAX_COSINE = 0.95
"""The arcsine's slope is infinite at 1."""


class PairScores(NamedTuple):
    """Comparisons of pairs of clusters. The arrays broadcast to one shape."""

    similarities: Floats
    reliabilities: Floats
    """From 0 to 1: the expected genuine similarity, as a share of that of two noiseless clusters."""
    monochrome_shares: Floats
    other_monochrome_shares: Floats
    """For each side of a pair, the share of its crop weight that is monochrome."""

    def select(self, *index: Ints | Bools) -> PairScores:
        """Return the pairs at a NumPy index."""
        return PairScores(*(np.broadcast_to(array, self.similarities.shape)[index] for array in self))

    def compute_mode_shares(self) -> tuple[Floats, Floats, Floats]:
        """Return the shares of each pair's comparisons that are color-color, color-monochrome and all monochrome."""
        monochrome = self.monochrome_shares * self.other_monochrome_shares
        mixed = self.monochrome_shares + self.other_monochrome_shares - 2 * monochrome
        return 1 - mixed - monochrome, mixed, monochrome


class LabeledScores(NamedTuple):
    """A flat list of comparisons between an arriving tracklet and an earlier identity, with soft labels."""

    scores: PairScores
    weights: Floats
    """The probability that each pair belongs to the distribution that is fitted."""
    identities: Ints
    """The arriving tracklet's identity. Comparisons of one person are not independent."""
    is_cannot_link: Bools


@dataclass(frozen=True)
class CalibratorParams:
    """Where the estimates start for any embedder. Set from two embedders on Market-1501 and the labeled scenes."""

    impostor_mean: float = 0.12
    """Mean cosine of two people while too few have been seen to remove the site's bias."""
    monochrome_impostor_mean: float = 0.45
    """The same in night mode, where two embedders gave 0.33 and 0.52."""
    impostor_scale: float = 0.11
    """Scale of the logistic distribution of noiseless impostors, in radians."""
    genuine_mode: float = 0.95
    """Most likely cosine of two noiseless clusters of one person."""
    genuine_scale: float = 0.15
    """Scale of the Gumbel distribution of genuine pairs, in radians."""
    cross_mode_share: float = 0.5
    """Share of `genuine_mode` that remains between a color and a monochrome view."""
    min_reliability: float = 0.55
    """Below this, the impostor scale shrinks no further: a poor crop often shows part of another person."""
    prior_person_count: float = 10.0
    """Number of people that each default counts for."""
    mean_prior_person_count: float = 2.0
    """The same for the impostor means, which a few people determine well."""


@dataclass(frozen=True)
class LlrCalibrator:
    """Impostor scores follow a logistic distribution, and genuine scores a left-skewed Gumbel distribution.

    Both have exponential tails, which decide the matches in a large gallery: look-alikes on one side, and poor views
    on the other. A score is the angle from orthogonality, whose spread depends less on its mean than a cosine's.
    Each tuple has a value for color-color, color-monochrome and monochrome-monochrome pairs.
    """

    params: CalibratorParams
    impostor_means: tuple[float, ...]
    impostor_scales: tuple[float, ...]
    genuine_modes: tuple[float, ...]
    genuine_scale: float

    @classmethod
    def create_default(cls, params: CalibratorParams) -> Self:
        """Return the calibrator for a site that has shown nobody."""
        return cls(
            params,
            _get_default_means(params),
            (params.impostor_scale,) * 3,
            _get_default_modes(params),
            params.genuine_scale,
        )

    def compute_llrs(self, scores: PairScores) -> Floats:
        """Return log p(score | one person) - log p(score | two people).

        Each density is held constant beyond its mode, so a higher similarity never gives a lower LLR.
        """
        angles = self._compute_angles(scores)
        impostor_scales = _interpolate(self.impostor_scales, scores) * self._get_scale_factors(scores)
        impostor_z = np.maximum(angles / impostor_scales, 0)
        genuine_z = np.minimum((angles - _compute_mode_angles(self.genuine_modes, scores)) / self.genuine_scale, 0)
        log_impostor = -impostor_z - 2 * np.log1p(np.exp(-impostor_z)) - np.log(impostor_scales)
        log_genuine = genuine_z - np.exp(genuine_z) - np.log(self.genuine_scale)
        llrs: Floats = log_genuine - log_impostor
        return llrs

    def fit_genuine(self, genuine: LabeledScores) -> Self:
        """Return the calibrator with the genuine distribution fitted by the method of moments."""
        scores = genuine.scores
        # A Gumbel distribution's mode lies this far above its mean.
        angles = self._compute_angles(scores) + np.euler_gamma * self.genuine_scale
        modes = []
        for default, shares in zip(_get_default_modes(self.params), scores.compute_mode_shares(), strict=True):
            weights = genuine.weights * shares**2
            estimate = float(weights @ np.sin(angles)) / max(float(weights @ scores.reliabilities), 1e-9)
            person_count = _count_people(genuine.identities, weights)
            modes.append(_shrink(estimate, default, person_count / self.params.prior_person_count))
        residuals = angles - _compute_mode_angles(tuple(modes), scores)
        variance = (genuine.weights @ residuals**2) / max(genuine.weights.sum(), 1e-9)
        person_count = _count_people(genuine.identities, genuine.weights)
        estimate = np.sqrt(6 * variance) / np.pi
        scale = _shrink(estimate, self.params.genuine_scale, person_count / self.params.prior_person_count)
        return replace(self, genuine_modes=tuple(modes), genuine_scale=scale)

    def fit_impostors(self, impostors: LabeledScores) -> Self:
        """Return the calibrator with the impostors' mean, and with their scale fitted to an upper quantile."""
        means, scales = list(_get_default_means(self.params)), [self.params.impostor_scale] * 3
        for index, shares in enumerate(impostors.scores.compute_mode_shares()):
            is_selected = impostors.weights * shares > 0.5
            if not is_selected.any():
                continue
            scores = impostors.scores.select(is_selected)
            person_count = int(np.count_nonzero(np.bincount(impostors.identities[is_selected])))
            # Removing the mean of a few people makes their cosines negative, but not those of a newcomer.
            mean = max(float(scores.similarities.mean()), 0)
            means[index] = _shrink(mean, means[index], person_count / self.params.mean_prior_person_count)
            angles = _to_angles(scores.similarities, means[index]) / self._get_scale_factors(scores)
            # The quantile that decides matches is that of the best impostor in the gallery.
            tail_share = 1 / (person_count + 4)
            estimate = max(float(np.quantile(angles, 1 - tail_share)), 0) / np.log(1 / tail_share - 1)
            scales[index] = _shrink(estimate, scales[index], person_count / self.params.prior_person_count)
        return replace(self, impostor_means=tuple(means), impostor_scales=tuple(scales))

    def _compute_angles(self, scores: PairScores) -> Floats:
        return _to_angles(scores.similarities, _interpolate(self.impostor_means, scores))

    def _get_scale_factors(self, scores: PairScores) -> Floats:
        """Noise dilutes the resemblance of look-alikes too, so the impostor scale grows with the reliability."""
        return np.maximum(scores.reliabilities, self.params.min_reliability)


def _shrink(estimate: float, default: float, weight: float) -> float:
    """Return the mean of `estimate` with `weight` and of `default` with a weight of 1."""
    return float((estimate * weight + default) / (weight + 1))


def _get_default_means(params: CalibratorParams) -> tuple[float, float, float]:
    return params.impostor_mean, params.impostor_mean, params.monochrome_impostor_mean


def _get_default_modes(params: CalibratorParams) -> tuple[float, float, float]:
    return params.genuine_mode, params.cross_mode_share * params.genuine_mode, params.genuine_mode


def _to_angles(cosines: Floats, impostor_means: Floats | float = 0.0) -> Floats:
    """Return the angles from orthogonality in radians, without the component that all people share."""
    angles: Floats = np.arcsin(((cosines - impostor_means) / (1 - impostor_means)).clip(-MAX_COSINE, MAX_COSINE))
    return angles


def _compute_mode_angles(genuine_modes: tuple[float, ...], scores: PairScores) -> Floats:
    return _to_angles(_interpolate(genuine_modes, scores) * scores.reliabilities)


def _interpolate(values: tuple[float, ...], scores: PairScores) -> Floats | float:
    """Return each pair's mix of the values for the three combinations of color modes."""
    if not (np.count_nonzero(scores.monochrome_shares) or np.count_nonzero(scores.other_monochrome_shares)):
        return values[0]
    color, mixed, monochrome = scores.compute_mode_shares()
    interpolated: Floats = values[0] * color + values[1] * mixed + values[2] * monochrome
    return interpolated


def _count_people(identities: Ints, weights: Floats) -> float:
    """Return the number of identities, each counted up to a total weight of 1."""
    return float(np.bincount(identities, weights).clip(max=1).sum())

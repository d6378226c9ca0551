"""The prior odds that an arriving tracklet is one given identity, by camera pair and time since its last sighting."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from reid_plugin.records import Floats, Ints

BINS_PER_OCTAVE = 2
FIRST_OCTAVE_S = 2.0
BIN_COUNT = 36
"""Gaps are binned logarithmically. The last bin starts after four days."""
SCALE_ITERATION_COUNT = 5
KNOT_INTERVAL = 20
"""Number of arrivals between the times at which the share of new people is estimated."""
MAX_CAMERA_COUNT = 48
"""Number of cameras that get their own rows in the table. The less busy ones share a row."""


@dataclass(frozen=True)
class PriorParams:
    """Defaults for any site. They were tuned on Market-1501 and the labeled scenes."""

    recent_span_s: float = 30.0
    """Gap after which the default odds, which are even for an identity that has just been seen, have halved."""
    max_recent_odds: float = 8.0
    """Default odds of all recently seen identities together. In a crowd, the best of many would match by chance."""
    min_revisit_odds: float = 0.05
    """Lower bound for all identities together, so that a clear match holds at a time when nobody else returns."""
    max_odds: float = 7.0
    """Upper bound for one identity, so that appearance decides however punctual an arrival is."""
    memory_count: float = 60.0
    """Time constant, in arrivals, with which the share of new people follows a site that fills up or empties."""
    prior_link_count: float = 2.0
    """Number of observed transitions that a coarser estimate counts for in a finer one."""


@dataclass(frozen=True, eq=False)
class TransitionPrior:
    """A table of odds, P(this identity) / P(new person), by the identity's last camera, the new camera and the gap.

    The rate of new people in each camera is the denominator of its column, so it needs no table of its own.
    """

    params: PriorParams
    odds: Floats
    """(camera_count, camera_count, BIN_COUNT), where the last two cameras stand for all that are not listed."""
    default_odds: Floats
    """(BIN_COUNT,) from which each fit starts."""
    gallery_size: int
    camera_indices: Mapping[str, int]
    new_person_interval_s: float
    """Mean time between new people in one camera, against which the arrival rate of a known route is weighed."""
    scale_times_s: Floats = field(default_factory=lambda: np.zeros(1))
    scales: Floats = field(default_factory=lambda: np.ones(1))
    """Factors on all odds for arrivals at those times, which follow the site's share of new people."""

    @classmethod
    def create_default(
        cls, params: PriorParams, gallery_size: int, cameras: Sequence[str] = (), recent_count: float = 0
    ) -> TransitionPrior:
        """Return the prior before any transition is observed.

        Args:
            params: The defaults.
            gallery_size: Number of identities.
            cameras: The busiest first.
            recent_count: The usual sum of `compute_recency` over an arrival's candidates.
        """
        indices = {camera: index for index, camera in enumerate(cameras[:MAX_CAMERA_COUNT])}
        gaps_s = FIRST_OCTAVE_S * (2 ** ((np.arange(BIN_COUNT) + 0.5) / BINS_PER_OCTAVE) - 1)
        recent_odds = params.max_recent_odds / max(recent_count, params.max_recent_odds)
        default_odds = recent_odds * compute_recency(gaps_s, params) + 1 / (gallery_size + 1)
        odds = np.tile(default_odds, (len(indices) + 2, len(indices) + 2, 1))
        return cls(params, odds, default_odds, gallery_size, indices, params.recent_span_s)

    def locate_cells(self, cameras: Sequence[str], sources: Ints, targets: Ints, gaps_s: Floats) -> Ints:
        """Return indices into the flattened table. `sources` and `targets` index `cameras`; all three broadcast."""
        unlisted = len(self.camera_indices)
        indices = np.array([self.camera_indices.get(camera, unlisted) for camera in cameras])
        rows, columns = indices[sources], indices[targets]
        # Two different unlisted cameras must not land on the diagonal.
        rows = rows + ((rows == unlisted) & (sources != targets))
        bins = np.log2(1 + np.maximum(gaps_s, 0) / FIRST_OCTAVE_S) * BINS_PER_OCTAVE
        cells: Ints = (rows * len(self.odds) + columns) * BIN_COUNT + np.minimum(bins, BIN_COUNT - 1).astype(int)
        return cells

    def get_scales(self, arrival_times_s: Floats) -> Floats:
        """Return the factor on the table's odds for arrivals at these times."""
        scales: Floats = np.interp(arrival_times_s, self.scale_times_s, self.scales)
        return scales

    def get_odds(self, cells: Ints, arrival_times_s: Floats) -> Floats:
        """Return the bounded odds at the indices from `locate_cells`. Both arguments broadcast."""
        odds: Floats = self.odds.ravel()[cells] * self.get_scales(arrival_times_s)
        return odds.clip(self.params.min_revisit_odds / (self.gallery_size + 1), self.params.max_odds)

    def fit_scales(self, arrival_times_s: Floats, total_odds: Floats, new_probabilities: Floats) -> TransitionPrior:
        """Return the prior with the share of new people as it was at each time.

        That share falls as a site's regulars become known. Their own first arrivals keep the earlier share, or
        regulars who look alike would then be merged.

        Args:
            arrival_times_s: In ascending order.
            total_odds: For each arrival, the sum of its candidates' odds in the table.
            new_probabilities: For each arrival, the posterior probability of a new person.
        """
        indices = np.arange(len(total_odds))
        if not len(indices):
            return self
        knots = indices[::-KNOT_INTERVAL][::-1]
        ages = knots[:, None] - indices
        weights = np.exp(-ages.clip(0) / self.params.memory_count) * (ages >= 0)
        scales = np.ones(len(knots))
        for _ in range(SCALE_ITERATION_COUNT):
            # One more new person on each side keeps the scale near 1 while there are few arrivals.
            expected_counts = (weights / (1 + scales[:, None] * total_odds)).sum(axis=1) + 1 / scales
            scales *= expected_counts / (weights @ new_probabilities + 1)
        return replace(self, scale_times_s=arrival_times_s[knots], scales=scales)

    def convert_rates(self, rates_per_s: Floats) -> Floats:
        """Return the bounded odds for identities that are expected to arrive at these rates."""
        return (rates_per_s * self.new_person_interval_s).clip(max=self.params.max_odds)

    def fit_new_person_interval(self, first_sightings_s: Floats, camera_count: int) -> TransitionPrior:
        """Return the prior with the interval of a Poisson process. The median ignores nights and clock jumps."""
        intervals_s = np.diff(np.unique(first_sightings_s))
        if not len(intervals_s):
            return self
        estimate_s = camera_count * float(np.median(intervals_s)) / math.log(2)
        return replace(self, new_person_interval_s=estimate_s)

    def fit(self, link_counts: Floats, exposures: Floats) -> TransitionPrior:
        """Return the prior after one minorize-maximize step of a multinomial logit model (Hunter, 2004).

        The default is corrected from coarse to fine, each time by the ratio of observed to expected transitions. So a
        camera pair with few transitions keeps the site's distribution of gaps.

        Args:
            link_counts: For each flattened cell, the expected number of arrivals that were a candidate in that cell.
            exposures: For each flattened cell, the sum over its candidates of the arrival's scale times P(new).
        """
        link_counts, exposures = link_counts.reshape(self.odds.shape), exposures.reshape(self.odds.shape)
        odds = np.broadcast_to(self.default_odds, self.odds.shape).copy()
        is_same_camera = np.eye(len(odds), dtype=bool)

        def compute_ratios(observed: Floats, expected: Floats, width_bins: float = 0) -> Floats:
            if width_bins:
                observed, expected = observed @ _get_kernel(width_bins), expected @ _get_kernel(width_bins)
            return (observed + self.params.prior_link_count) / (expected + self.params.prior_link_count)

        for width_bins in (3.0, 1.0):
            for pairs in (is_same_camera, ~is_same_camera):
                expected = (exposures[pairs] * odds[pairs]).sum(axis=0)
                odds[pairs] *= compute_ratios(link_counts[pairs].sum(axis=0), expected, width_bins)
        odds *= compute_ratios(link_counts.sum(axis=(0, 2)), (exposures * odds).sum(axis=(0, 2)))[:, None]
        for width_bins in (4.0, 1.0):
            odds *= compute_ratios(link_counts, exposures * odds, width_bins)
        return replace(self, odds=odds)


def compute_recency(gaps_s: Floats, params: PriorParams) -> Floats:
    """Return 1 for an identity that is still in view, falling toward 0 with the time since it was seen."""
    recency: Floats = 1 / (1 + (gaps_s.clip(0) / params.recent_span_s) ** 2)
    return recency


@cache
def _get_kernel(width_bins: float) -> Floats:
    """Return the (BIN_COUNT, BIN_COUNT) Gaussian weights with which each bin counts its neighbors' transitions."""
    bins = np.arange(BIN_COUNT)
    kernel: Floats = np.exp(-0.5 * ((bins[:, None] - bins) / width_bins) ** 2)
    return kernel

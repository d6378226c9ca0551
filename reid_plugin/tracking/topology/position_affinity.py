"""Evidence for tracklets that two cameras saw at once: from their foot points, or that the cameras do not overlap."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reid_plugin.ground import Ground, footprints
from reid_plugin.records import Floats, Points, TrackKey, folded_name
from reid_plugin.topology import UNKNOWN, Overlap, Topology, pair_key
from reid_plugin.tracking.gallery.gallery import Gallery
from reid_plugin.tracking.gallery.node import Node

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PositionParams:
    """The model of cross-view positions. The values were chosen on the labeled scenes, and none is estimated."""

    compared_span_s: float = 4.0
    """Only this much of the end of two tracklets' common time is compared, as each shows one person throughout."""
    sample_count: int = 6
    """Number of evenly spaced instants that are compared in that span."""
    extrapolation_s: float = 0.25
    """The other camera's frame of an instant may not have arrived yet, so a trajectory is extrapolated this far."""
    velocity_span_s: float = 0.5
    """The end of a trajectory from which its velocity is estimated."""
    impostor_area: float = 1.0
    """In square body heights: the image area over which other people's foot points are uniformly distributed."""
    outlier_probability: float = 0.03
    """Probability that a foot point is far from its true position, as when the feet are occluded."""
    decorrelation_s: float = 2.0
    """Common time that counts as one more independent observation."""
    min_mismatch_s: float = 1.0
    """Common time from which a mismatch counts as a whole observation."""
    clock_tolerance_s: float = 2.0
    """Non-overlapping cameras may see one person at once for this long, because their clocks can differ."""
    non_overlap_penalty_per_s: float = 4.0
    """Beyond that, the negative log-likelihood ratio for each second of common time."""
    max_non_overlap_penalty: float = 25.0
    """The limit of that negative log-likelihood ratio. It exceeds what identical embeddings give."""
    monitored_count: int = 12
    """Number of the latest tracklets by which a homography is validated."""
    min_monitored_s: float = 1.0
    """Common time on the shared ground plane that a tracklet needs to be one of those."""
    min_agreement: float = 0.45
    """Share of those that must have a match in the other camera."""


POSITION_PARAMS = PositionParams()


class HomographyMonitor:
    """Detects a moved camera: its tracklets on the shared ground plane stop having a match in the other camera."""

    def __init__(self, params: PositionParams) -> None:
        self._params = params
        self._has_match: dict[TrackKey, bool] = {}
        """For the latest tracklets, the oldest first."""

    @property
    def is_valid(self) -> bool:
        """Whether enough tracklets had a match. One pseudo-count makes it true before the first."""
        return sum(self._has_match.values()) + 1 > self._params.min_agreement * (len(self._has_match) + 1)

    def record_match(self, key: TrackKey, has_match: bool) -> None:
        """Record whether the other camera saw somebody at a tracklet's position, replacing its earlier result."""
        self._has_match.pop(key, None)
        self._has_match[key] = has_match
        if len(self._has_match) > self._params.monitored_count:
            del self._has_match[next(iter(self._has_match))]


@dataclass(frozen=True, eq=False)
class _DirectedOverlap:
    """An overlap from one of its cameras to the other. Both directions share `monitor`."""

    overlap: Overlap
    ground_plane: Ground
    monitor: HomographyMonitor


class _Comparison(NamedTuple):
    """The positions of a node against those of one simultaneous node in another camera."""

    other: Node
    mean_llr: float
    """Of one instant."""
    compared_s: float
    """Time for which either was on the shared ground plane."""
    covered_s: float
    """Time for which the node itself was on it."""


class PositionAffinity:
    """Keeps the `position_llrs` of a gallery's nodes up to date."""

    def __init__(self, params: PositionParams = POSITION_PARAMS) -> None:
        self._params = params
        self._topology = UNKNOWN
        self._monitors: dict[frozenset[str], HomographyMonitor] = defaultdict(lambda: HomographyMonitor(params))
        self._overlaps: dict[str, dict[str, _DirectedOverlap]] = {}
        self._non_overlapping: dict[str, set[str]] = {}
        """Both have normalized camera names."""

    def list_distrusted_overlaps(self) -> list[tuple[str, str]]:
        """Return the camera pairs whose homography the latest tracklets contradict."""
        pairs = []
        for overlap in self._topology.overlaps:
            monitor = self._monitors.get(pair_key(overlap.cameras))
            if monitor and not monitor.is_valid:
                pairs.append(overlap.cameras)
        return pairs

    def set_topology(self, topology: Topology, gallery: Gallery) -> None:
        """Use `topology` from now on. The monitors stay, as it may have been estimated before a camera moved."""
        self._topology = topology
        self._overlaps = {}
        self._non_overlapping = {}
        for overlap in topology.overlaps:
            for directed in map(overlap.from_camera, overlap.cameras):
                if directed.points:
                    source, target = map(folded_name, directed.cameras)
                    monitor = self._monitors[pair_key(directed.cameras)]
                    targets = self._overlaps.setdefault(source, {})
                    targets[target] = _DirectedOverlap(directed, Ground.of(directed), monitor)
        for cameras in topology.apart:
            first, second = map(folded_name, cameras)
            self._non_overlapping.setdefault(first, set()).add(second)
            self._non_overlapping.setdefault(second, set()).add(first)
        gallery.clear_position_llrs()

    def update(self, gallery: Gallery) -> None:
        """Compare the nodes in `gallery.stale_positions` with those of other cameras, and clear that set."""
        if not self._topology:
            gallery.stale_positions.clear()
            return
        previously_distrusted = self.list_distrusted_overlaps()
        self._compare_stale_nodes(gallery, updates_monitors=True)
        distrusted = self.list_distrusted_overlaps()
        if distrusted != previously_distrusted:
            for cameras in sorted(set(distrusted) - set(previously_distrusted)):
                log.warning("Positions in %r and %r do not agree, and are ignored until they do.", *cameras)
            gallery.clear_position_llrs()
            self._compare_stale_nodes(gallery, updates_monitors=False)

    def _compare_stale_nodes(self, gallery: Gallery, *, updates_monitors: bool) -> None:
        params = self._params
        windows = {folded_name(camera): gallery.get_window(camera) for camera in gallery.list_window_cameras()}
        trajectories = _TrajectoryCache(params)
        for node in gallery.stale_positions:
            assert node.tracklet
            source = folded_name(node.tracklet.key.camera)
            for target in self._non_overlapping.get(source, set()) & windows.keys():
                _penalize_simultaneous(node, windows[target], params)
            for target, directed in self._overlaps.get(source, {}).items():
                comparisons = _compare_positions(node, windows.get(target, ()), directed, trajectories, params)
                if directed.monitor.is_valid:
                    for comparison in comparisons:
                        llr = comparison.mean_llr * _count_observations(comparison, params)
                        node.set_position_llr(comparison.other, llr)
                llrs = [result.mean_llr for result in comparisons if result.covered_s >= params.min_monitored_s]
                if updates_monitors and llrs and node.can_create_identity:
                    directed.monitor.record_match(node.tracklet.key, max(llrs) > 0)
        gallery.stale_positions.clear()


class _TrajectoryCache(dict[Node, Floats]):
    """Computes each node's trajectory at its first lookup."""

    def __init__(self, params: PositionParams) -> None:
        self._params = params

    def __missing__(self, node: Node) -> Floats:
        assert node.tracklet
        return self.setdefault(node, _compute_trajectory(node.tracklet.points, self._params))


def _compute_trajectory(points: Points, params: PositionParams) -> Floats:
    """Return (4, n + 1) times in seconds, and foot x, foot y and body height in pixels. The last is extrapolated."""
    samples = np.column_stack([points["time_s"], footprints(points)])
    first_index = points["time_s"].searchsorted(samples[-1, 0] - params.velocity_span_s)
    difference = samples[-1] - samples[first_index]
    velocity_xy = difference[1:3] / max(difference[0], params.extrapolation_s)
    extrapolated = samples[-1] + np.array([1, *velocity_xy, 0]) * params.extrapolation_s
    return np.ascontiguousarray(np.vstack([samples, extrapolated]).T)


def _interpolate_trajectory(trajectory: Floats, times_s: Floats) -> Floats:
    """Return (m, 3) foot x, foot y and body height at the (m,) `times_s`."""
    return np.array([np.interp(times_s, trajectory[0], values) for values in trajectory[1:]]).T


def _penalize_simultaneous(node: Node, window: Iterable[Node], params: PositionParams) -> None:
    """Add evidence against the nodes that a non-overlapping camera saw at the same time as `node`."""
    for other in window:
        common_s = min(node.end_s, other.end_s) - max(node.start_s, other.start_s)
        if common_s > params.clock_tolerance_s:
            penalty = min(params.non_overlap_penalty_per_s * common_s, params.max_non_overlap_penalty)
            node.set_position_llr(other, -penalty)


def _compare_positions(
    node: Node,
    window: Iterable[Node],
    directed: _DirectedOverlap,
    trajectories: Mapping[Node, Floats],
    params: PositionParams,
) -> list[_Comparison]:
    """Compare `node` with each node of an overlapping camera's `window` that was seen at the same time."""
    offset_s = directed.overlap.clock_offset_s
    others = []
    spans_s = []
    for other in window:
        start_s = max(node.start_s, other.start_s - offset_s)
        end_s = min(node.end_s, other.end_s - offset_s + params.extrapolation_s)
        if start_s <= end_s:
            others.append(other)
            spans_s.append((max(start_s, end_s - params.compared_span_s), end_s))
    if not others:
        return []
    starts_s, ends_s = np.array(spans_s).T
    times_s = np.linspace(starts_s, ends_s, params.sample_count, axis=1)
    source_points = _interpolate_trajectory(trajectories[node], times_s.ravel())
    target_points = np.concatenate(
        [_interpolate_trajectory(trajectories[other], times_s[row] + offset_s) for row, other in enumerate(others)]
    )
    errors = directed.ground_plane.misses(source_points, target_points).reshape(times_s.shape)
    is_covered = directed.ground_plane.covers(source_points).reshape(times_s.shape)
    mean_llrs = np.nan_to_num(_compute_position_llrs(errors, directed.overlap.error, params)).mean(axis=1)
    compared_s = np.isfinite(errors).mean(axis=1) * (ends_s - starts_s)
    covered_s = is_covered.mean(axis=1) * (ends_s - starts_s)
    return list(map(_Comparison, others, mean_llrs.tolist(), compared_s.tolist(), covered_s.tolist(), strict=True))


def _count_observations(comparison: _Comparison, params: PositionParams) -> float:
    """Return the effective number of independent observations in a comparison.

    A brief mismatch counts as less than one. Where people cross, a tracklet's last boxes may switch to the other
    person, and each fragment that the other camera has there would count that against it.
    """
    first_count = 1 if comparison.mean_llr > 0 else min(comparison.compared_s / params.min_mismatch_s, 1)
    return comparison.compared_s / params.decorrelation_s + first_count


def _compute_position_llrs(errors: Floats, median_error: float, params: PositionParams) -> Floats:
    """Return the log-likelihood ratio of each reprojection error, in body heights, for one person against two.

    One person's error has a bivariate Student's t distribution with 4 degrees of freedom and `median_error`.
    """
    variance = median_error**2 / (4 * (math.sqrt(2) - 1))
    density = (1 + errors**2 / (4 * variance)) ** -3 / (math.tau * variance)
    llrs: Floats = np.log(
        (1 - params.outlier_probability) * density * params.impostor_area + params.outlier_probability
    )
    return llrs

"""Replays a site's latest tracklets as trials: each arrival against the identities that had been seen before it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from reid_plugin.metric.bias import CameraView
from reid_plugin.metric.descriptions import Part, unpacked
from reid_plugin.metric.evidence import saturated
from reid_plugin.records import Bools, Floats, Ints, Outline
from reid_plugin.tracking.association.features import ViewSums

MAX_PAIR_COUNT = 1_000_000
"""Bounds the cost of estimation where nearly every tracklet is another person."""


@dataclass(frozen=True, eq=False)
class TrackletSample:
    """n tracklets with identities as arrays, in the order of their starts."""

    embeddings: dict[Part, ViewSums]
    """Each tracklet is a cluster, with one row if it shows the part."""
    identities: Ints
    """(n,) renumbered from 0."""
    cameras: list[str]
    """The busiest first."""
    camera_indices: Ints
    run_indices: Ints
    """(n,) equal for the tracklets of one run of one camera. Only their times are known to share a clock."""
    starts_s: Floats
    ends_s: Floats

    @classmethod
    def from_outlines(cls, outlines: Sequence[Outline]) -> Self:
        """Build the sample from at least one tracklet."""
        views: dict[CameraView, int] = {}
        columns: dict[Part, list[tuple[Floats, float, int, int]]] = {}
        for index, outline in enumerate(outlines):
            view_index = views.setdefault(CameraView(outline.key.camera, outline.is_monochrome), len(views))
            for part, (mean, weight) in unpacked(outline.vector, outline.weight).items():
                columns.setdefault(part, []).append((mean, saturated(weight), view_index, index))
        embeddings = {}
        for part, rows in columns.items():
            means, weights, view_indices, indices = map(np.array, zip(*rows, strict=True))
            weights = weights.astype(np.float32)
            sums = means.astype(np.float32) * weights[:, None]
            embeddings[part] = ViewSums(sums, weights, view_indices, indices, list(views), len(outlines))

        names = np.array([outline.key.camera for outline in outlines], object)
        cameras, camera_indices, counts = np.unique(names, return_inverse=True, return_counts=True)
        runs: dict[tuple[str, str], int] = {}
        by_count = np.argsort(-counts, kind="stable")
        return cls(
            embeddings,
            np.unique(np.array([outline.identity for outline in outlines]), return_inverse=True)[1],
            cameras[by_count].tolist(),
            np.argsort(by_count)[camera_indices],
            np.array([runs.setdefault(outline.key[:2], len(runs)) for outline in outlines]),
            np.array([outline.start_s for outline in outlines]),
            np.array([outline.end_s for outline in outlines]),
        )

    def __len__(self) -> int:
        return len(self.identities)

    def accumulate(self, values: Floats) -> Floats:
        """Return for each tracklet the sum of (n, k) `values` over its identity's tracklets up to and including it."""
        sums = values.copy()
        latest: dict[int, int] = {}
        for index, identity in enumerate(self.identities.tolist()):
            if identity in latest:
                sums[index] += sums[latest[identity]]
            latest[identity] = index
        return sums


@dataclass(frozen=True, eq=False)
class Trials:
    """A flat list of (arrival, candidate) pairs. A candidate is an identity as it stood when the arrival started."""

    arrivals: Ints
    """Indices of the sample's tracklets."""
    candidates: Ints
    """The index of the candidate's latest tracklet before the arrival, for `TrackletSample.accumulate`."""
    predecessors: Ints
    """The index of the candidate's tracklet that ended last."""
    gaps_s: Floats
    is_cannot_link: Bools

    @classmethod
    def from_sample(cls, sample: TrackletSample, is_arrival: Bools) -> Self:
        """List the pairs for the tracklets where `is_arrival` is true, or for as many of the latest as fit."""
        count = len(sample)
        successors = np.full(count, count)
        last_ended = np.arange(count)
        latest: dict[int, int] = {}
        for index, identity in enumerate(sample.identities.tolist()):
            if (previous := latest.get(identity)) is not None:
                successors[previous] = index
                if sample.ends_s[last_ended[previous]] > sample.ends_s[index]:
                    last_ended[index] = last_ended[previous]
            latest[identity] = index
        rows = np.flatnonzero(is_arrival)[-MAX_PAIR_COUNT // len(latest) :]
        pairs = np.nonzero((np.arange(count) < rows[:, None]) & (rows[:, None] <= successors))
        arrivals, candidates = rows[pairs[0]], pairs[1]
        predecessors = last_ended[candidates]
        gaps_s = sample.starts_s[arrivals] - sample.ends_s[predecessors]
        is_same_run = sample.run_indices[arrivals] == sample.run_indices[predecessors]
        return cls(arrivals, candidates, predecessors, gaps_s, is_same_run & (gaps_s <= 0))

"""Follows people from camera to camera by their looks alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.mining.links import mine_people
from reid_plugin.mining.traces import Traces
from reid_plugin.records import Points, Tracklet, folded_name

PERIOD_S = 900.0
"""People are looked for among those of the same period, who are few, so that few are mistaken."""
MAX_TRACES = 3000
CAUTION = 0.75
"""Low, as positions and travel times show up the wrong links."""

Journey = dict[str, Points]
"""One person's points in each of two or more cameras, in order."""


def mine_journeys(tracklets: Sequence[Tracklet], metrics: PairMetrics | None) -> Iterator[Journey]:
    """From tracklets in the order in which they began. Each camera has one spelling throughout."""
    names = {folded_name(each.key.camera): each.key.camera for each in tracklets}
    for _, period in groupby(tracklets, lambda each: (each.start_s - tracklets[0].start_s) // PERIOD_S):
        traces = Traces.of(list(period), MAX_TRACES)
        people = mine_people(traces, traces.likeness(traces.means, traces.trace_cameras, metrics), CAUTION)
        seen: dict[int, dict[str, list[Points]]] = defaultdict(lambda: defaultdict(list))
        for person, tracklet in zip(people[traces.numbers].tolist(), traces.tracklets, strict=True):
            seen[person][names[folded_name(tracklet.key.camera)]].append(tracklet.points)
        for cameras in seen.values():
            if len(cameras) > 1:
                yield {camera: _in_order(np.concatenate(points)) for camera, points in cameras.items()}


def _in_order(points: Points) -> Points:
    return points[np.argsort(points["time_s"], kind="stable")]

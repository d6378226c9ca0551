"""Tracklets as a table, and what they tell of each other without any labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reid_plugin.metric.bias import BiasParams, CameraView, fit_view_bias
from reid_plugin.metric.descriptions import Descriptions, unpacked
from reid_plugin.metric.evidence import saturated
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.vectors import unit
from reid_plugin.metric.views import members, numbered
from reid_plugin.records import Bools, Floats, Ints, Tracklet, folded_name
from reid_plugin.stores.contract import Store, resolve

MAX_TRACES = 6000
"""All are compared with all."""


def latest_tracklets(store: Store, most: int) -> list[Tracklet]:
    """Those written last, since cameras' clocks may be anything. They come in the order in which they began."""
    revision, commits = store.head().revision, 1
    keys = store.keys_since(revision - commits)[:most]
    while commits < revision and len(more := store.keys_since(revision - (commits := 2 * commits))) <= most:
        keys = more
    stored, aliases = list(store.read(keys)), store.aliases()
    found = (replace(each, identity=resolve(each.identity, aliases)) for each in stored if each.identity)
    return sorted(found, key=lambda tracklet: (tracklet.start_s, tracklet.key.camera, tracklet.key.number))


@dataclass(frozen=True, eq=False)
class Traces:
    """A trace is the tracklets of one identity in one camera.

    What the engine has joined across cameras is left out, so that it cannot confirm itself.
    """

    tracklets: Sequence[Tracklet]
    numbers: Ints
    """Each tracklet's trace."""
    names: tuple[str, ...]
    cameras: Ints
    """Each tracklet's place in `names`."""

    @classmethod
    def of(cls, tracklets: Sequence[Tracklet], most: int = MAX_TRACES) -> Traces:
        """From at least one tracklet. If there are too many traces, the best seen are kept."""
        names = {folded_name(each.key.camera): each.key.camera for each in tracklets}
        places = {name: place for place, name in enumerate(sorted(names))}
        cameras = np.array([places[folded_name(each.key.camera)] for each in tracklets])
        numbers = numbered(np.array([each.identity for each in tracklets]), cameras)
        traces = cls(tracklets, numbers, tuple(names[name] for name in places), cameras)
        if len(traces) <= most:
            return traces
        best = np.argsort(-np.bincount(numbers, traces.weights), kind="stable")[:most]
        return cls.of([tracklets[row] for row in np.flatnonzero(np.isin(numbers, best)).tolist()], most)

    def __len__(self) -> int:
        return int(self.numbers.max()) + 1

    @cached_property
    def weights(self) -> Floats:
        """Of each tracklet's crops."""
        return np.array([each.weight for each in self.tracklets], np.float32)

    @cached_property
    def descriptions(self) -> Descriptions:
        """Of each tracklet."""
        return described(np.array([each.vector for each in self.tracklets], np.float32))

    @cached_property
    def trace_cameras(self) -> Ints:
        return self.cameras[np.unique(self.numbers, return_index=True)[1]]

    @cached_property
    def means(self) -> Descriptions:
        """Of each trace."""
        shares = (members(self.numbers) * saturated(self.weights)).tocsr()
        return described(shares @ np.array([each.vector for each in self.tracklets]) / shares.sum(axis=1)[:, None])

    @cached_property
    def _camera_means(self) -> Floats:
        views, means = [CameraView(name) for name in self.names], self.means.body
        trace_views = [views[camera] for camera in self.trace_cameras]
        bias = fit_view_bias(means, np.ones(len(self)), trace_views, np.arange(len(self)), BiasParams())
        return bias.get_means(views, means.shape[1])

    def likeness(self, described: Descriptions, cameras: Ints, metrics: PairMetrics | None) -> Floats:
        """Of all against all. Without metrics, the cosine of the bodies without their cameras' means."""
        if metrics:
            places = np.array(list(map(metrics.place, self.names)))[cameras]
            return metrics.similarities(described, places, described, places)
        centred = unit(described.body - self._camera_means[cameras])
        return centred @ centred.T

    @cached_property
    def vouched(self) -> Ints:
        """For each trace, the identity that an operator has settled, or 0."""
        identities = np.zeros(len(self), int)
        for number, tracklet in zip(self.numbers, self.tracklets, strict=True):
            if tracklet.is_vouched_for:
                identities[number] = tracklet.identity
        return identities

    @cached_property
    def strangers(self) -> Bools:
        """(n, n) the traces that one camera saw at once, or that operators have told apart."""
        known = self.vouched > 0
        strangers: Bools = (self.vouched[:, None] != self.vouched) & known[:, None] & known
        for first, second in self._seen_together():
            strangers[first, second] = strangers[second, first] = True
        return strangers

    def _seen_together(self) -> Iterator[tuple[int, int]]:
        in_view: dict[tuple[str, str], list[tuple[float, int]]] = {}
        for tracklet, number in sorted(zip(self.tracklets, self.numbers, strict=True), key=lambda x: x[0].start_s):
            run = tracklet.key[:2]
            in_view[run] = [(end_s, other) for end_s, other in in_view.get(run, []) if end_s >= tracklet.start_s]
            yield from ((number, other) for _, other in in_view[run])
            in_view[run].append((tracklet.end_s, number))


def described(packed: Floats) -> Descriptions:
    """From tracklets' vectors."""
    parts = [unpacked(vector, 1) for vector in packed.astype(np.float32, copy=False)]
    bodies = np.array([each["body"][0] for each in parts])
    heads = np.array([each["head"][0] if "head" in each else np.zeros_like(bodies[0]) for each in parts])
    return Descriptions(bodies, heads if heads.any() else None)

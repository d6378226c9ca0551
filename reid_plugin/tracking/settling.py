"""Measures for how long each unpublished assignment has held."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from reid_plugin.tracking.gallery.node import Node


class _TimerStart(NamedTuple):
    answer_count: int
    """The length of the tracklet's `answers`, which grows with each new assignment."""
    camera_time_s: float
    event_time_s: float


class SettlingTimers:
    """A timer starts when this engine first sees an assignment, as another writer's times may be on another clock."""

    def __init__(self, to_camera_time_s: Callable[[str, float], float]) -> None:
        self._to_camera_time_s = to_camera_time_s
        self._starts: dict[Node, _TimerStart] = {}

    def update(self, unpublished: Iterable[Node], time_s: float) -> None:
        """Start a timer at the event time `time_s` for each new assignment, and drop those of all other nodes."""
        starts = {}
        for node in unpublished:
            assert node.tracklet
            answer_count = len(node.tracklet.answers)
            start = self._starts.get(node)
            if start is None or start.answer_count != answer_count:
                start = _TimerStart(answer_count, self._to_camera_time_s(node.tracklet.key.camera, time_s), time_s)
            starts[node] = start
        self._starts = starts

    def list_settled_nodes(self, time_s: float, settle_s: float) -> list[Node]:
        """Return the nodes of the last `update` whose assignment has held for `settle_s` at the event time `time_s`.

        An open tracklet is timed by its camera's clock, since `time_s` may be another camera's. In a replay that clock
        stops with the camera's last tracklet, so `time_s` counts too for one that has ended.
        """
        nodes = []
        for node, start in self._starts.items():
            assert node.tracklet
            # A clock that restarts goes back.
            elapsed_s = abs(self._to_camera_time_s(node.tracklet.key.camera, time_s) - start.camera_time_s)
            if node.tracklet.ended:
                elapsed_s = max(elapsed_s, time_s - start.event_time_s)
            if elapsed_s >= settle_s:
                nodes.append(node)
        return nodes

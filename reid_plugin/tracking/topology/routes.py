"""The rate at which people who have left one camera arrive in another, by the topology's known routes."""

from collections.abc import Sequence

import numpy as np

from reid_plugin.ground import footprints
from reid_plugin.records import Floats, Ints, folded_name
from reid_plugin.topology import Door, Topology
from reid_plugin.tracking.gallery.node import Node

OUTSIDE_ZONE_SHARE = 0.15
"""Of the people who take a route, the share that is lost or found outside its exit or entry zone."""


def compute_travel_density(times_s: Floats, median_s: Floats | float, scale_s: Floats | float) -> Floats:
    """Return the density of travel times: Student's t with 2 degrees of freedom, as people stop on the way."""
    density: Floats = (2 + ((times_s - median_s) / scale_s) ** 2) ** -1.5 / scale_s
    return density


class RouteTable:
    """A topology's routes as arrays."""

    def __init__(self, topology: Topology) -> None:
        routes = topology.routes
        cameras = dict.fromkeys(folded_name(camera) for route in routes for camera in route.cameras)
        self._camera_indices = {camera: index for index, camera in enumerate(cameras)}
        # The last row and column are for the cameras that have no route.
        self._route_indices = np.full((len(cameras) + 1, len(cameras) + 1), -1)
        for index, route in enumerate(routes):
            self._route_indices[tuple(map(self._get_camera_index, route.cameras))] = index
        self._parameters = np.array([(route.travel_s, route.spread_s, route.share) for route in routes])
        self._exits = np.array([_to_circle(route.exit) for route in routes])
        self._entries = np.array([_to_circle(route.entry) for route in routes])

    def compute_arrival_rates(
        self, nodes: Sequence[Node], predecessors: Ints, arrivals: Ints, gaps_s: Floats
    ) -> Floats:
        """Return the probability per second that a predecessor's person makes an arrival, or 0 without a route.

        Args:
            nodes: All that the indices refer to.
            predecessors: (n, m) the indices of n possible predecessors for each arrival.
            arrivals: (m,) the indices of the arrivals.
            gaps_s: (n, m) the time from each predecessor's end to the arrival's start.
        """
        cameras = np.array([self._get_camera_index(node.last_camera) for node in nodes])
        routes = self._route_indices[cameras[predecessors], cameras[arrivals]]
        rows, columns = pairs = np.nonzero(routes >= 0)
        routes = routes[pairs]
        median_s, scale_s, shares = self._parameters[routes].T
        rates = np.zeros(gaps_s.shape)
        rates[rows, columns] = (
            shares
            * compute_travel_density(gaps_s[pairs], median_s, scale_s)
            * _compute_zone_factors(self._exits[routes], _get_foot_points(nodes, -1)[predecessors[pairs]])
            * _compute_zone_factors(self._entries[routes], _get_foot_points(nodes, 0)[arrivals[columns]])
        )
        return rates

    def _get_camera_index(self, camera: str) -> int:
        return self._camera_indices.get(folded_name(camera), -1)


def _to_circle(zone: Door | None) -> tuple[float, float, float]:
    return (zone.x, zone.y, zone.radius) if zone else (0, 0, np.inf)


def _compute_zone_factors(circles: Floats, points_xy: Floats) -> Floats:
    return np.where(np.hypot(*(points_xy - circles[:, :2]).T) > circles[:, 2], OUTSIDE_ZONE_SHARE, 1)


def _get_foot_points(nodes: Sequence[Node], point_index: int) -> Floats:
    """Return the (n, 2) foot points at one end of each tracklet. A prototype gets NaN, which is outside no zone."""
    points_xy = np.full((len(nodes), 2), np.nan)
    if points := {row: node.tracklet.points[point_index] for row, node in enumerate(nodes) if node.tracklet}:
        points_xy[list(points)] = footprints(np.array(list(points.values())))[:, :2]
    return points_xy

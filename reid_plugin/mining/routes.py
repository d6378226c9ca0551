"""Finds which cameras people walk between, by which doors, and how long that takes."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from reid_plugin.ground import footprints
from reid_plugin.mining.journeys import Journey
from reid_plugin.records import Floats, Points
from reid_plugin.topology import Door, Route, Topology, pair_key, route_key
from reid_plugin.tracking.topology.routes import compute_travel_density

MAX_PAUSE_S = 5.0
"""Somebody who is unseen for longer has left the camera."""
MIN_TRAVEL_S, MAX_TRAVEL_S = -2.0, 300.0
MIN_WALKS = 6
WRONG_LINKS = 0.3
MIN_EVIDENCE, MIN_GAIN = 8.0, 2.0
"""Held-out log-likelihood ratios: against chance, and against the current route."""
MIN_SPREAD_S = 0.5
DETOUR_SLACK = 1.25
SURE_SHARE = 0.4
"""With this share of a camera's people, a route is not made of those who were missed on another."""
DOOR_QUANTILE, DOOR_MARGIN_HEIGHTS = 0.8, 0.5


@dataclass(frozen=True, eq=False)
class Found:
    route: Route
    times_s: Floats
    """Of the walks that it was fitted to."""
    is_better: bool
    """Than the current one, if there is any."""


def stays_of(points: Points) -> list[Points]:
    return np.split(points, np.flatnonzero(np.diff(points["time_s"]) > MAX_PAUSE_S) + 1)


def _visits(journey: Journey) -> list[tuple[str, Points]]:
    """Its stays in each camera, in the order in which they began."""
    visits = [(camera, stay) for camera, points in journey.items() for stay in stays_of(points)]
    return sorted(visits, key=lambda visit: visit[1]["time_s"][0])


def find_routes(journeys: Sequence[Journey], overlapping: Container[frozenset[str]], current: Topology) -> list[Found]:
    """The routes that predict the times of walks that they were not fitted to."""
    walks, stays_s = defaultdict(list), defaultdict(list)
    for visits in map(_visits, journeys):
        for camera, points in visits:
            stays_s[camera].append(np.ptp(points["time_s"]))
        for cameras, ends in _walks(visits):
            if pair_key(cameras) not in overlapping:
                walks[cameras].append(ends)
    departures = Counter(first for (first, _), each in walks.items() for _ in each)
    known = {route_key(route.cameras): route for route in current.routes}
    found = [
        _fit(cameras, np.array(each), departures[cameras[0]], known.get(route_key(cameras)))
        for cameras, each in sorted(walks.items())
        if len(each) >= MIN_WALKS
    ]
    return list(_direct(list(filter(None, found)), {camera: np.median(each) for camera, each in stays_s.items()}))


def _walks(visits: Sequence[tuple[str, Points]]) -> Iterator[tuple[tuple[str, str], Points]]:
    """From the last sight before each visit to its first."""
    last_camera, last = visits[0][0], visits[0][1][-1]
    for camera, points in visits[1:]:
        if camera != last_camera and MIN_TRAVEL_S <= points[0]["time_s"] - last["time_s"] <= MAX_TRAVEL_S:
            yield (last_camera, camera), np.array([last, points[0]])
        if points[-1]["time_s"] > last["time_s"]:
            last_camera, last = camera, points[-1]


def _fit(cameras: tuple[str, str], walks: Points, departures: int, current: Route | None) -> Found | None:
    times_s = walks["time_s"][:, 1] - walks["time_s"][:, 0]
    halves = times_s[::2], times_s[1::2]
    evidence = sum(_ratios(held, *_timing(fitted)).sum() for fitted, held in (halves, halves[::-1]))
    travel_s, spread_s = _timing(times_s)
    is_usual = _ratios(times_s, travel_s, spread_s) > 0
    if evidence < MIN_EVIDENCE or is_usual.sum() < MIN_WALKS:
        return None
    route = Route(
        cameras=cameras,
        travel_s=round(travel_s, 1),
        spread_s=round(spread_s, 1),
        share=max(round(is_usual.sum() / departures, 2), 0.01),
        exit=_door(walks[is_usual, 0]),
        entry=_door(walks[is_usual, 1]),
    )
    is_better = not current or evidence > _ratios(times_s, current.travel_s, current.spread_s).sum() + MIN_GAIN
    return Found(route, times_s, bool(is_better))


def _timing(times_s: Floats) -> tuple[float, float]:
    """The middle and half width of the shortest span that holds most times. Wrong links hardly move it."""
    times_s, half = np.sort(times_s), len(times_s) // 2
    start = int((times_s[half:] - times_s[: len(times_s) - half]).argmin())
    most = times_s[start : start + half + 1]
    # The closest few of few times are close by chance.
    return float(np.median(most)), max(float(np.ptp(most)) / 2 * (1 + 4 / len(times_s)), MIN_SPREAD_S)


def _ratios(times_s: Floats, travel_s: float, spread_s: float) -> Floats:
    """Log-likelihood ratios of a route against wrong links, which have any time."""
    return np.log(WRONG_LINKS + (1 - WRONG_LINKS) * compute_travel_density(times_s, travel_s, spread_s) * MAX_TRAVEL_S)


def _door(points: Points) -> Door:
    feet = footprints(points)
    x, y, height = np.median(feet, axis=0)
    radius = np.quantile(np.hypot(*(feet[:, :2] - (x, y)).T), DOOR_QUANTILE) + DOOR_MARGIN_HEIGHTS * height
    return Door(x=round(x), y=round(y), radius=np.ceil(radius))


def _direct(routes: list[Found], stays_s: dict[str, float]) -> Iterator[Found]:
    """Without those that only skip a camera, in which the person was not recognised."""
    places = {camera: place for place, camera in enumerate(stays_s)}
    graph_s = sparse.lil_array((len(places), len(places)))
    for found in sorted(routes, key=lambda each: each.route.travel_s):
        route, (first, second) = found.route, map(places.__getitem__, found.route.cameras)
        stay_s = stays_s[route.cameras[1]]
        detour_s = dijkstra(graph_s, indices=first)[second] - stay_s
        if route.share >= SURE_SHARE or detour_s > DETOUR_SLACK * route.travel_s + route.spread_s:
            graph_s[first, second] = max(route.travel_s + stay_s, MIN_SPREAD_S)
            yield found

"""From a site's tracklets to its topology."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.mining.journeys import mine_journeys
from reid_plugin.mining.overlaps import Walks, find_overlap
from reid_plugin.mining.routes import Found, find_routes, stays_of
from reid_plugin.records import Points, Tracklet
from reid_plugin.topology import Topology, pair_key

MIN_PEOPLE_APART = 3
AT_ONCE_S = 1.0
MAX_AT_ONCE = 0.1
"""The share of two cameras' people who may seem to be in both at once, by wrong links, if those are apart."""


@dataclass(frozen=True, eq=False)
class Survey:
    gained: Topology
    """What beats the current topology, or is new to it."""
    people: Mapping[tuple[str, str], int]
    """How many were followed through each two cameras."""
    routes: Sequence[Found]


def survey(tracklets: Sequence[Tracklet], metrics: PairMetrics | None, current: Topology) -> Survey:
    """From tracklets with identities, in the order in which they began."""
    journeys = list(mine_journeys(tracklets, metrics))
    walks: dict[tuple[str, str], list[tuple[Points, Points]]] = defaultdict(list)
    for journey in journeys:
        for first, second in combinations(sorted(journey), 2):
            walks[first, second].append((journey[first], journey[second]))
    overlaps = [
        overlap for pair, each in sorted(walks.items()) if (overlap := find_overlap(pair, each, current.overlap(pair)))
    ]
    # A shared corner can be empty all day, so that nobody was in both at once undoes no known overlap.
    overlapping = {pair_key(each.cameras) for each in (*overlaps, *current.overlaps)}
    settled = overlapping | set(map(pair_key, current.apart))
    apart = [pair for pair, each in sorted(walks.items()) if pair_key(pair) not in settled and _are_apart(each)]
    routes = find_routes(journeys, overlapping, current)
    better = tuple(each.route for each in routes if each.is_better)
    gained = Topology(overlaps=tuple(overlaps), apart=tuple(apart), routes=better)
    return Survey(gained, {pair: len(each) for pair, each in walks.items()}, routes)


def _are_apart(walks: Walks) -> bool:
    walks = [walk for walk in walks if min(np.ptp(points["time_s"]) for points in walk) > AT_ONCE_S]
    at_once = sum(_seconds_at_once(*walk) > AT_ONCE_S for walk in walks)
    return len(walks) >= MIN_PEOPLE_APART and at_once <= MAX_AT_ONCE * len(walks)


def _seconds_at_once(first: Points, second: Points) -> float:
    ours, theirs = (np.array([stay["time_s"][[0, -1]] for stay in stays_of(points)]) for points in (first, second))
    together_s = np.minimum(ours[:, 1:], theirs[:, 1]) - np.maximum(ours[:, :1], theirs[:, 0])
    return float(together_s.clip(0).sum())

"""Learns simulated sites of 20 cameras from an hour each, and follows other people through them.

python -m benchmarks.routes [SEED ...]
"""

import sys
import time
from collections.abc import Sequence
from contextlib import closing

from threadpoolctl import threadpool_limits

from benchmarks.simulated_site import Seen, SimulatedSite
from reid_plugin.config import SiteConfig
from reid_plugin.evaluation.open_set import pair_scores
from reid_plugin.learning.job import learn
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.mining.traces import latest_tracklets
from reid_plugin.records import Tracklet
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.topology import UNKNOWN, Topology
from reid_plugin.tracking.engine import Engine

PEOPLE, EVERY_S = 450, 8.0


def tracked(
    footage: Sequence[Seen], topology: Topology = UNKNOWN, metrics: PairMetrics | None = None
) -> list[Tracklet]:
    with closing(SqliteStore()) as store:
        engine = Engine(store, metrics=metrics)
        engine.set_topology(topology)
        for each in footage:
            engine.update(each.tracklet.end_s, [each.tracklet])
        engine.flush(footage[-1].tracklet.end_s)
        return latest_tracklets(store, len(footage))


def f1(footage: Sequence[Seen], tracklets: Sequence[Tracklet]) -> str:
    identities = {each.key: each.identity for each in tracklets}
    scores = pair_scores([each.person for each in footage], [identities.get(each.tracklet.key) for each in footage])
    return f"F1 {scores.f1:.1f} (precision {scores.precision:.1f})"


def main(seed: int) -> None:
    site = SimulatedSite(5, 4, seed)
    tracklets = tracked(site.footage(PEOPLE, EVERY_S, 1))
    began_s = time.monotonic()
    lesson = learn(tracklets, SiteConfig())
    found, true = {route.cameras for route in lesson.topology.routes}, site.travel_s.keys()
    print(
        f"Site {seed}: {len(found & true)} of {len(true)} routes, {len(found - true)} false, "
        f"{len(lesson.topology.overlaps)} false overlaps, from {len(tracklets)} tracklets "
        f"in {time.monotonic() - began_s:.0f} s"
    )
    later, adopted = site.footage(PEOPLE // 2, EVERY_S, 2), lesson.looks.adopted
    print("  nothing learned:", f1(later, tracked(later)))
    print("  the topology:   ", f1(later, tracked(later, lesson.topology)))
    print(
        "  all:            ", f1(later, tracked(later, lesson.topology, adopted and adopted.fitted.metrics)), flush=True
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        for argument in sys.argv[1:] or "123":
            main(int(argument))

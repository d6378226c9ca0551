"""The association's costs with a large store from 100 cameras. Its vectors and pictures are synthetic.

python -m benchmarks.scale FOLDER TRACKLETS [--pairs] [--store URL]

A SQLite store is kept in FOLDER, and filled once. A million tracklets take 9 GB.
"""

import argparse
import math
import resource
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.crowd import EACH, SPAN_S, fill, pair_metrics, sight, visit
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.records import Filter
from reid_plugin.stores.contract import Store
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.engine import Engine
from reid_plugin.tracking.gallery import index, lsh

ARRIVALS, QUERIES, FEW = 500, 200, 20
HARD_NOISE = 2.0
"""Of a photo, against 0.6 for a stored tracklet."""


def timed[Item, Result](name: str, call: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    seconds, results = [], []
    for item in items:
        began_s = time.perf_counter()
        results.append(call(item))
        seconds.append(time.perf_counter() - began_s)
    print("{}: median {:.1f} ms, p95 {:.1f} ms".format(name, *1000 * np.quantile(seconds, [0.5, 0.95])), flush=True)
    return results


def searches(engine: Engine, people: int, random: np.random.Generator) -> None:
    wanted = random.integers(1, people + 1, QUERIES).tolist()
    queries = [sight(person, 0, random, HARD_NOISE) for person in wanted]
    firsts = timed("search", lambda query: engine.search(query, 1, "c0")[0][0], queries)
    timed("search in one camera", lambda query: engine.search(query, 10, "c0", Filter(("c7",))), queries[:FEW])
    with patch.object(lsh, "MAX_EXACT_SIZE", math.inf), patch.object(index, "MAX_CAMERA_ENTRY_COUNT", math.inf):
        exact = [engine.search(query, 1, "c0")[0][0] for query in queries]
    print(f"first as in an exact search: {np.equal(firsts, exact).mean():.1%}", end="; ")
    print(f"the right person: {np.equal(firsts, wanted).mean():.1%}", flush=True)


def measure(store: Store, people: int, metrics: PairMetrics | None) -> None:
    began_s, random = time.perf_counter(), np.random.default_rng(store.head().revision)
    engine = Engine(store, metrics=metrics)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"restart: {time.perf_counter() - began_s:.1f} s, {peak_mb:.0f} MB", flush=True)

    start_s, run = store.head().end_s + 10, f"z{time.time_ns()}-"
    arrivals = [
        visit(int(random.integers(1, 2 * people)), run, number, start_s + number * SPAN_S / 1e6, random)
        for number in range(ARRIVALS)
    ]
    timed("association", lambda arrival: engine.update(arrival.end_s, [arrival]), arrivals)
    searches(engine, people, random)
    newcomers = [presence.identity for presence in store.recent(0, 5)]
    timed("erasure", lambda identity: (store.erase(identity, "benchmark"), engine.sync_from_store()), newcomers)
    timed("a step of following expiry", lambda _: engine.run_maintenance(start_s), range(FEW))
    timed("listing the latest", lambda _: store.recent(0, 48), range(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("--pairs", action="store_true")
    parser.add_argument("--store")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    path = options.folder / f"{options.count}.sqlite"
    with closing(open_store(options.store or str(path))) as opened, threadpool_limits(1):
        fill(opened, options.count)
        measure(opened, options.count // EACH, pair_metrics() if options.pairs else None)
    if not options.store:
        print(f"bytes a tracklet: {path.stat().st_size / options.count:,.0f}")

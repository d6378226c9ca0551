"""What the association costs on a busy site, and how that spreads over several writers. The people are synthetic.

python -m benchmarks.busy STORE_URL CAMERAS WRITERS [--pairs]

Each camera has four people in view. Each stays for 8 s, and is somebody who has been elsewhere two times in three.
The writers are processes that share the cameras, and go as fast as they can without leaving each other behind.
"""

import argparse
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from threading import Barrier

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.crowd import CAMERAS, JPEG_BYTES, pair_metrics, sight
from reid_plugin.records import POINT, TrackKey, Tracklet
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.engine import Engine

IN_VIEW, STAY, STEP_S, STEPS = 4, 50, 0.16, 150
CROP_STEPS = (0, 3, 8, 15, 25, 37)
"""About when the sampler takes a clear view's crops."""
VISITS = 3


def frames(camera: int, cameras: int) -> Iterator[list[Tracklet]]:
    random, vectors = np.random.default_rng(camera), dict[int, np.ndarray]()
    for step in range(STEPS):
        tracklets = []
        for place in range(IN_VIEW):
            turn, age = divmod(step - (camera + 13 * place) % STAY, STAY)
            if turn < 0:
                continue
            person = ((turn // VISITS) * cameras + (camera + turn) % cameras) * IN_VIEW + place
            if age == 0:
                vectors[place] = sight(person, camera % CAMERAS, random)
            points = np.zeros(age + 1, POINT)
            points["time_s"], points["score"] = (step + np.arange(-age, 1)) * STEP_S, 0.9
            points["box_xyxy"] = np.array([0, 0, 40, 100]) + 300 * np.array([place, turn % 3] * 2)
            key, weight = TrackKey(f"c{camera}", "run", turn * IN_VIEW + place), sum(age >= at for at in CROP_STEPS)
            tracklets.append(Tracklet(key, points, vectors[place], weight, bytes(JPEG_BYTES), age == STAY - 1))
        yield tracklets


def write(url: str, cameras: int, own: range, has_pairs: bool, together: Barrier) -> tuple[float, float]:
    """Gives the seconds on the clock, and those of its core."""
    steps = list(zip(*(frames(camera, cameras) for camera in own), strict=True))
    with closing(open_store(url)) as store, threadpool_limits(1):
        engine = Engine(store, metrics=pair_metrics() if has_pairs else None)
        together.wait()
        began_s, used_s = time.perf_counter(), time.process_time()
        for step, updates in enumerate(steps):
            for tracklets in filter(None, updates):
                engine.update(step * STEP_S, tracklets)
            engine.compute_confidences([each.key for tracklets in updates for each in tracklets])
            if step % 6 == 0:
                engine.run_maintenance(step * STEP_S)
                together.wait()
        engine.flush(STEPS * STEP_S)
        return time.perf_counter() - began_s, time.process_time() - used_s


def main(url: str, cameras: int, writers: int, has_pairs: bool) -> None:
    with closing(open_store(url)) as store, multiprocessing.Manager() as manager, ProcessPoolExecutor(writers) as pool:
        assert not store.head().revision, "Name an empty store."
        together = manager.Barrier(writers)
        shares = [range(cameras * n // writers, cameras * (n + 1) // writers) for n in range(writers)]
        jobs = [pool.submit(write, url, cameras, own, has_pairs, together) for own in shares]
        wall_s, core_s = np.max([job.result() for job in jobs], axis=0)
        identities = len(store.identities(limit=10**6))
    footage_s = STEPS * STEP_S
    print(f"{cameras} cameras, {writers} writers: {wall_s:.1f} s for {footage_s:g} s of footage, ", end="")
    print(f"{core_s:.1f} s of the busiest core, {identities} identities for {cameras * IN_VIEW} people")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("store")
    parser.add_argument("cameras", type=int)
    parser.add_argument("writers", type=int)
    parser.add_argument("--pairs", action="store_true")
    options = parser.parse_args()
    main(options.store, options.cameras, options.writers, options.pairs)

"""How the time of `auto` grows with the samples and with the cameras, on synthetic vectors and one thread.

python -m benchmarks.fitting
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.vectors import unit

WIDTH, CAMERAS_EACH, PICTURES_EACH = 512, 4, 3
SIZES = (300, 6), (3000, 6), (3000, 50)
"""People and cameras."""


def synthetic(people, cameras):
    """The cameras stand in a ring, and each person passes a few in a row. Each camera distorts what it sees."""
    random = np.random.default_rng(0)
    identities, steps = np.divmod(np.arange(people * CAMERAS_EACH * PICTURES_EACH) // PICTURES_EACH, CAMERAS_EACH)
    places = (identities + steps) % cameras
    looks = random.normal(size=(people, WIDTH)) * np.geomspace(2, 0.05, WIDTH)
    distortions, biases = random.normal(size=(2, cameras, WIDTH))
    x = looks[identities] * (1 + 0.5 * distortions[places]) + 0.5 * biases[places]
    x += random.normal(size=x.shape) * random.permutation(np.geomspace(4, 0.5, WIDTH))
    return Samples(Descriptions(unit(x).astype(np.float32)), identities, places, tuple(map(str, range(cameras))))


def measure(people, cameras):
    samples, pairs_s = synthetic(people, cameras), []

    def timed_map(function, jobs):
        start_s = time.perf_counter()
        results = list(map(function, jobs))
        pairs_s.append(time.perf_counter() - start_s)
        return results

    start_s = time.perf_counter()
    metrics, report = fit_metrics(samples, "auto", timed_map)
    site_s, pairs = time.perf_counter() - start_s - sum(pairs_s), len(report.pairs)
    size_mb = sum(tensor.nbytes for tensor in metrics.tensors().values()) / 1e6
    times = f"{site_s:.1f} | {sum(pairs_s) / pairs:.2f}"
    return f"| {len(samples.identities):,} | {cameras} | {pairs} | {times} | {size_mb:.0f} |"


if __name__ == "__main__":
    print("| Pictures | Cameras | Pairs that share people | Site, s | Each pair, s | MB |")
    with threadpool_limits(1):
        for size in SIZES:
            print(measure(*size), flush=True)

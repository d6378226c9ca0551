"""JIRW and its ablations on VIPeR's `features76`, and how its time grows with synthetic samples.

python -m benchmarks.jirw ../shared/viper [--threads N]
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from reid_plugin.datasets.loading import load_dataset
from reid_plugin.evaluation.ranking import cmc, rank_protocol
from reid_plugin.metric import JIRW
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.metric.samples import Samples

RANKS = np.array([1, 5, 10, 20])


def euclidean(x):
    return lambda query, gallery: -cdist(x[query], x[gallery], "sqeuclidean")


def fit_jirw(x, pictures, train, **options):
    a, b = (train[pictures.cameras[train] == camera] for camera in (0, 1))
    return JIRW(**options).fit(x[a], pictures.identities[a], x[b], pictures.identities[b])


def jirw(**options):
    return lambda x, pictures, train: euclidean(fit_jirw(x, pictures, train, **options).transform(x))


def auto(x, pictures, train):
    described, cameras = Descriptions(x.astype(np.float32)), pictures.cameras
    metrics, _ = fit_metrics(
        Samples(described[train], pictures.identities[train], cameras[train], pictures.camera_names)
    )
    return lambda query, gallery: metrics.similarities(
        described[query], cameras[query], described[gallery], cameras[gallery]
    )


METHODS = {
    "No learning": lambda x, pictures, train: euclidean(x),
    "JIRW": jirw(),
    "No instance weights": jirw(instance_weights=False),
    "No feature weights": jirw(feature_weights=False),
    "Neither": jirw(instance_weights=False, feature_weights=False),
    **{f"k = {k}": jirw(n_components=k) for k in (5, 15, 30, 45, 60, 76)},
    "auto": auto,
}
"""Each takes all features, the table of pictures and the rows to learn from, and gives a `Similarity`."""


def features76(viper):
    """A row for each picture."""
    pictures = viper.pictures
    with np.load(viper.root / "features76.npz") as file:
        rows = {name: row for row, name in enumerate(file["identity"])}
        x = np.array([file[camera] for camera in pictures.camera_names])
    return x[pictures.cameras, [rows[pictures.identity_names[person]] for person in pictures.identities]]


def ranks(method, x, viper):
    rankings = []
    for fold in viper.folds:
        rankings += rank_protocol(fold.protocols[0], viper.pictures.identities, method(x, viper.pictures, fold.train))
    return cmc(rankings, RANKS[-1])[RANKS - 1]


def timed(fit, *arguments):
    """Its result, and the milliseconds of the clock and of the processor."""
    clock, processor = time.perf_counter(), time.process_time()
    return fit(*arguments), 1000 * (time.perf_counter() - clock), 1000 * (time.process_time() - processor)


def synthetic(samples, shots, features=200):
    """The arguments of `fit`, with that many samples a camera. Features differ in how noisy they are."""
    rng, ids = np.random.default_rng(0), np.arange(samples) // shots
    people = rng.normal(size=(samples, features))[ids]
    x_a, x_b = (people + rng.normal(size=(2, samples, features)) * np.linspace(0.5, 3, features)).astype(np.float32)
    return x_a, ids, x_b, ids


def print_viper(viper):
    x = features76(viper)
    print("| Method |", *(f"Rank-{rank} |" for rank in RANKS))
    for name, method in METHODS.items():
        print(f"| {name} |", *(f"{share:.1f} |" for share in ranks(method, x, viper)))
    fits, clock, processor = zip(*(timed(fit_jirw, x, viper.pictures, fold.train) for fold in viper.folds), strict=True)
    steps = np.concatenate([np.diff(fit.objective_) for fit in fits])
    print(f"Largest rise of the objective in {len(steps)} steps: {steps.max():.1e} (below 0 is a fall)")
    print(f"Median fit: {np.median(clock):.1f} ms, and {np.median(processor):.1f} ms of processor time")


def print_scaling():
    print("| Synthetic samples a camera | Of each person | Triplets | ms | Processor ms | Peak MB |")
    for samples, shots in (300, 5), (3000, 5), (3000, 50), (13000, 5):
        data = synthetic(samples, shots)
        clock, processor = np.median([timed(JIRW().fit, *data)[1:] for _ in range(3)], axis=0)
        tracemalloc.start()
        JIRW().fit(*data)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        triplets = 2 * samples * shots * (samples - shots)
        print(f"| {samples:,} | {shots} | {triplets:,} | {clock:.0f} | {processor:.0f} | {peak_mb:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("viper", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    with threadpool_limits(arguments.threads):
        print_viper(load_dataset("viper", arguments.viper))
        print_scaling()


if __name__ == "__main__":
    main()

"""Pair metrics that are fitted on synthetic vectors, and bundles that hold them."""

from functools import cache

import numpy as np

from reid_plugin.bundle import Data, Stock, StockManifest, write_manifest, write_pairs
from reid_plugin.config import EmbedderConfig
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.vectors import unit
from reid_plugin.vision.weights import weights_digest

PEOPLE, WIDTH = 120, 128


@cache
def fitted(*cameras, seed=0, width=WIDTH):
    """By default for the vectors of the drawn people. With no cameras it is a single metric."""
    random, views = np.random.default_rng(seed), max(len(cameras), 2)
    identities, places = np.divmod(np.arange(PEOPLE * views), views)
    vectors = random.normal(size=(PEOPLE, width))[identities] + 0.7 * random.normal(size=(len(places), width))
    samples = Samples(Descriptions(unit(vectors.astype(np.float32))), identities, places if cameras else None, cameras)
    return fit_metrics(samples, "jirw")[0]


def pairs_bundle(folder, weights, *cameras, **options):
    """For the stock embedder with those weights."""
    folder.mkdir(exist_ok=True)
    data = Data(dataset="csv", fold=0, people=PEOPLE, pictures=PEOPLE * 2)
    pairs = write_pairs(folder, fitted(*cameras, **options), "jirw", data)
    stock = Stock(
        backend=EmbedderConfig(weights=weights.name).backend, weights=weights.name, sha256=weights_digest(weights)
    )
    write_manifest(folder, StockManifest(embedder=stock, pairs=pairs, licence="None"))
    return folder

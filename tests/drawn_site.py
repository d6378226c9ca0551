"""A whole site in this process, with real feeds, engine and stores, on drawn people."""

import threading
from contextlib import closing, contextmanager

import numpy as np

from reid_plugin.config import DetectorConfig, SiteConfig
from reid_plugin.live.association import Association
from reid_plugin.live.cameras import Cameras
from reid_plugin.live.pairs import Loaded, PairsInUse
from reid_plugin.live.stage import Stage
from reid_plugin.stores.opening import open_store
from tests.api.service import serving
from tests.drawn import BlobDetector, ColourDescriber


class Network:
    """One that a test can break and mend."""

    def __init__(self, run):
        self.run, self.is_broken = run, threading.Event()

    def __call__(self, images_bgr):
        if self.is_broken.is_set():
            raise OSError("broken by the test")
        return self.run(images_bgr)


def find_blobs(images_bgr):
    found = [BlobDetector()(image, 0) for image in images_bgr]
    return [np.column_stack([each.boxes_xyxy, each.scores]) for each in found]


def find_heads(crops_bgr):
    return [np.array([0, 0, 1, 0.2])] * len(crops_bgr)


def embed_colours(crops):
    return ColourDescriber(SiteConfig())([crop_bgr for crop_bgr, _ in crops])


@contextmanager
def drawn_site(url, retention_hours=None):
    cosine = PairsInUse(Loaded(None, None, ColourDescriber.comparison, 0))
    networks = {"detector": Network(find_blobs), "head": Network(find_heads), "embedder": Network(embed_colours)}
    with (
        closing(Association(url, "colours", retention_hours, cosine)) as association,
        closing(
            Cameras(DetectorConfig(size_px=320), *(Stage(*each) for each in networks.items()), association)
        ) as site,
    ):
        site.networks = networks
        yield site


@contextmanager
def drawn_service(url, **http):
    """The same behind the real API. Gives a client with the admin token, whose `site` that is."""
    with (
        drawn_site(url) as site,
        closing(open_store(url)) as store,
        serving(site, lambda: store, **http) as client,
    ):
        client.site = site
        yield client

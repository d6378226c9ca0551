"""Feeds an engine synthetic embeddings: the sum of a site's bias, a camera's bias, a person and per-crop noise."""

import zlib

import numpy as np

from reid_plugin.metric.vectors import unit
from reid_plugin.records import POINT, TrackKey, Tracklet
from reid_plugin.stores.contract import resolve
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking.engine import Engine

FRAME_INTERVAL_S = 0.25


def make_direction(*seed):
    """Return a random (256,) unit vector that depends only on `seed`."""
    return unit(np.random.default_rng(zlib.crc32(repr(seed).encode())).normal(size=256).astype(np.float32))


class SyntheticSite:
    """An engine with its store and a clock. A person is any value with a stable `repr`."""

    def __init__(self, store=None, run="run", time_s=0.0, **engine_options):
        self.store = store or SqliteStore()
        self.engine = Engine(self.store, **engine_options)
        self.run = run
        self.time_s = time_s
        self.tracklet_count = 0

    def observe(
        self, camera, *people, frame_count=8, gap_s=5.0, appearances=None, crop_weight=1.0, left_px=0, score=0.9
    ):
        """Send one tracklet for each of `people`, side by side and `gap_s` after the last frame. Return their keys.

        `appearances` has the person whom the crop of each frame resembles instead.
        """
        keys = [TrackKey(camera, self.run, self.tracklet_count + index + 1) for index in range(len(people))]
        self.tracklet_count += len(people)
        start_s = self.time_s + gap_s
        embeddings = {key: [] for key in keys}
        for frame in range(frame_count):
            self.time_s = start_s + frame * FRAME_INTERVAL_S
            tracklets = []
            for index, (key, person) in enumerate(zip(keys, people, strict=True)):
                embeddings[key].append(
                    self.embed_crop(camera, appearances[frame] if appearances else person, key, frame)
                )
                box_xyxy = (left_px + 200 * index, 0, left_px + 200 * index + 40, 100)
                points = np.array(
                    [(n, start_s + n * FRAME_INTERVAL_S, box_xyxy, score) for n in range(frame + 1)], POINT
                )
                mean = np.mean(embeddings[key], axis=0)
                tracklets.append(Tracklet(key, points, mean, crop_weight * (frame + 1), ended=frame == frame_count - 1))
            self.engine.update(self.time_s, tracklets)
        return keys

    def embed_crop(self, camera, person, *noise_seed):
        bias = 0.5 * make_direction() + 0.3 * make_direction(camera)
        return unit(bias + make_direction(person) + 0.7 * make_direction(*noise_seed))

    def read_tracklets(self, keys):
        """Flush the engine, and return those of `keys` that are stored."""
        self.engine.flush(self.time_s)
        return list(self.store.read(keys))

    def read_identities(self, keys):
        """Flush the engine, and return each key's canonical identity in the store, or None."""
        identities = {tracklet.key: tracklet.identity for tracklet in self.read_tracklets(keys)}
        return [identities.get(key) and resolve(identities[key], self.store.aliases()) for key in keys]


class OrthogonalSite(SyntheticSite):
    """People are the integers up to 255, with orthogonal, noiseless embeddings, so no crop is ambiguous."""

    def embed_crop(self, camera, person, *noise_seed):
        return np.eye(1, 256, person, np.float32)[0]

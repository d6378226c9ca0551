"""Synthetic sites with many people, whose tracklets reach the engine whole."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from reid_plugin.evaluation.open_set import pair_scores
from reid_plugin.metric.vectors import unit
from reid_plugin.records import POINT, TrackKey, Tracklet
from reid_plugin.stores.contract import identities_now
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking.engine import Engine

DIMENSION = 64


class Sighting(NamedTuple):
    time_s: float
    camera: str
    person: int
    is_monochrome: bool = False


class CrowdSite:
    """`noise` is relative to a person's norm. `lighting` is further noise in only four directions."""

    def __init__(self, noise=0.6, lighting=0.0, night_bias=1.1):
        self.store = SqliteStore()
        self.engine = Engine(self.store)
        self.noise, self.lighting, self.night_bias = noise, lighting, night_bias
        self.random = np.random.default_rng(0)
        self.people = unit(self.random.normal(size=(2000, DIMENSION)))
        self.keys, self.sightings, self.counts = [], [], Counter()

    def embed(self, sighting):
        embedding = self.people[sighting.person] + self.noise * unit(self.random.normal(size=DIMENSION))
        embedding[:4] += self.lighting * self.random.normal(size=4) / 2
        embedding += self.night_bias * sighting.is_monochrome * self.people[-1]
        return unit(embedding).astype(np.float32)

    def observe(self, sightings):
        """Send a tracklet for each sighting in time order, and return their identities as first answered."""
        answers = []
        for sighting in sorted(sightings):
            self.counts[sighting.camera] += 1
            key = TrackKey(sighting.camera, "run", self.counts[sighting.camera])
            points = np.array([(0, sighting.time_s, (0, 0, 40, 100), 0.9)], POINT)
            tracklet = Tracklet(
                key, points, self.embed(sighting), 4.0, ended=True, is_monochrome=sighting.is_monochrome
            )
            self.engine.update(sighting.time_s, [tracklet])
            self.keys.append(key)
            self.sightings.append(sighting)
            answers.append(self.engine.get_identity(key))
        return answers

    def score(self):
        """Return the pairwise scores of all final identities."""
        self.engine.flush(self.sightings[-1].time_s)
        return pair_scores([sighting.person for sighting in self.sightings], identities_now(self.store, self.keys))


def schedule_walks(people, cameras=("door", "hall"), interval_s=20.0, travel_s=45.0):
    """Return the sightings of people who pass the cameras in order, one person every `interval_s`."""
    return [
        Sighting(person * interval_s + step * travel_s, camera, person)
        for person in people
        for step, camera in enumerate(cameras)
    ]

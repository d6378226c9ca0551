"""Simulated people on one floor, seen by two cameras. Their vectors are synthetic."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from benchmarks.simulated_site import WIDTH
from reid_plugin.ground import mapped
from reid_plugin.metric.vectors import unit
from reid_plugin.records import POINT, Change, TrackKey, Tracklet
from reid_plugin.stores.contract import identities_now
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.topology import UNKNOWN, Overlap, Topology
from reid_plugin.tracking.engine import Engine
from tests.tracking.synthetic import make_direction

VIEWS = {
    "east": np.array([[60, 10, 40], [0, 12, 200], [0, -0.04, 1]]),
    "north": np.array([[-8, 55, 80], [-22, 0, 520], [0.05, 0, 1]]),
}
"""From metres on the floor, which is 10 by 10, to pixels."""
CORNERS = np.array([(0, 0), (10, 0), (10, 10), (0, 10)], float)
TRUE = Overlap(cameras=("east", "north"), points=np.hstack([mapped(view, CORNERS) for view in VIEWS.values()]).tolist())
KNOWN = Topology(overlaps=(TRUE,))
STEP_S = 0.2


def seen(person, camera, start_s=0.0, seconds=12.0, clock_s=0.0, looks=None, shift_px=0, path=None):
    """One tracklet, whose identity is its person's number and whose number is that too."""
    random, times_s = np.random.default_rng(person if path is None else path), np.arange(0, seconds, STEP_S)
    rates, phases = random.uniform(0.15, 0.35, 2), random.uniform(0, 7, 2)
    feet = mapped(VIEWS[camera], 5 + 4.5 * np.sin(rates * times_s[:, None] + phases))
    feet += np.random.default_rng([person, len(camera)]).normal(shift_px, 2, feet.shape)
    points = np.zeros(len(times_s), POINT)
    points["time_s"], points["score"] = start_s + clock_s + times_s, 0.9
    points["box_xyxy"] = np.tile(feet, 2) + np.array([-20, -100, 20, 0])
    vector = unit((make_direction(person if looks is None else looks) + 0.4 * make_direction(camera, person))[:WIDTH])
    return Tracklet(TrackKey(camera, camera, person), points, vector, 4.0, ended=True, identity=person)


def crowd(people=8, start_s=0.0, first=1, **north):
    """They come 4 s apart, so that about three are in view."""
    starts_s = {person: start_s + 4 * place for place, person in enumerate(range(first, first + people))}
    both = [(seen(each, "east", at_s), seen(each, "north", at_s, **north)) for each, at_s in starts_s.items()]
    return sorted((tracklet for pair in both for tracklet in pair), key=lambda tracklet: tracklet.start_s)


def updates(tracklets):
    """Every third step of each, as its camera would send it."""
    steps = [
        replace(each, points=each.points[:end], weight=min(end / 3, 6), ended=end == len(each.points), identity=None)
        for each in tracklets
        for end in {*range(1, len(each.points), 3), len(each.points)}
    ]
    return [(step.end_s, [step]) for step in sorted(steps, key=lambda step: step.end_s)]


def followed(tracklets, topology=UNKNOWN):
    """The engine afterwards, and each tracklet's identity by its camera and number."""
    engine = Engine(store := SqliteStore())
    engine.set_topology(topology)
    for time_s, steps in updates(tracklets):
        engine.update(time_s, steps)
    engine.flush(time_s)
    keys = [each.key for each in tracklets]
    return engine, {(key.camera, key.number): each for key, each in zip(keys, identities_now(store, keys), strict=True)}


def fill(url, tracklets, embedder):
    with closing(open_store(str(url))) as store:
        store.claim(embedder)
        last_identity = max((each.identity for each in tracklets), default=0)
        store.commit(Change(tracklets, last_identity=last_identity), store.head().revision)

"""Synthetic people in 100 cameras: their vectors, their tracklets, and a store that is full of them."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched

import numpy as np

from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.samples import Samples
from reid_plugin.metric.vectors import unit
from reid_plugin.records import POINT, Change, Floats, TrackKey, Tracklet
from reid_plugin.stores.contract import Store

CAMERAS, EACH, WIDTH, TRAITS = 100, 5, 512, 96
SPAN_S, POINTS, JPEG_BYTES = 72 * 3600, 30, 3000
RANDOM = np.random.default_rng(0)
AXES = (RANDOM.normal(size=(TRAITS, WIDTH)) / np.arange(4, TRAITS + 4)[:, None] ** 0.5).astype(np.float32)
BIASES = unit(RANDOM.normal(size=(CAMERAS + 1, WIDTH))).astype(np.float32)


def sight(person: int, camera: int, random: np.random.Generator, noise: float = 0.6) -> Floats:
    looks = unit(np.random.default_rng(person).normal(size=TRAITS).astype(np.float32) @ AXES)
    pose = unit(random.normal(size=WIDTH).astype(np.float32))
    return unit(looks + 0.5 * BIASES[-1] + 0.3 * BIASES[camera] + noise * pose)


def visit(person: int, run: str, number: int, start_s: float, random: np.random.Generator) -> Tracklet:
    camera, points = int(random.integers(CAMERAS)), np.zeros(POINTS, POINT)
    points["time_s"], points["box_xyxy"], points["score"] = start_s + 0.16 * np.arange(POINTS), (0, 0, 40, 100), 0.9
    key = TrackKey(f"c{camera}", f"{run}{camera}", number)
    return Tracklet(key, points, sight(person, camera, random), 4.0, bytes(JPEG_BYTES), ended=True)


def history(count: int) -> Iterator[Tracklet]:
    """Each identity has five tracklets, and all lie within 72 hours."""
    random = np.random.default_rng(1)
    for number in range(count):
        person, start_s = number // EACH + 1, SPAN_S * number / count
        yield replace(visit(person, "past", number, start_s, random), identity=person, answers=((start_s, person),))


def fill(store: Store, count: int) -> None:
    """Unless it has been filled before."""
    if not store.head().revision:
        for some in batched(history(count), 1000, strict=False):
            store.commit(Change(some, last_identity=some[-1].identity or 0), store.head().revision)


def pair_metrics(cameras: int = 4, people: int = 400) -> PairMetrics:
    """Fitted on other people, who pass the first few cameras."""
    random, (identities, places) = np.random.default_rng(3), np.divmod(np.arange(people * cameras), cameras)
    vectors = np.array([sight(10**9 + each, place, random) for each, place in zip(identities, places, strict=True)])
    names = tuple(f"c{camera}" for camera in range(cameras))
    return fit_metrics(Samples(Descriptions(vectors), identities, places, names), "jirw")[0]

"""A simulated site: people walk a grid of cameras that do not overlap. Its vectors are synthetic."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reid_plugin.metric.vectors import unit
from reid_plugin.records import POINT, Floats, Points, TrackKey, Tracklet

WIDTH, TRAITS = 128, 20
"""Of a vector, and how many numbers tell people apart. With so few there are look-alikes."""
CORRIDORS = 0.8
"""Of the grid's edges."""
LEAVES, MISSED, STOPS, TURNS_BACK = 0.15, 0.1, 0.1, 0.1
"""The chances, at each camera, that somebody leaves the site, is not detected, stops on the way on, and turns back."""
LOOK_S = 0.4


@dataclass(frozen=True)
class Seen:
    person: int
    tracklet: Tracklet


class SimulatedSite:
    def __init__(self, columns: int, rows: int, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self.places = {f"c{column}-{row}": (column, row) for column in range(columns) for row in range(rows)}
        self.travel_s: dict[tuple[str, str], float] = {}
        for first, (x, y) in self.places.items():
            for second in (name for name, place in self.places.items() if place in ((x + 1, y), (x, y + 1))):
                if random.random() < CORRIDORS:
                    self.travel_s[first, second] = self.travel_s[second, first] = random.uniform(5, 45)
        self._traits, self._poses = random.normal(size=(2, TRAITS, WIDTH)) / np.sqrt(TRAITS * WIDTH)
        self._biases = {name: unit(random.normal(size=WIDTH)) for name in ("", *self.places)}

    def footage(self, people: int, every_s: float, seed: int) -> list[Seen]:
        """One tracklet for each visit, in the order in which they end."""
        random, counts, seen = np.random.default_rng([seed, 1]), Counter[str](), []
        for person, start_s in enumerate(np.cumsum(random.exponential(every_s, people))):
            looks = random.normal(size=TRAITS) @ self._traits
            for camera, points in self._visits(start_s, random):
                counts[camera] += 1
                pose = 0.5 * random.normal(size=TRAITS) @ self._poses + 0.6 * unit(random.normal(size=WIDTH))
                vector = unit(looks + pose + 0.5 * self._biases[""] + 0.4 * self._biases[camera]).astype(np.float32)
                key = TrackKey(camera, f"{camera}-{seed}", counts[camera])
                seen.append(Seen(person, Tracklet(key, points, vector, weight=4.0, ended=True)))
        return sorted(seen, key=lambda each: each.tracklet.end_s)

    def _visits(self, time_s: float, random: np.random.Generator) -> Iterator[tuple[str, Points]]:
        pace, camera = random.lognormal(0, 0.15), str(random.choice([first for first, _ in self.travel_s]))
        before = None
        while True:
            ways = [second for first, second in self.travel_s if first == camera]
            onward = [way for way in ways if way != before or random.random() < TURNS_BACK] or ways
            after = None if random.random() < LEAVES else str(random.choice(onward))
            times_s = time_s + np.arange(0, random.uniform(4, 8) * pace, LOOK_S)
            if random.random() > MISSED:
                ends = self._door(camera, before, random), self._door(camera, after, random)
                feet = np.linspace(*ends, len(times_s))
                boxes = np.tile(feet, 2) + np.array([-20, -100, 20, 0])
                yield camera, np.array([(0, *each, 0.9) for each in zip(times_s, boxes, strict=True)], POINT)
            if after is None:
                return
            stop_s = random.exponential(60) * (random.random() < STOPS)
            time_s = times_s[-1] + self.travel_s[camera, after] * pace * random.lognormal(0, 0.1) + stop_s
            before, camera = camera, after

    def _door(self, camera: str, toward: str | None, random: np.random.Generator) -> Floats:
        way = np.subtract(self.places[toward or camera], self.places[camera])
        return np.array([640, 400]) + way * (600, 280) + random.normal(0, 25, 2)

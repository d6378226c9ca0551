"""Writes what was learned as one self-contained page. It holds no picture of anybody."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import shortest_path

from reid_plugin.learning.lesson import Lesson
from reid_plugin.outputs.pages import page_environment, write_page
from reid_plugin.pairing import pages as pair_pages
from reid_plugin.pairing.summary import gain
from reid_plugin.records import Floats, folded_name
from reid_plugin.topology import Route, pair_key, route_key

RADIUS, NODE_RADIUS = 100, 5
BINS = 30
SPREADS_SHOWN = 6


@dataclass(frozen=True)
class _Graph:
    """Cameras on a circle around the origin, with neighbours near each other."""

    places: dict[str, Floats]

    @classmethod
    def of(cls, lesson: Lesson) -> _Graph:
        names = list(dict.fromkeys(map(folded_name, [*lesson.cameras, *lesson.topology.cameras])))
        ties = np.zeros((len(names), len(names)))
        for cameras in lesson.topology.neighbours:
            ties[tuple(map(names.index, route_key(cameras)))] = 1
        order = np.arange(len(names))
        if len(names) > 3:  # Classical scaling of the hops between them gives each camera a direction.
            squares = np.minimum(shortest_path(ties, directed=False), len(names)) ** 2
            centring = np.eye(len(names)) - 1 / len(names)
            order = np.arctan2(*np.linalg.eigh(centring @ squares @ centring)[1][:, :2].T).argsort().argsort()
        angles = 2 * np.pi * order / max(len(names), 1)
        return cls(dict(zip(names, -RADIUS * np.column_stack([np.cos(angles), np.sin(angles)]), strict=True)))

    def place(self, camera: str) -> list[float]:
        return list(self.places[folded_name(camera)].round(1).tolist())

    def path(self, cameras: tuple[str, str], bend: float = 0) -> str:
        """From the edge of one camera's dot to the other's. A bend keeps the two directions apart."""
        start, end = (self.places[name] for name in route_key(cameras))
        way = (end - start) / np.hypot(*(end - start))
        middle = (start + end) / 2 + bend * way[::-1] * (1, -1)
        points = start + way * 1.5 * NODE_RADIUS, middle, end - way * 1.5 * NODE_RADIUS
        return "M{:.1f},{:.1f} Q{:.1f},{:.1f} {:.1f},{:.1f}".format(*np.concatenate(points))


def write_lesson(lesson: Lesson, path: Path) -> None:
    times_s = {route_key(each.route.cameras): each.times_s for each in lesson.survey.routes}
    people = {pair_key(cameras): count for cameras, count in lesson.survey.people.items()}

    def bars(route: Route) -> list[float]:
        """The heights of a histogram around its usual time, in percent."""
        edges_s = route.travel_s + route.spread_s * np.linspace(-SPREADS_SHOWN, SPREADS_SHOWN, BINS + 1)
        counts = np.histogram(times_s.get(route_key(route.cameras), []), edges_s)[0]
        return list((100 * counts / counts.max(initial=1)).round().tolist())

    environment = page_environment(*(Path(file).with_name("templates") for file in (__file__, pair_pages.__file__)))
    environment.filters.update(
        bars=bars,
        gain=gain,
        walks=lambda route: len(times_s.get(route_key(route.cameras), [])),
        people=lambda cameras: people.get(pair_key(cameras), 0),
    )
    cameras = {folded_name(camera): camera for camera in [*lesson.topology.cameras, *lesson.cameras]}.values()
    page = environment.get_template("lesson.html")
    write_page(page.render(lesson=lesson, cameras=cameras, graph=_Graph.of(lesson), dot=NODE_RADIUS), path)

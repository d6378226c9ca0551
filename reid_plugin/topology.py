"""How a site's cameras lie to each other. Configs state it, and bundles keep it, in this one form."""

from collections.abc import Collection
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from reid_plugin.records import Floats, folded_name
from reid_plugin.section import Section

MAX_PIXELS = 100_000
MAX_POINTS = 100
MIN_POINTS = 4
MIN_OFF_LINE = 1e-3
MAX_TRAVEL_S = 86_400


def _different(cameras: tuple[str, str]) -> tuple[str, str]:
    if len(pair_key(cameras)) < 2:
        raise ValueError("names one camera twice. Name two")
    return cameras


Pair = Annotated[tuple[str, str], AfterValidator(_different)]
Pixels = Annotated[float, Field(ge=-MAX_PIXELS, le=MAX_PIXELS)]


def pair_key(cameras: tuple[str, str]) -> frozenset[str]:
    """The same for either order and any spelling."""
    return frozenset(map(folded_name, cameras))


def route_key(cameras: tuple[str, str]) -> tuple[str, str]:
    return folded_name(cameras[0]), folded_name(cameras[1])


class Overlap(Section):
    """Two cameras that see some of the same floor."""

    cameras: Pair
    clock_offset_s: float = Field(0, ge=-MAX_TRAVEL_S, le=MAX_TRAVEL_S)
    """How much more the second camera's clock shows than the first's, at one instant."""
    points: tuple[tuple[Pixels, Pixels, Pixels, Pixels], ...] = Field((), max_length=MAX_POINTS)
    """Spots on the floor, as x and y in the first picture and in the second. They enclose what both cameras see."""
    error: float = Field(0.1, ge=0.01, le=1)
    """By how many body heights a person's feet miss the place that those give, at the median."""

    @field_validator("points")
    @classmethod
    def _span_a_floor(cls, points: tuple[tuple[float, ...], ...]) -> tuple[tuple[float, ...], ...]:
        if points and not (len(points) >= MIN_POINTS and all(map(_is_spread, np.hsplit(np.array(points), 2)))):
            raise ValueError(f"do not span a floor. Give {MIN_POINTS} or more spots, with no three on a line")
        if points and not _is_seen_from_above(np.array(points)):
            raise ValueError("are not one floor. Check that each spot is the same in both pictures, in the same order")
        return points

    def from_camera(self, camera: str) -> Overlap:
        """The same overlap, with that camera as its first."""
        if folded_name(camera) == folded_name(self.cameras[0]):
            return self
        points = tuple((*point[2:], *point[:2]) for point in self.points)
        turned = {"cameras": self.cameras[::-1], "clock_offset_s": -self.clock_offset_s, "points": points}
        return self.model_copy(update=turned)


class Door(Section):
    """Where people's feet are as they leave a picture or enter it, in its pixels."""

    x: Pixels
    y: Pixels
    radius: float = Field(gt=0, le=MAX_PIXELS)


class Route(Section):
    """People walk from the first camera to the second, unseen on the way."""

    cameras: Pair
    travel_s: float = Field(ge=-MAX_TRAVEL_S, le=MAX_TRAVEL_S)
    """The usual time from the last sight in one to the first in the other, by their own clocks."""
    spread_s: float = Field(default_factory=lambda route: 1 + abs(route.get("travel_s", 0)) / 4, ge=0.1)
    share: float = Field(0.5, gt=0, le=1)
    """Of those who go on from the first camera."""
    exit: Door | None = None
    entry: Door | None = None


class Topology(Section):
    overlaps: tuple[Overlap, ...] = ()
    apart: tuple[Pair, ...] = ()
    """Cameras that never show one person at once."""
    routes: tuple[Route, ...] = ()

    @field_validator("overlaps", "routes")
    @classmethod
    def _are_distinct(cls, entries: tuple[Overlap | Route, ...]) -> tuple[Overlap | Route, ...]:
        keys = {(route_key if isinstance(each, Route) else pair_key)(each.cameras) for each in entries}
        if len(keys) < len(entries):
            raise ValueError("has the same cameras twice. Remove one entry")
        return entries

    @field_validator("apart")
    @classmethod
    def _do_not_overlap(cls, apart: tuple[tuple[str, str], ...], others: ValidationInfo) -> tuple[tuple[str, str], ...]:
        overlapping = {pair_key(each.cameras) for each in others.data.get("overlaps", ())}
        if any(pair_key(pair) in overlapping for pair in apart):
            raise ValueError("has a pair that is also under overlaps. Remove one of them")
        return apart

    def __bool__(self) -> bool:
        return bool(self.overlaps or self.apart or self.routes)

    @property
    def cameras(self) -> Collection[str]:
        return {folded_name(camera): camera for pair in (*self.apart, *self.neighbours) for camera in pair}.values()

    @property
    def neighbours(self) -> list[tuple[str, str]]:
        return [overlap.cameras for overlap in self.overlaps] + [route.cameras for route in self.routes]

    def overlap(self, cameras: tuple[str, str]) -> Overlap | None:
        found = (each for each in self.overlaps if pair_key(each.cameras) == pair_key(cameras))
        return next((each.from_camera(cameras[0]) for each in found), None)

    def over(self, other: Topology) -> Topology:
        """All that this one says, and what the other adds without contradicting it."""
        overlapping, apart = {pair_key(each.cameras) for each in self.overlaps}, set(map(pair_key, self.apart))
        routed = {route_key(each.cameras) for each in self.routes}
        overlaps = [
            (other.overlap(each.cameras) or each).model_copy(update=each.model_dump(exclude_unset=True))
            for each in self.overlaps
        ]
        settled = overlapping | apart
        routes = [each for each in other.routes if route_key(each.cameras) not in routed]
        return Topology(
            overlaps=(*overlaps, *(each for each in other.overlaps if pair_key(each.cameras) not in settled)),
            apart=(*self.apart, *(pair for pair in other.apart if pair_key(pair) not in settled)),
            routes=(*self.routes, *(each for each in routes if pair_key(each.cameras) not in overlapping)),
        )


UNKNOWN = Topology()


def _is_seen_from_above(points: Floats) -> bool:
    """Whether a homography fits that has no horizon between the spots."""
    import cv2  # Every command reads a config, and few have points.

    first, second = np.hsplit(points, 2)
    homography = cv2.findHomography(first, second)[0]
    return homography is not None and len(np.unique(np.sign(first @ homography[2, :2] + homography[2, 2]))) == 1


def _is_spread(spots_xy: Floats) -> bool:
    """Whether they are not all on one line, even without any one of them."""
    rests = (np.delete(spots_xy, row, axis=0) for row in range(len(spots_xy)))
    extents = (np.linalg.svd(rest - rest.mean(axis=0), compute_uv=False) for rest in rests)
    return all(across > MIN_OFF_LINE * along for along, across in extents)

"""Writes report.html: one self-contained page that shows who was in which camera, and when.

All times are seconds on one clock. Above 1e8 they are Unix time and are shown in UTC; otherwise they are shown
relative to the earliest camera start.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

import numpy as np
from jinja2 import Environment

from reid_plugin.outputs.pages import page_environment, write_page
from reid_plugin.outputs.palette import identity_colour

MAX_PEOPLE = 500
MAX_PICTURES = 2000
MAX_JOURNEY_STEPS = 24

_UNIX_TIME_FROM_S = 1e8
_DAY_S = 86_400
_TICK_STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)
_MAX_TICKS = 9
_OCCUPANCY_BINS = 200
_SAME_VISIT_GAP_S = 1.0


@dataclass(frozen=True)
class CameraSummary:
    """One source. `video` is the path of its annotated MP4, relative to the report, if there is one."""

    name: str
    file_name: str
    start_s: float
    end_s: float
    frames: int
    size_wh: tuple[int, int]
    video: str | None


@dataclass(frozen=True)
class Visit:
    """A time in view of one of the report's cameras, from its first frame to its last.

    The page joins a camera's visits that overlap or are at most a second apart.
    """

    camera: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Picture:
    """A crop of a person, about 128 pixels tall."""

    camera: str
    time_s: float
    jpeg: bytes


@dataclass(frozen=True)
class Person:
    """An identity, left out of the page if it has no visits. `seen_before` means known from an earlier run."""

    identity: int
    seen_before: bool
    visits: Sequence[Visit]
    pictures: Sequence[Picture]


@dataclass(frozen=True)
class Report:
    """A run. `notes` are things that the reader must know, and `seconds` is the processing time."""

    cameras: Sequence[CameraSummary]
    people: Sequence[Person]
    notes: Sequence[str]
    seconds: float


def write_report(report: Report, path: Path) -> None:
    """Writes the page, with at most `MAX_PEOPLE` people and `MAX_PICTURES` pictures. It says so where it cuts."""
    write_page(_render(report), path)


@dataclass(frozen=True)
class _Axis:
    """The stretch of time that the page covers: where a time lies on it, and how it is written."""

    start_s: float
    span_s: float

    @classmethod
    def covering(cls, cameras: Sequence[CameraSummary]) -> _Axis:
        start_s = min((camera.start_s for camera in cameras), default=0.0)
        end_s = max((camera.end_s for camera in cameras), default=0.0)
        return cls(start_s, max(end_s - start_s, 1.0))

    @property
    def dated(self) -> bool:
        return self.start_s > _UNIX_TIME_FROM_S

    @property
    def crosses_midnight(self) -> bool:
        return self.dated and self.start_s // _DAY_S != (self.start_s + self.span_s) // _DAY_S

    def percent(self, time_s: float) -> float:
        return round(min(max(100 * (time_s - self.start_s) / self.span_s, 0), 100), 2)

    def day(self, time_s: float) -> str:
        return _utc(time_s, "%d %b").lstrip("0")

    def clock(self, time_s: float) -> str:
        if self.dated:
            return _utc(time_s, "%H:%M:%S")
        minutes, seconds = divmod(max(int(round(time_s - self.start_s, 3)), 0), 60)
        if self.span_s < 3600:
            return f"{minutes}:{seconds:02}"
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"

    def moment(self, time_s: float) -> str:
        return f"{self.day(time_s)} {self.clock(time_s)}" if self.crosses_midnight else self.clock(time_s)

    def ticks(self) -> list[tuple[float, str]]:
        """Gives round times, each as its position in percent and its label."""
        least_s = self.span_s / _MAX_TICKS
        step_s = next((step for step in _TICK_STEPS_S if step >= least_s), math.ceil(least_s / _DAY_S) * _DAY_S)
        first_s = math.ceil(self.start_s / step_s) * step_s if self.dated else self.start_s
        times_s = (first_s + index * step_s for index in range(_MAX_TICKS + 1))
        return [(self.percent(at), self._tick_label(at, step_s)) for at in times_s if at <= self.start_s + self.span_s]

    def _tick_label(self, time_s: float, step_s: int) -> str:
        if not self.dated:
            return self.clock(time_s)
        if time_s % _DAY_S == 0:
            return self.day(time_s)
        return _utc(time_s, "%H:%M" if step_s >= 60 else "%H:%M:%S")

    def bars(self, visits: Iterable[Visit]) -> str:
        """Draws visits as an SVG path, 100 wide and 1 tall. Gaps too thin to see are closed, to bound its length."""
        visible = _join(visits, max_gap_s=self.span_s / 400)
        edges = ((self.percent(visit.start_s), self.percent(visit.end_s)) for visit in visible)
        return "".join(f"M{left} 0H{right}V1H{left}z" for left, right in edges)

    def occupancy(self, visits: Sequence[Visit]) -> list[int]:
        """Gives the most visits under way at once, in each of `_OCCUPANCY_BINS` equal parts of the axis."""
        starts_s = np.sort([visit.start_s for visit in visits])
        ends_s = np.sort([visit.end_s for visit in visits])
        edges_s = self.start_s + self.span_s * np.arange(_OCCUPANCY_BINS) / _OCCUPANCY_BINS
        # The count only rises at a start, so a bin's peak is at a start or at its left edge.
        times_s = np.concatenate([edges_s, starts_s])
        counts = np.searchsorted(starts_s, times_s, "right") - np.searchsorted(ends_s, times_s, "left")
        peaks = np.zeros(_OCCUPANCY_BINS, dtype=int)
        np.maximum.at(peaks, np.maximum(np.searchsorted(edges_s, times_s, "right") - 1, 0), counts)
        return [int(peak) for peak in peaks]


@dataclass(frozen=True)
class _Story:
    """A person's visits, joined and in order of time."""

    person: Person
    journey: list[Visit]
    by_camera: dict[str, list[Visit]]
    in_view_s: float

    @classmethod
    def of(cls, person: Person) -> _Story:
        by_camera = {name: _join(visits, _SAME_VISIT_GAP_S) for name, visits in _by_camera(person.visits).items()}
        journey = sorted((visit for visits in by_camera.values() for visit in visits), key=lambda v: v.start_s)
        in_view_s = sum(visit.end_s - visit.start_s for visit in _join(journey, max_gap_s=0))
        return cls(person, journey, by_camera, in_view_s)


def _by_camera(visits: Iterable[Visit]) -> dict[str, list[Visit]]:
    """Groups visits, with the cameras in order of first arrival."""
    groups = defaultdict(list)
    for visit in sorted(visits, key=lambda visit: (visit.start_s, visit.camera)):
        groups[visit.camera].append(visit)
    return dict(groups)


def _join(visits: Iterable[Visit], max_gap_s: float) -> list[Visit]:
    """Joins visits, given in order of their starts, across gaps of up to `max_gap_s`."""
    joined: list[Visit] = []
    for visit in visits:
        if joined and visit.start_s - joined[-1].end_s <= max_gap_s:
            last = joined[-1]
            joined[-1] = Visit(last.camera, last.start_s, max(last.end_s, visit.end_s))
        else:
            joined.append(visit)
    return joined


def _most_telling(stories: Sequence[_Story]) -> list[_Story]:
    """Chooses the people to show, and puts them in order of first arrival."""
    ranked = sorted(stories, key=lambda story: (len(story.by_camera) == 1, -story.in_view_s, story.person.identity))
    return sorted(ranked[:MAX_PEOPLE], key=lambda story: (story.journey[0].start_s, story.person.identity))


def _share_pictures(people: Sequence[Person]) -> dict[int, list[Picture]]:
    """Deals out `MAX_PICTURES`, a round at a time over people, and within a person over cameras."""
    offers: list[tuple[int, int, Picture]] = []
    for person in people:
        offers += [(turn, person.identity, picture) for turn, picture in enumerate(_cameras_in_turn(person.pictures))]
    shares: dict[int, list[Picture]] = {person.identity: [] for person in people}
    for _, identity, picture in sorted(offers, key=lambda offer: offer[0])[:MAX_PICTURES]:
        shares[identity].append(picture)
    return shares


def _cameras_in_turn(pictures: Iterable[Picture]) -> list[Picture]:
    """Orders pictures so that every camera's first comes before any camera's second."""
    taken: Counter[str] = Counter()
    rounds = defaultdict(list)
    for picture in pictures:
        rounds[taken[picture.camera]].append(picture)
        taken[picture.camera] += 1
    return [picture for turn in rounds.values() for picture in turn]


def _duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.1f} s".replace(".0", "")
    whole_s = round(seconds)
    parts = {"h": whole_s // 3600, "min": whole_s // 60 % 60, "s": whole_s % 60 if whole_s < 3600 else 0}
    return " ".join(f"{amount:,} {unit}" for unit, amount in parts.items() if amount)


def _utc(time_s: float, pattern: str) -> str:
    return datetime.fromtimestamp(time_s, UTC).strftime(pattern)


def _environment() -> Environment:
    environment = page_environment()
    environment.filters.update(
        duration=_duration,
        utc=_utc,
        colour=lambda identity: f"#{bytes(identity_colour(identity)).hex()}",
        relative_url=lambda path: f"./{quote(os.fsencode(path))}",
    )
    return environment


def _render(report: Report) -> str:
    axis = _Axis.covering(report.cameras)
    stories = [_Story.of(person) for person in report.people if person.visits]
    shown = _most_telling(stories)
    pictures = _share_pictures([story.person for story in shown])
    # Occupancy must not bridge gaps, or one person stepping out as another steps in would count as two.
    presences = _by_camera(
        visit for story in stories for own in _by_camera(story.person.visits).values() for visit in _join(own, 0)
    )
    template = _environment().get_template("report.html")
    return template.render(
        report=report,
        axis=axis,
        ticks=axis.ticks(),
        everyone=len(stories),
        crossers=sum(len(story.by_camera) > 1 for story in stories),
        visitors=Counter(camera for story in stories for camera in story.by_camera),
        footage_s=sum(camera.end_s - camera.start_s for camera in report.cameras),
        camera_keys={camera.name: f"c{index}" for index, camera in enumerate(report.cameras)},
        occupancy={camera.name: axis.occupancy(presences.get(camera.name, [])) for camera in report.cameras},
        shown=shown,
        pictures=pictures,
        pictures_shown=sum(map(len, pictures.values())),
        pictures_offered=sum(len(story.person.pictures) for story in shown),
        max_steps=MAX_JOURNEY_STEPS,
    )

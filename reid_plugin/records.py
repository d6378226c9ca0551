"""The frozen data types that the layers hand to each other."""

import math
import unicodedata
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

POINT = np.dtype([("frame", "<i8"), ("time_s", "<f8"), ("box_xyxy", "<f4", 4), ("score", "<f4")])
"""One detection of a tracklet. Stores keep these bytes, so the layout is part of their format."""
Points = NDArray[np.void]
MAX_NAME_LENGTH = 200
SMALLEST_PERSON_PX = 60
"""In the source. Smaller people are tracked when they are found, but no effort is made for them."""
PERSON_NAMES = ("person", "people", "pedestrian", "human")
"""What detectors call the class."""


@dataclass(frozen=True)
class Detections:
    """The people in one frame: (n, 4) boxes in its pixels, and (n,) scores from 0 to 1."""

    boxes_xyxy: Floats
    scores: Floats
    head_boxes: Floats | None = None
    """From a detector that finds heads too: what a head locator would give for the boxes' crops."""


@lru_cache(4096)
def folded_name(camera: str) -> str:
    """Names that differ only in case or in how an accent is encoded are one camera, as on many disks one file."""
    return unicodedata.normalize("NFC", camera).casefold()


class TrackKey(NamedTuple):
    """Names a tracklet for good. A run is one unbroken reading of one camera, and counts its tracklets from 1."""

    camera: str
    run: str
    number: int


def track_id(key: TrackKey) -> str:
    """Its name within its camera, for callers."""
    return f"{key.run}.{key.number}"


def track_key(camera: str, track: str) -> TrackKey:
    run, _, number = track.partition(".")
    return TrackKey(camera, run, int(number))


@dataclass(frozen=True)
class Pin:
    """An operator has settled who a tracklet is. It is part of the tracklet, so it is copied and deleted with it."""

    identity: int
    """The one that it had then. After a merge, this tells the two sides apart."""
    split_from: tuple[int, ...] = ()
    """The identities that operators have taken it out of."""
    is_inherited: bool = False
    """Whether the engine has handed it on to a tracklet that came after the correction."""


@dataclass(frozen=True, eq=False)
class Tracklet:
    """One person, followed in one camera for as long as there was no doubt."""

    key: TrackKey
    points: Points = field(repr=False)
    vector: Floats = field(repr=False)
    """The weighted mean of its crops' unit vectors, with the camera's bias still in it."""
    weight: float
    """The sum of those weights. A clear, whole, confident crop weighs about 1."""
    picture_jpeg: bytes = field(default=b"", repr=False)
    ended: bool = False
    identity: int | None = None
    answers: tuple[tuple[float, int | None], ...] = ()
    """Each identity that callers were told, with the event time from which it held."""
    pin: Pin | None = None
    is_monochrome: bool = False
    """Whether its camera delivered no color, as in infrared mode. A tracklet ends when that mode changes."""
    is_static: bool = False
    """Whether it shows a static figure, such as a poster, which gets no identity."""
    is_published: bool = True
    """Whether events have announced `identity`. A new assignment is published once it has settled."""
    published_identity: int | None = None
    """While `is_published` is false, the identity that events announced last."""
    is_identity_announced: bool = True
    """Whether `identity` has had its `new` event, for this tracklet or another. It is true once `is_published` is."""

    def with_assignment(self, source: Tracklet | None) -> Tracklet:
        """Return this tracklet with the identity, history, label and publication state of `source`, or with none."""
        return replace(self, **{name: getattr(source or Tracklet, name) for name in _ASSIGNMENT_FIELDS})

    @property
    def is_vouched_for(self) -> bool:
        """Whether an operator has settled who it is."""
        return self.pin is not None and not self.pin.is_inherited

    @property
    def start_s(self) -> float:
        return float(self.points["time_s"][0])

    @property
    def end_s(self) -> float:
        return float(self.points["time_s"][-1])

    @property
    def outline(self) -> Outline:
        side = self.pin.identity if self.pin else None
        times_s = self.start_s, self.end_s
        return Outline(
            self.key, *times_s, self.vector, self.weight, self.identity, self.ended, side, self.is_monochrome
        )


_ASSIGNMENT_FIELDS = ("identity", "answers", "pin", "is_published", "published_identity", "is_identity_announced")


class Outline(NamedTuple):
    """What an identity's looks need of a stored tracklet. It is read several times as fast as the whole."""

    key: TrackKey
    start_s: float
    end_s: float
    vector: Floats
    weight: float
    identity: int | None
    ended: bool
    side: int | None
    """The identity in its pin."""
    is_monochrome: bool = False


@dataclass(frozen=True)
class Recording:
    """A file or folder that has been read into a store, by which it is recognised when it comes again."""

    digest: str
    camera: str
    run: str
    settings: str
    """Fingerprints how it was read. Other settings give other tracklets."""
    start_s: float
    frame_times_s: Floats = field(repr=False)
    """The event time of each frame that was read."""
    complete: bool = False
    damage: str | None = None


class Span(NamedTuple):
    """When a tracklet was seen."""

    key: TrackKey
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Filter:
    """Where and when somebody must have been seen. No cameras means any."""

    cameras: tuple[str, ...] = ()
    since_s: float = -math.inf
    until_s: float = math.inf

    def passes(self, camera: str, start_s: float, end_s: float) -> bool:
        is_in_time = end_s >= self.since_s and start_s <= self.until_s
        return is_in_time and (not self.cameras or folded_name(camera) in self._folded)

    @cached_property
    def _folded(self) -> set[str]:
        return set(map(folded_name, self.cameras))


ANYWHERE = Filter()


@dataclass(frozen=True)
class Presence:
    """An identity that has tracklets in a store: how many, and those that ended first and last."""

    identity: int
    count: int
    first: Span
    last: Span


EventKind = Literal["new", "identified", "entered", "split", "merged", "erased"]


@dataclass(frozen=True)
class Event:
    """Something that callers should know of, stored with the change that caused it."""

    kind: EventKind
    time_s: float
    identity: int | None
    """None when a split leaves a tracklet pending."""
    key: TrackKey | None = None
    previous: int | None = None
    """The identity that was merged away, or that a tracklet was split from."""


@dataclass(frozen=True)
class AuditEntry:
    """Who did something to the people in a store. It holds nothing of those people but their numbers."""

    time_s: float
    action: Literal["search", "merge", "split", "erase", "labels", "backup", "restore"]
    actor: str
    identities: tuple[int, ...] = ()


@dataclass(frozen=True)
class Head:
    """Where a store stands."""

    revision: int = 0
    last_identity: int = 0
    """The highest identity ever given, even if it is gone."""
    end_s: float = 0.0
    """The latest event time ever stored."""
    deleted_at: int = 0
    """The last revision that deleted tracklets."""


@dataclass(frozen=True)
class Change:
    """What one commit writes: all of it, or nothing."""

    tracklets: Sequence[Tracklet] = ()
    """Added, or put in place of those with the same keys."""
    aliases: Mapping[int, int] = field(default_factory=dict)
    """Merged identities, each with the one that it is now part of."""
    last_identity: int = 0
    recordings: Sequence[Recording] = ()
    dropped_runs: Sequence[str] = ()
    """Runs whose tracklets and recording are deleted."""
    events: Sequence[Event] = ()
    audit: Sequence[AuditEntry] = ()
    keeps_ages: bool = False
    """Whether the tracklets that it replaces expire when they would have, and not a whole retention from now."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Tells a commit that is sent again, after a lost reply, from a new one."""

    @property
    def end_s(self) -> float:
        """The latest event time in it."""
        ends = [tracklet.end_s for tracklet in self.tracklets]
        ends += [float(recording.frame_times_s.max(initial=0)) for recording in self.recordings]
        return max(ends, default=0.0)

"""What callers are told. Identities are the site's numbers; track ids and times are the caller's own."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

from reid_plugin.site import Status
from reid_plugin.verdict import Verdict

type TrackId = Hashable | None
Kind = Literal["new", "confirmed", "merged", "split", "moved", "erased"]


@dataclass(frozen=True, slots=True)
class Answer:
    """Who a box shows. While the status is `unavailable`, the identity is the last that was known, if any."""

    identity: int | None = None
    status: Status | Literal["unavailable"] = "pending"
    confidence: float | None = None


@dataclass(frozen=True, slots=True)
class Track:
    """A stretch of one of the caller's tracks that shows one person, from its first frame's time to its last's."""

    camera: str
    track_id: TrackId
    start: float
    end: float
    identity: int | None


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    time: float
    identity: int | None
    """None when a split leaves a track pending."""
    camera: str | None = None
    track_id: TrackId = None
    """None for the cameras of other callers."""
    previous: int | None = None
    """The identity that was merged away, or that the track was split from."""
    previous_camera: str | None = None
    """Where somebody has moved from."""


@dataclass(frozen=True, slots=True)
class Visit:
    camera: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class Match:
    identity: int
    confidence: float
    visits: list[Visit]
    """Those that pass the search's filters, in time order."""
    last_camera: str
    last_time: float
    """Where and when they were last seen, whatever the filters."""


@dataclass(frozen=True, slots=True)
class Found:
    """The answer to a search."""

    identity: int | None
    """That of the first match if `verdict` is "match", and otherwise None."""
    matches: list[Match]
    """The likeliest first."""
    box_xyxy: tuple[float, float, float, float] | None
    """Who was looked for, in the upright photo. None if it shows nobody."""
    message: str | None
    verdict: Verdict = "nobody"
    """One of "match", "uncertain" and "nobody", by the first match's confidence."""

"""Which tracklet each of the caller's tracks was part of, and when."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from reid_plugin.plugin.told import Answer, Track, TrackId
from reid_plugin.records import TrackKey

MAX_STRETCHES = 100_000
MAX_GAP_S = 2.5
"""After a longer absence, an id may have been given to somebody else."""
MAX_UNLOOKED_S = 0.2
"""A track begins up to one look before its first tracklet."""


@dataclass(eq=False, slots=True)
class Followed:
    """A tracklet as its camera knows it."""

    track_id: TrackId
    sampled_from_s: float
    """When its sampling began, or began anew."""
    answer: Answer = field(default_factory=Answer)
    keys: tuple[TrackKey, ...] = ()
    """Its names in the store. It gets another when the service restarts."""
    needs_crops: bool = False
    """Whether the site lacks those since `sampled_from_s`, after a restart or a drop."""


@dataclass(eq=False, slots=True)
class Stretch:
    """Successive frames in which one of the caller's ids was in one tracklet, or in none."""

    camera: str
    run: str
    track_id: TrackId
    followed: Followed | None
    start_s: float
    end_s: float


class History:
    """Any thread may call it."""

    def __init__(self) -> None:
        self._stretches: deque[Stretch] = deque(maxlen=MAX_STRETCHES)
        self._lock = threading.Lock()

    def add(self, stretch: Stretch) -> Stretch:
        with self._lock:
            self._stretches.append(stretch)
        return stretch

    def tracks(self, look_up: Callable[[list[TrackKey]], list[int | None]]) -> list[Track]:
        with self._lock:
            stretches = list(self._stretches)
        keys = list(dict.fromkeys(key for each in stretches if each.followed for key in each.followed.keys))
        identities = dict(zip(keys, look_up(keys), strict=True))
        by_id: dict[object, list[Track]] = {}
        for each in stretches:
            known = reversed(each.followed.keys) if each.followed else ()
            identity = next(filter(None, map(identities.get, known)), None)
            track = Track(each.camera, each.track_id, each.start_s, each.end_s, identity)
            # Boxes without ids have only their identity to tell them apart.
            by_id.setdefault((each.run, each.track_id, each.track_id is None and identity), []).append(track)
        tracks = [track for parts in by_id.values() for track in _joined(_bridged(_joined(parts)))]
        return sorted(tracks, key=lambda track: (track.start, track.camera))


def _joined(parts: Sequence[Track]) -> list[Track]:
    tracks: list[Track] = []
    for part in parts:
        if tracks and tracks[-1].identity == part.identity and _meet(tracks[-1], part):
            tracks[-1] = replace(tracks[-1], end=max(tracks[-1].end, part.end))
        else:
            tracks.append(part)
    return tracks


def _bridged(parts: Sequence[Track]) -> list[Track]:
    """A moment without an answer goes to the person whom the same id showed on both sides of it."""
    tracks = list(parts)
    for place, part in enumerate(parts):
        sides = [each for each in parts[max(place - 1, 0) : place + 2] if each is not part and _meet(each, part)]
        is_brief = part.end - part.start <= (MAX_GAP_S if len(sides) == 2 else MAX_UNLOOKED_S)
        if part.identity is None and is_brief and len({side.identity for side in sides}) == 1:
            tracks[place] = replace(part, identity=sides[0].identity)
    return tracks


def _meet(one: Track, other: Track) -> bool:
    return max(one.start, other.start) - min(one.end, other.end) <= MAX_GAP_S

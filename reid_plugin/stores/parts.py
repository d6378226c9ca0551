"""A store's content on its way to another store, with the times from which its retention counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reid_plugin.records import AuditEntry, Event, Recording, TrackKey, Tracklet


class StoredTracklet(NamedTuple):
    revision: int
    written_s: float
    tracklet: Tracklet


class StoredRecording(NamedTuple):
    written_s: float
    recording: Recording


class StoredAlias(NamedTuple):
    merged: int
    kept: int
    written_s: float


class StoredEvent(NamedTuple):
    number: int
    written_s: float
    event: Event


class Counters(NamedTuple):
    """What only ever rises."""

    revision: int
    last_identity: int
    end_s: float
    deleted_at: int
    lost_event: int
    """The highest number that a listener can no longer count on finding."""
    last_event: int


@dataclass(frozen=True)
class Ledger:
    """What describes a store as a whole."""

    counters: Counters
    embedder: str | None
    retention_hours: float | None
    audit: Sequence[tuple[int, AuditEntry]]


@dataclass(frozen=True)
class Part:
    """A piece of a dump. The last one, and no other, has the ledger."""

    tracklets: Sequence[StoredTracklet] = ()
    """Added, or put in place of those from earlier parts."""
    deleted: Sequence[TrackKey] = ()
    """Tracklets of earlier parts that have gone since."""
    recordings: Sequence[StoredRecording] = ()
    aliases: Sequence[StoredAlias] = ()
    events: Sequence[StoredEvent] = ()
    ledger: Ledger | None = None

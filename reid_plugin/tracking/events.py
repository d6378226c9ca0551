"""Builds the events that announce assignments and merges.

The publication state is part of each stored tracklet, and is committed with the events. So any writer may publish an
assignment, and none can publish it again.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from reid_plugin.records import Event, EventKind, TrackKey, Tracklet
from reid_plugin.stores.contract import Store, resolve

ABSENCE_S = 30.0
"""An identity that a camera has not seen for this long enters it again."""


def mark_published(tracklet: Tracklet) -> Tracklet:
    """Return `tracklet` with nothing left to announce."""
    return replace(tracklet, is_published=True, published_identity=None, is_identity_announced=True)


class EventBuilder:
    """Collects the events of one commit."""

    def __init__(
        self,
        store: Store,
        aliases: Mapping[int, int],
        unannounced: Iterable[int],
        get_last_seen_s: Callable[[int, str], float],
    ) -> None:
        """Start with no events.

        Args:
            store: Has the earlier merges.
            aliases: The commit's merges.
            unannounced: The identities that have had no `new` event.
            get_last_seen_s: Returns when an identity's last published tracklet in a camera ended, or minus infinity.
        """
        self.events: list[Event] = []
        self.unannounced = set(unannounced)
        """Those that have no `new` event in `events` either."""
        self._store = store
        self._aliases = aliases
        self._get_last_seen_s = get_last_seen_s
        self._last_seen_s: dict[tuple[int, str], float] = {}

    def add_merges(self, time_s: float, keys: Mapping[int | None, TrackKey]) -> None:
        """Announce the commit's merges, except those of identities that were never announced.

        Args:
            time_s: The event time.
            keys: A tracklet of each unannounced identity that is merged into, for its `new` event.
        """
        for merged, canonical in self._aliases.items():
            if merged not in self.unannounced:
                self._announce_identity(canonical, time_s, keys.get(canonical))
                self.events.append(Event("merged", time_s, canonical, previous=merged))

    def add_assignments(self, tracklets: Iterable[Tracklet]) -> None:
        """Announce the identities of those `tracklets` that are unpublished, each at the time since which it holds."""
        unpublished = [tracklet for tracklet in tracklets if not tracklet.is_published]
        for tracklet in sorted(unpublished, key=lambda tracklet: tracklet.answers[-1][0]):
            time_s = tracklet.answers[-1][0]
            identity = tracklet.identity
            previous = tracklet.published_identity
            if previous is not None:
                previous = resolve(previous, {**self._store.aliases([previous]), **self._aliases})
            if identity == previous:
                continue
            if identity is not None:
                self._announce_identity(identity, time_s, tracklet.key)
            kind: EventKind = "identified" if previous is None else "split"
            self.events.append(Event(kind, time_s, identity, tracklet.key, previous))
            if identity is not None and self._record_sighting(identity, tracklet) < tracklet.start_s - ABSENCE_S:
                self.events.append(Event("entered", time_s, identity, tracklet.key))

    def _announce_identity(self, identity: int, time_s: float, key: TrackKey | None) -> None:
        if identity in self.unannounced:
            self.unannounced.remove(identity)
            self.events.append(Event("new", time_s, identity, key))

    def _record_sighting(self, identity: int, tracklet: Tracklet) -> float:
        """Return when the tracklet's camera saw `identity` last, according to the events before this one."""
        key = identity, tracklet.key.camera
        last_seen_s = max(self._get_last_seen_s(*key), self._last_seen_s.get(key, -math.inf))
        self._last_seen_s[key] = max(last_seen_s, tracklet.end_s)
        return last_seen_s

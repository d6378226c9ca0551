"""Places sources on a store's clock, recognises those that it has seen, and keeps one reading of each."""

import math
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from reid_plugin.errors import UserError
from reid_plugin.records import Change, Head, Recording
from reid_plugin.replay.sources import Source
from reid_plugin.stores.contract import StaleRevisionError, Store

PAUSE_S = 60
"""Between what a store holds and the undated footage that follows it."""


@dataclass(frozen=True)
class Reading:
    """What is to be done with a source: nothing if its recording is complete, and otherwise to fill it."""

    source: Source
    recording: Recording
    replaces: Sequence[Recording] = ()
    """Earlier readings of the same footage. They stay in the store until this one has done better."""


def begin(sources: Sequence[Source], settings: str, store: Store) -> list[Reading]:
    """Take each source's stored recording if it is complete and was read alike, or else store a new, empty one."""
    while True:
        head = store.head()
        earlier = _earlier_readings(sources, store)
        common_s = _common_start_s(sources, earlier, head)
        readings = []
        for number, (source, known) in enumerate(zip(sources, earlier, strict=True)):
            start_s = common_s + source.offset_s if source.date_s is None else source.date_s
            how = f"{settings} {source.config.fps} {start_s:.3f}"
            run = f"{head.revision:012}-{number:03}-{uuid.uuid4().hex[:8]}"  # Runs sort in the order of their start.
            new = Recording(source.footage.digest, source.camera, run, how, start_s, np.empty(0))
            alike = [Reading(source, each) for each in known if each.complete and each.settings == how]
            readings.append(alike[0] if alike else Reading(source, new, known))
        with suppress(StaleRevisionError):
            if empty := [reading.recording for reading in readings if not reading.recording.complete]:
                store.commit(Change(recordings=empty), head.revision)
            return readings


def end(readings: Sequence[Reading], done: Sequence[Recording], store: Store) -> None:
    """Keep what was read in place of the earlier readings, unless it is partial and one of those is complete.

    Raises:
        UserError: A recording was deleted meanwhile, so results that were taken from the store may lack some of it.
    """
    # All or none: old and new readings give the same people different numbers.
    is_worse = not all(each.complete for each in done) and any(old.complete for new in readings for old in new.replaces)
    while True:
        revision = store.head().revision
        kept, dropped, lost = [], [], []
        for reading, recording in zip(readings, done, strict=True):
            if all(stored.run != recording.run for stored in store.recordings(recording.digest)):
                lost.append(reading.source.footage.path)
                dropped.append(recording.run)
            elif reading.recording.complete:
                continue
            elif is_worse:
                dropped.append(recording.run)
            else:
                kept.append(recording)
                dropped += [earlier.run for earlier in reading.replaces]
        with suppress(StaleRevisionError):
            store.commit(Change(recordings=kept, dropped_runs=dropped), revision)
            break
    if lost:
        raise UserError(f"Another run replaced or expired {lost[0]} in the store {store.name}. Run this one again.")


def _earlier_readings(sources: Sequence[Source], store: Store) -> list[list[Recording]]:
    """Footage is recognised under any name. Given as two cameras at once, it has readings under two names."""
    taken = {(source.footage.digest, source.camera) for source in sources}
    earlier = []
    for source in sources:
        stored = store.recordings(digest := source.footage.digest)
        names = [each.camera for each in stored]
        free = [name for name in names if (digest, name) not in taken]
        name = free[0] if free and source.camera not in names else source.camera
        taken.add((digest, name))
        earlier.append([each for each in stored if each.camera == name])
    return earlier


def _common_start_s(sources: Sequence[Source], earlier: Sequence[Sequence[Recording]], head: Head) -> float:
    """When undated sources begin: with the dated ones, or where they began before, or after all that is stored."""
    dates_s = [source.date_s for source in sources if source.date_s is not None]
    before_s = [known[0].start_s - source.offset_s for source, known in zip(sources, earlier, strict=True) if known]
    after_s = math.ceil(head.end_s) + PAUSE_S if head.end_s else 0
    return min(dates_s or before_s or [after_s - min(0, *(source.offset_s for source in sources))])

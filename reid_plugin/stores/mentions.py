"""Which identities a record names. Erasing finds records by them, and an alias outlives all that name it."""

from reid_plugin.records import Change, Event, Tracklet


def in_answers(tracklet: Tracklet) -> set[int]:
    return {identity for _, identity in tracklet.answers if identity is not None}


def in_event(event: Event) -> set[int]:
    return {identity for identity in (event.identity, event.previous) if identity is not None}


def in_change(change: Change) -> set[int]:
    identities = {tracklet.identity for tracklet in change.tracklets if tracklet.identity is not None}
    return identities.union(*map(in_answers, change.tracklets), *map(in_event, change.events))

"""Operators' merges and splits. Each is one commit of manual labels, which every engine replicates from the store."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from reid_plugin.errors import UserError
from reid_plugin.records import (
    AuditEntry,
    Change,
    Event,
    Head,
    Pin,
    Presence,
    Span,
    TrackKey,
    Tracklet,
    folded_name,
    track_id,
)
from reid_plugin.stores.contract import NoIdentityError, StaleRevisionError, Store, StoreError, find_presence
from reid_plugin.tracking.events import EventBuilder, mark_published
from reid_plugin.tracking.gallery.gallery import WINDOW_SIZE

MAX_LABELS_PER_CAMERA = 2 * WINDOW_SIZE
"""Every engine has compacted an identity's older tracklets, so those stay together without a label."""
COMMIT_TIMEOUT_S = 20.0


class CorrectionError(UserError):
    """A correction contradicts the present identities."""


def merge_identities(store: Store, first_identity: int, second_identity: int, actor: str) -> int:
    """Merge two identities permanently, and return the older one, which remains.

    If the engine has merged them already, it can no longer undo that.

    Raises:
        CorrectionError: They are the same number, or one camera saw both at once.
        NoIdentityError: One of them is not in the store.
        StoreError: The store is unavailable, or every commit conflicted for `COMMIT_TIMEOUT_S`.
    """
    if first_identity == second_identity:
        raise CorrectionError(
            f"Identity {first_identity} cannot be merged with itself. Name the person's other identity."
        )

    def build_change(state: Head, snapshots: Sequence[_IdentitySnapshot]) -> Change:
        canonical, merged = sorted(snapshots, key=lambda snapshot: snapshot.identity)
        labeled = list((canonical.label_tracklets() | merged.label_tracklets()).values())
        now_s = time.time()
        other_identities = sorted({first_identity, second_identity} - {canonical.identity})
        audit = [AuditEntry(now_s, "merge", actor, (canonical.identity, *other_identities))]
        events = canonical.build_unpublished_events(store)
        if canonical.identity == merged.identity:
            return Change(labeled, events=events, audit=audit)
        _check_no_overlap(canonical, merged)
        events += merged.build_unpublished_events(store)
        events.append(Event("merged", now_s, canonical.identity, previous=merged.identity))
        return Change(labeled, {merged.identity: canonical.identity}, events=events, audit=audit)

    change = _commit_correction(store, [first_identity, second_identity], (), build_change)
    return change.audit[0].identities[0]


def split_identity(store: Store, identity: int, keys: Collection[TrackKey], actor: str) -> int:
    """Move the tracklets `keys` of `identity` permanently to a new identity, and return that.

    Raises:
        CorrectionError: `keys` is not a non-empty, proper subset of the identity's tracklets.
        NoIdentityError: `identity` is not in the store.
        StoreError: The store is unavailable, or every commit conflicted for `COMMIT_TIMEOUT_S`.
    """
    selected_keys = {_normalize_key(key): key for key in keys}

    def build_change(state: Head, snapshots: Sequence[_IdentitySnapshot]) -> Change:
        (source,) = snapshots
        _check_selection(source, selected_keys)
        new_identity = state.last_identity + 1
        now_s = time.time()
        moved = [_move_tracklet(tracklet, source.identity, new_identity) for tracklet in source.selected]
        events = source.build_unpublished_events(store)
        events.append(Event("new", now_s, new_identity, moved[0].key))
        events += [Event("split", now_s, new_identity, tracklet.key, source.identity) for tracklet in moved]
        return Change(
            [*source.label_tracklets().values(), *moved],
            last_identity=new_identity,
            events=events,
            audit=[AuditEntry(now_s, "split", actor, (source.identity, new_identity))],
        )

    return _commit_correction(store, [identity], selected_keys, build_change).last_identity


@dataclass(frozen=True)
class _IdentitySnapshot:
    """What a correction reads of one identity."""

    summary: Presence
    spans: list[Span]
    selected: list[Tracklet]
    """Its tracklets that the operator has selected."""
    reassignable: list[Tracklet]
    """Its other tracklets that an engine could still reassign."""

    @classmethod
    def from_store(cls, store: Store, identity: int, selected_keys: Collection[TrackKey]) -> _IdentitySnapshot:
        """Read `identity`, or the one that it was merged into. `selected_keys` are normalized."""
        summary = find_presence(store, identity)
        if not summary:
            raise NoIdentityError(identity)
        spans = store.spans(summary.identity, limit=summary.count)
        keys = sorted(span.key for span in spans)
        selected = [key for key in keys if _normalize_key(key) in selected_keys]
        unselected = [key for key in keys if _normalize_key(key) not in selected_keys]
        reassignable = []
        for _, camera_keys in groupby(unselected, lambda key: key.camera):
            reassignable += list(camera_keys)[-MAX_LABELS_PER_CAMERA:]
        return cls(summary, spans, list(store.read(selected)), list(store.read(reassignable)))

    @property
    def identity(self) -> int:
        return self.summary.identity

    def label_tracklets(self) -> dict[TrackKey, Tracklet]:
        """Return the reassignable tracklets that no operator has labeled yet, published and with a manual label."""
        labeled = {}
        for tracklet in self.reassignable:
            if not tracklet.is_vouched_for:
                label = Pin(tracklet.pin.identity if tracklet.pin else self.identity)
                labeled[tracklet.key] = replace(mark_published(tracklet), pin=label)
        return labeled

    def build_unpublished_events(self, store: Store) -> list[Event]:
        """Return the events of its unsettled assignments, which subscribers need before those of the correction."""
        tracklets = [*self.selected, *self.reassignable]
        unpublished = [replace(tracklet, identity=self.identity) for tracklet in tracklets if not tracklet.is_published]
        unpublished_keys = {tracklet.key for tracklet in unpublished}

        def get_last_seen_s(identity: int, camera: str) -> float:
            spans = [span for span in self.spans if span.key.camera == camera and span.key not in unpublished_keys]
            return max((span.end_s for span in spans), default=-math.inf)

        is_announced = all(tracklet.is_identity_announced for tracklet in unpublished)
        builder = EventBuilder(store, {}, [] if is_announced else [self.identity], get_last_seen_s)
        builder.add_assignments(unpublished)
        return builder.events

    def is_stale(self, store: Store, written_keys: set[TrackKey]) -> bool:
        """Return whether the commits that wrote `written_keys` have changed the identity."""
        has_written_tracklet = any(span.key in written_keys for span in self.spans)
        return has_written_tracklet or find_presence(store, self.identity) != self.summary


def _commit_correction(
    store: Store,
    identities: Sequence[int],
    selected_keys: Collection[TrackKey],
    build_change: Callable[[Head, Sequence[_IdentitySnapshot]], Change],
) -> Change:
    """Commit the result of `build_change` and return it. After a conflict it is built again."""
    deadline_s = time.monotonic() + COMMIT_TIMEOUT_S
    for state, snapshots in _iterate_snapshots(store, identities, selected_keys):
        change = replace(build_change(state, snapshots), keeps_ages=True)
        with suppress(StaleRevisionError):
            store.commit(change, state.revision)
            return change
        if time.monotonic() > deadline_s:
            break
    raise StoreError(
        f"The store {store.name} has been too busy for {COMMIT_TIMEOUT_S:g} s. Nothing has changed: try again."
    )


def _iterate_snapshots(
    store: Store, identities: Sequence[int], selected_keys: Collection[TrackKey]
) -> Iterator[tuple[Head, list[_IdentitySnapshot]]]:
    """Yield the store's latest state without end, each time with snapshots that are valid for it.

    Only stale snapshots cause a new read. A frequent visitor takes longer to read than a busy site takes to commit,
    so reading after every commit would starve the correction.
    """
    state = store.head()
    while True:
        snapshots = [_IdentitySnapshot.from_store(store, identity, selected_keys) for identity in identities]
        is_stale = False
        while not is_stale:
            yield state, snapshots
            previous_state = state
            state = store.head()
            written_keys = set(store.keys_since(previous_state.revision))
            has_deletions = state.deleted_at != previous_state.deleted_at
            is_stale = has_deletions or any(snapshot.is_stale(store, written_keys) for snapshot in snapshots)


def _check_no_overlap(first: _IdentitySnapshot, second: _IdentitySnapshot) -> None:
    """Raise `CorrectionError` if one camera saw both identities at once."""
    identities = {span: snapshot.identity for snapshot in (first, second) for span in snapshot.spans}
    spans = sorted(identities, key=lambda span: (span.key.camera, span.key.run, span.start_s))
    overlaps = []
    for earlier, later in pairwise(spans):
        is_same_run = (earlier.key.camera, earlier.key.run) == (later.key.camera, later.key.run)
        if is_same_run and later.start_s <= earlier.end_s and identities[earlier] != identities[later]:
            overlaps.append((earlier, later))
    if overlaps:
        # The longest overlap is the least likely to come from a wrongly assigned fragment.
        earlier, later = max(overlaps, key=lambda pair: min(span.end_s for span in pair) - pair[1].start_s)
        raise CorrectionError(
            f"Identities {first.identity} and {second.identity} are two people: camera {earlier.key.camera} saw both "
            f"at once, in tracks {track_id(earlier.key)} of {identities[earlier]} and {track_id(later.key)} of "
            f"{identities[later]}. If one of those tracks shows somebody else, split it off first."
        )


def _check_selection(source: _IdentitySnapshot, selected_keys: Mapping[TrackKey, TrackKey]) -> None:
    """Raise `CorrectionError` unless some, but not all, of the tracklets of `source` are selected, and no others.

    `selected_keys` maps each normalized key to the operator's spelling.
    """
    found_keys = {_normalize_key(tracklet.key) for tracklet in source.selected}
    for normalized_key, key in selected_keys.items():
        if normalized_key not in found_keys:
            raise CorrectionError(
                f"Identity {source.identity} has no track {track_id(key)} in camera {key.camera}. "
                "It may have moved or expired: list the identity's tracks again."
            )
    if not 0 < len(source.selected) < len(source.spans):
        raise CorrectionError(
            f"That is {'every' if selected_keys else 'no'} track of identity {source.identity}. Name only those that "
            "show somebody else. To give all of them to another identity, merge the two."
        )


def _move_tracklet(tracklet: Tracklet, source_identity: int, new_identity: int) -> Tracklet:
    """Return `tracklet` with `new_identity` as its published assignment and its manual label."""
    # The assignment starts after the tracklet, in its camera's time, so the live assignments stay as they were.
    last_time_s = max([tracklet.end_s, *(time_s for time_s, _ in tracklet.answers)])
    split_from = tracklet.pin.split_from if tracklet.pin else ()
    return replace(
        mark_published(tracklet),
        identity=new_identity,
        answers=(*tracklet.answers, (math.nextafter(last_time_s, math.inf), new_identity)),
        pin=Pin(new_identity, (*split_from, source_identity)),
    )


def _normalize_key(key: TrackKey) -> TrackKey:
    return key._replace(camera=folded_name(key.camera))

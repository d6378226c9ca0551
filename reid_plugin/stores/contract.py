"""What every store does."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from reid_plugin.errors import UserError
from reid_plugin.records import AuditEntry, Change, Event, Head, Outline, Presence, Recording, Span, TrackKey, Tracklet
from reid_plugin.stores.parts import Part

FORMAT_VERSION = 3
PREVIOUS_FORMAT = 2
"""It lacks the indexes by camera and by last sight. Opening a store adds them."""
REMEMBERED_COMMITS = 10_000
MAX_EVENTS = 100_000
MAX_AUDIT_ENTRIES = 100_000
MAX_IDLE_ALIASES = 100
"""Past this many, an identity's aliases expire like other records, or a regular's would pile up for ever."""
PAGE = 256
EXPIRY_PAUSE_S = 0.025
"""Each page of expiry moves the revision on. With no pause between them, no writer's decision would be in time."""


class StaleRevisionError(Exception):
    """Another writer has committed since the revision that a decision was made on."""


class StoreError(UserError):
    """The store cannot be reached, read or written."""


class NoStoreError(StoreError):
    def __init__(self, name: str) -> None:
        super().__init__(f"There is no store at {name}. Name one that `track` or `serve` has written to.")


class OutdatedStoreError(StoreError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The store {name} has format {PREVIOUS_FORMAT}, and was opened without leave to upgrade it.")


class StoreReplacedError(StoreError):
    """The store was emptied, or another has taken its place. It must be opened again."""


class NoIdentityError(UserError):
    def __init__(self, identity: int) -> None:
        super().__init__(f"There is no identity {identity}. It may have expired or been erased: see /v1/identities.")


class Store(Protocol):
    @property
    def name(self) -> str:
        """Its place, for messages. It holds no password."""

    def claim(self, embedder: str) -> str:
        """Tie the store to an embedder's fingerprint, unless it is tied already. Returns the one that it is tied to."""

    def embedder(self) -> str | None:
        """The fingerprint that the store is tied to, if any."""

    def retention_hours(self, hours: float | None) -> float | None:
        """The retention that was last given, now or before. A run without the site's config must not shorten it."""

    def head(self) -> Head: ...

    def commit(self, change: Change, revision: int) -> int:
        """Write a change that was decided at `revision`, and return the new revision.

        Raises `StaleRevisionError` if the store has moved on. Sending the same change again does nothing.
        Runs are dropped first, so one change can replace a run.
        """

    def keys_since(self, revision: int) -> list[TrackKey]:
        """The tracklets that were written after a revision, sorted."""

    def keys_of_run(self, run: str) -> list[TrackKey]:
        """A run's tracklets, sorted, which is the order in which they started."""

    def read(self, keys: Sequence[TrackKey]) -> Iterator[Tracklet]:
        """Those of the tracklets that exist, a page at a time, with identities as written: see `aliases`."""

    def absent(self, keys: Sequence[TrackKey]) -> list[TrackKey]:
        """Those of some tracklets that do not exist."""

    def outlines(self, revision: int) -> Iterator[Outline]:
        """Those of all tracklets that were last written at or before a revision, in the order that reads fastest."""

    def aliases(self, of: Collection[int] | None = None) -> dict[int, int]:
        """Every merged identity, with the one that it is part of now. Or only where either is among some."""

    def recordings(self, digest: str) -> list[Recording]:
        """The readings of one file, in the order of their runs."""

    def expire(self, age_s: float) -> None:
        """Delete what was last written more than `age_s` ago by the store's clock.

        A recording goes as a whole, with its oldest part. Events go too, and the aliases of identities that are gone.
        The revision moves on if tracklets or recordings were deleted. It works in steps, and others write in between.
        """

    def identities(self, after: int = 0, limit: int = PAGE, camera: str | None = None) -> list[Presence]:
        """The identities above a number that have tracklets, in order. A merged one's tracklets count for its heir.

        With a camera, under any spelling, only those that have a tracklet of it.
        """

    def recent(self, offset: int = 0, limit: int = PAGE, camera: str | None = None) -> list[Presence]:
        """The same identities, but the one that any camera saw last comes first."""

    def spans(self, identity: int, offset: int = 0, limit: int = PAGE) -> list[Span]:
        """An identity's tracklets, with those of the identities merged into it. The one that ended last comes first."""

    def events(self, after: int, limit: int = PAGE) -> list[tuple[int, Event]]:
        """The events above a number, each with its own. Numbers rise from 1, and are never given twice."""

    def event_range(self) -> tuple[int, int]:
        """The highest number that has expired or been pushed out by newer events, and the highest ever given."""

    def hold_cursor(self, name: str, holder: str, lease_s: float, number: int | None = None) -> int | None:
        """Take or keep the turn to read events under a name, for `lease_s`. Returns the last one that is done with.

        A new name starts at the latest event. `number` moves it on, unless another holder has had a turn since.
        Returns None while another's turn lasts. The revision stays, and cursors are no part of a dump.
        """

    def erase(self, identity: int, actor: str) -> int:
        """Delete a person, under any of their numbers: tracklets, aliases and events. Returns how many tracklets went.

        Pending tracklets that were once given one of those numbers go too. If none went, nothing has changed.
        Otherwise it leaves an audit entry and an `erased` event, and the revision moves on.
        """

    def scrub(self) -> str:
        """Clear the store's files of what has been deleted. Returns a sentence on whether, or when, it is gone."""

    def weaknesses(self) -> list[str]:
        """The settings under which acknowledged identities can be lost, each as a sentence with its fix."""

    def audit(self, entry: AuditEntry) -> None: ...

    def audit_entries(self, after: int = 0, limit: int = PAGE) -> list[tuple[int, AuditEntry]]:
        """Numbered like events. They do not expire, but the latest `MAX_AUDIT_ENTRIES` push out the rest."""

    def dump(self) -> Iterator[Part]:
        """Parts that add up to the whole store as it was at one moment, though others go on writing."""

    def load(self, parts: Iterable[Part]) -> None:
        """Fill a store that holds no people from a dump. Its audit entries and cursors stay. No counter goes back.

        If this fails, the store is as it was, or else refuses all work but another `load`.
        """

    def close(self) -> None: ...


def occupied(name: str) -> StoreError:
    return StoreError(f"The store {name} holds people. Restore into a new file or an empty Redis database.")


def check_format(name: str, version: int) -> None:
    if version not in (PREVIOUS_FORMAT, FORMAT_VERSION):
        fix = "Upgrade reid-plugin, or use another store" if version > FORMAT_VERSION else "Start a new store"
        known = f"{PREVIOUS_FORMAT} and {FORMAT_VERSION}"
        raise StoreError(f"The store {name} has format {version}, and this release reads only formats {known}. {fix}.")


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turns a failure to decode a store's bytes into a message."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise StoreError(f"The store {name} holds a damaged record. Restore a backup, or use another store.") from error


def identities_now(store: Store, keys: Sequence[TrackKey]) -> list[int | None]:
    """Who some tracklets are after all merges. None for one that is pending, or not in the store."""
    written = {tracklet.key: tracklet.identity for tracklet in store.read(keys)}
    aliases = store.aliases(set(filter(None, written.values())))
    return [identity and resolve(identity, aliases) for identity in map(written.get, keys)]


def erased_since(store: Store, after: int) -> tuple[set[int], int]:
    """All numbers of those whom the audit log shows as erased after an entry, and its last entry's own number."""
    identities = set[int]()
    while entries := store.audit_entries(after):
        identities.update(number for _, entry in entries if entry.action == "erase" for number in entry.identities)
        after = entries[-1][0]
    return identities, after


def resolve(identity: int, aliases: dict[int, int]) -> int:
    """The identity that a possibly merged one is part of now."""
    while identity in aliases:
        identity = aliases[identity]
    return identity


def find_presence(store: Store, identity: int) -> Presence | None:
    """That of the identity, or of the one that it is now part of, even if it is merged during the call."""
    while True:
        for presence in store.identities(after=identity - 1, limit=1):
            if presence.identity == identity:
                return presence
        heir = resolve(identity, store.aliases([identity]))
        if heir == identity:
            return None
        identity = heir

"""The steps from which commits, deletions and restores are made. The caller holds the transaction."""

from collections.abc import Iterable, Sequence

from reid_plugin.records import AuditEntry, Event
from reid_plugin.stores import codec, contract, mentions
from reid_plugin.stores.parts import StoredAlias, StoredEvent, StoredRecording, StoredTracklet
from reid_plugin.stores.sqlite.database import PAGE_BYTES, Database


def heir(db: Database, identity: int) -> int:
    return int(db.value("SELECT kept FROM aliases WHERE merged = ?", identity) or identity)


def names_of_run(db: Database, run: str, limit: int = -1) -> list[str]:
    prefix = codec.run_prefix(run)
    return db.column("SELECT name FROM tracklets WHERE name > ? AND name < ? LIMIT ?", prefix, prefix + "~", limit)


def put_tracklet(db: Database, stored: StoredTracklet, *, keeps_age: bool = False) -> None:
    tracklet = stored.tracklet
    owner = None if tracklet.identity is None else heir(db, tracklet.identity)
    name, camera = codec.encode_key(tracklet.key), codec.encode_camera(tracklet.key.camera)
    db.rows(
        "INSERT INTO tracklets VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (name) DO UPDATE SET "
        "(revision, written_s, owner, start_s, end_s) = "
        "(excluded.revision, iif(?, written_s, excluded.written_s), excluded.owner, excluded.start_s, excluded.end_s)",
        *(name, stored.revision, stored.written_s, owner, tracklet.start_s, tracklet.end_s, camera, keeps_age),
    )
    row = db.value("SELECT id FROM tracklets WHERE name = ?", name)
    db.rows("REPLACE INTO contents VALUES (?, zeroblob(?), ?)", row, PAGE_BYTES, codec.encode_tracklet(tracklet))
    db.rows("DELETE FROM answers WHERE id = ?", row)
    for identity in mentions.in_answers(tracklet) if owner is None else ():
        db.rows("INSERT INTO answers VALUES (?, ?)", row, identity)


def delete_tracklets(db: Database, names: Sequence[str]) -> None:
    """Delete tracklets as part of the present revision."""
    for name in names:
        db.rows("DELETE FROM tracklets WHERE name = ?", name)
    if names:
        db.rows("UPDATE head SET deleted_at = revision")


def put_recording(db: Database, stored: StoredRecording) -> None:
    recording = stored.recording
    db.rows(
        "INSERT INTO recordings VALUES (?, ?, ?, ?) "
        "ON CONFLICT (run) DO UPDATE SET digest = excluded.digest, data = excluded.data",
        *(recording.run, recording.digest, stored.written_s, codec.encode_recording(recording)),
    )


def merge(db: Database, alias: StoredAlias) -> None:
    """Aliases point straight at their heir, so that any one of them can expire without breaking a chain."""
    merged, kept = heir(db, alias.merged), heir(db, alias.kept)
    if merged != kept:
        db.rows("UPDATE aliases SET kept = ? WHERE kept = ?", kept, merged)
        db.rows("INSERT INTO aliases VALUES (?, ?, ?)", merged, kept, alias.written_s)
        db.rows("UPDATE tracklets SET owner = ? WHERE owner = ?", kept, merged)


def renew_aliases(db: Database, identities: Iterable[int], written_s: float) -> None:
    for identity in identities:
        db.rows("UPDATE aliases SET written_s = ? WHERE merged = ?", written_s, identity)


def put_event(db: Database, stored: StoredEvent) -> None:
    event = stored.event
    name = event.key and codec.encode_key(event.key)
    db.rows(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
        *(stored.number, stored.written_s, event.identity, event.previous, name, codec.encode_entry(event)),
    )


def append_event(db: Database, event: Event, written_s: float) -> None:
    last, count = db.rows("SELECT last_event, event_count FROM head")[0]
    put_event(db, StoredEvent(last + 1, written_s, event))
    if count >= contract.MAX_EVENTS:
        lose_events(db, db.value("SELECT min(number) FROM events"))


def lose_events(db: Database, up_to: int) -> None:
    db.rows("DELETE FROM events WHERE number <= ?", up_to)
    db.rows("UPDATE head SET lost_event = max(lost_event, ?)", up_to)


def append_audit(db: Database, entry: AuditEntry, least_number: int = 1) -> None:
    number = max(least_number, (db.value("SELECT max(number) FROM audit") or 0) + 1)
    db.rows("INSERT INTO audit VALUES (?, ?)", number, codec.encode_entry(entry))
    db.rows("DELETE FROM audit WHERE number <= ?", number - contract.MAX_AUDIT_ENTRIES)

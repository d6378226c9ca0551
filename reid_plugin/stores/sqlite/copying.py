"""A whole store, out of a file and into one."""

from collections.abc import Generator, Iterable

from reid_plugin.stores import codec
from reid_plugin.stores.contract import decoding, occupied
from reid_plugin.stores.parts import Counters, Ledger, Part, StoredAlias, StoredEvent, StoredRecording, StoredTracklet
from reid_plugin.stores.sqlite import tables
from reid_plugin.stores.sqlite.database import Database


def dump(db: Database) -> Generator[Part]:
    with db.transaction("DEFERRED"), decoding(db.name):
        for page in db.pages("tracklets JOIN contents USING (id)", "id", "revision, written_s, data"):
            yield Part(
                [StoredTracklet(revision, at_s, codec.decode_tracklet(data)) for _, revision, at_s, data in page]
            )
        for page in db.pages("recordings", "rowid", "written_s, data"):
            kept = [StoredRecording(written_s, codec.decode_recording(data)) for _, written_s, data in page if data]
            yield Part(recordings=kept)
        for page in db.pages("aliases", "merged", "kept, written_s"):
            yield Part(aliases=[StoredAlias(*row) for row in page])
        for page in db.pages("events", "number", "written_s, data"):
            yield Part(events=[StoredEvent(number, at_s, codec.decode_event(data)) for number, at_s, data in page])
        *counters, embedder, hours = db.rows(
            f"SELECT {', '.join(Counters._fields)}, embedder, retention_hours FROM head"
        )[0]
        audit = db.rows("SELECT number, data FROM audit ORDER BY number")
        entries = [(number, codec.decode_audit_entry(data)) for number, data in audit]
        yield Part(ledger=Ledger(Counters(*counters), embedder, hours, entries))


def load(db: Database, parts: Iterable[Part]) -> None:
    with db.transaction():
        if db.value("SELECT 1 FROM tracklets LIMIT 1"):
            raise occupied(db.name)
        tables.lose_events(db, db.value("SELECT last_event FROM head"))
        for table in ("commits", "recordings", "aliases"):
            db.rows(f"DELETE FROM {table}")
        for part in parts:
            _load_part(db, part)


def _load_part(db: Database, part: Part) -> None:
    for tracklet in part.tracklets:
        tables.put_tracklet(db, tracklet)
    tables.delete_tracklets(db, [codec.encode_key(key) for key in part.deleted])
    for recording in part.recordings:
        tables.put_recording(db, recording)
    for alias in part.aliases:
        tables.merge(db, alias)
    for event in part.events:
        tables.put_event(db, event)
    if ledger := part.ledger:
        for counter, value in ledger.counters._asdict().items():
            db.rows(f"UPDATE head SET {counter} = max({counter}, ?)", value)
        db.rows("UPDATE head SET embedder = ?, retention_hours = ?", ledger.embedder, ledger.retention_hours)
        for number, entry in ledger.audit:
            tables.append_audit(db, entry, number)

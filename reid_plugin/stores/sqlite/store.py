"""The contract, on SQLite."""

import json
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path

from reid_plugin.records import AuditEntry, Change, Event, Head, Outline, Presence, Recording, Span, TrackKey, Tracklet
from reid_plugin.stores import codec, contract, mentions
from reid_plugin.stores.contract import EXPIRY_PAUSE_S, PAGE, StaleRevisionError, decoding
from reid_plugin.stores.parts import Part, StoredAlias, StoredRecording, StoredTracklet
from reid_plugin.stores.sqlite import copying, deleting, tables
from reid_plugin.stores.sqlite.database import Database


class SqliteStore:
    """Threads and processes of one machine can share it. With no path, it lives in memory."""

    def __init__(
        self, path: Path | None = None, *, create: bool = True, upgrade: bool = True, timeout_s: float | None = None
    ) -> None:
        self._db = Database(path, "create" if create else "write", timeout_s, upgrade=upgrade)
        self.name = self._db.name
        self._scrubbed_at = 0

    def claim(self, embedder: str) -> str:
        self._db.rows("UPDATE head SET embedder = coalesce(embedder, ?)", embedder)
        return str(self.embedder())

    def embedder(self) -> str | None:
        return self._db.value("SELECT embedder FROM head") or None

    def retention_hours(self, hours: float | None) -> float | None:
        if hours is not None:
            self._db.rows("UPDATE head SET retention_hours = ?", hours)
        return hours or self._db.value("SELECT retention_hours FROM head")

    def head(self) -> Head:
        return Head(*self._db.rows("SELECT revision, last_identity, end_s, deleted_at FROM head")[0])

    def commit(self, change: Change, revision: int) -> int:
        db, new = self._db, revision + 1
        with db.transaction():
            if db.value("SELECT token FROM commits WHERE revision = ?", new) == change.token:
                return new
            if self.head().revision != revision:
                raise StaleRevisionError
            db.rows("INSERT INTO commits VALUES (?, ?)", new, change.token)
            db.rows("DELETE FROM commits WHERE revision <= ?", new - contract.REMEMBERED_COMMITS)
            db.rows(
                "UPDATE head SET revision = ?, last_identity = max(last_identity, ?), end_s = max(end_s, ?)",
                *(new, change.last_identity, change.end_s),
            )
            self._write(change, new, time.time())
        return new

    def keys_since(self, revision: int) -> list[TrackKey]:
        return self._keys(self._db.column("SELECT name FROM tracklets WHERE revision > ?", revision))

    def keys_of_run(self, run: str) -> list[TrackKey]:
        return self._keys(tables.names_of_run(self._db, run))

    def read(self, keys: Sequence[TrackKey]) -> Iterator[Tracklet]:
        query = "SELECT data FROM json_each(?), tracklets, contents WHERE name = value AND contents.id = tracklets.id"
        for page in batched(keys, PAGE, strict=False):
            found = self._db.column(f"{query} ORDER BY key", json.dumps(list(map(codec.encode_key, page))))
            with decoding(self.name):
                tracklets = [codec.decode_tracklet(data) for data in found]
            yield from tracklets

    def absent(self, keys: Sequence[TrackKey]) -> list[TrackKey]:
        query = "SELECT key FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM tracklets WHERE name = value)"
        return [keys[row] for row in self._db.column(query, json.dumps(list(map(codec.encode_key, keys))))]

    def outlines(self, revision: int) -> Iterator[Outline]:
        for page in self._db.pages("tracklets JOIN contents USING (id)", "id", "revision, data"):
            with decoding(self.name):
                outlines = codec.decode_outlines([data for _, written, data in page if written <= revision])
            yield from outlines

    def aliases(self, of: Collection[int] | None = None) -> dict[int, int]:
        if of is None:
            return dict(self._db.rows("SELECT merged, kept FROM aliases"))
        some = "(SELECT value FROM json_each(?1))"
        query = f"SELECT merged, kept FROM aliases WHERE merged IN {some} OR kept IN {some}"
        return dict(self._db.rows(query, json.dumps(list(of))))

    def recordings(self, digest: str) -> list[Recording]:
        found = self._db.column("SELECT data FROM recordings WHERE digest = ? ORDER BY run", digest)
        with decoding(self.name):
            return [codec.decode_recording(data) for data in found]

    def identities(self, after: int = 0, limit: int = PAGE, camera: str | None = None) -> list[Presence]:
        return self._presences(camera, "AND identity > ? ORDER BY identity LIMIT ?", after, limit)

    def recent(self, offset: int = 0, limit: int = PAGE, camera: str | None = None) -> list[Presence]:
        order = "(SELECT max(end_s) FROM tracklets WHERE owner = identity) DESC, identity DESC"
        return self._presences(camera, f"ORDER BY {order} LIMIT ? OFFSET ?", limit, offset)

    def spans(self, identity: int, offset: int = 0, limit: int = PAGE) -> list[Span]:
        return self._spans(identity, "DESC", offset, limit)

    def events(self, after: int, limit: int = PAGE) -> list[tuple[int, Event]]:
        rows = self._db.rows("SELECT number, data FROM events WHERE number > ? ORDER BY number LIMIT ?", after, limit)
        with decoding(self.name):
            return [(number, codec.decode_event(data)) for number, data in rows]

    def event_range(self) -> tuple[int, int]:
        lost, last = self._db.rows("SELECT lost_event, last_event FROM head")[0]
        return lost, last

    def hold_cursor(self, name: str, holder: str, lease_s: float, number: int | None = None) -> int | None:
        db, now_s = self._db, time.time()
        with db.transaction():
            db.rows("INSERT OR IGNORE INTO cursors SELECT ?, last_event, ?, 0 FROM head", name, holder)
            held: int | None = db.value(
                "UPDATE cursors SET number = coalesce(iif(holder = ?, ?, NULL), number), holder = ?, until_s = ? "
                "WHERE name = ? AND (holder = ? OR until_s <= ?) RETURNING number",
                *(holder, number, holder, now_s + lease_s, name, holder, now_s),
            )
        return held

    def audit(self, entry: AuditEntry) -> None:
        with self._db.transaction():
            tables.append_audit(self._db, entry)

    def audit_entries(self, after: int = 0, limit: int = PAGE) -> list[tuple[int, AuditEntry]]:
        rows = self._db.rows("SELECT number, data FROM audit WHERE number > ? ORDER BY number LIMIT ?", after, limit)
        with decoding(self.name):
            return [(number, codec.decode_audit_entry(data)) for number, data in rows]

    def expire(self, age_s: float) -> None:
        cutoff_s = time.time() - age_s
        while deleting.is_anything_due(self._db, cutoff_s):
            with decoding(self.name):
                deleting.expire_page(self._db, cutoff_s)
            time.sleep(EXPIRY_PAUSE_S)
        self._empty_log()

    def erase(self, identity: int, actor: str) -> int:
        if count := deleting.erase(self._db, identity, actor):
            self._empty_log()
        return count

    def scrub(self) -> str:
        if self._empty_log():
            return "The deleted bytes are gone from the store's files."
        return (
            "The deleted bytes stay in the store's files while another program, such as a backup, is reading it, "
            "and go at the first expiry after that."
        )

    def weaknesses(self) -> list[str]:
        return []

    def dump(self) -> Iterator[Part]:
        return copying.dump(self._db)

    def load(self, parts: Iterable[Part]) -> None:
        copying.load(self._db, parts)

    def close(self) -> None:
        self._db.close()

    def _write(self, change: Change, revision: int, now_s: float) -> None:
        db = self._db
        for run in change.dropped_runs:
            tables.delete_tracklets(db, tables.names_of_run(db, run))
            db.rows("DELETE FROM recordings WHERE run = ?", run)
        for merged, kept in change.aliases.items():
            tables.merge(db, StoredAlias(merged, kept, now_s))
        tables.renew_aliases(db, mentions.in_change(change), now_s)
        for tracklet in change.tracklets:
            tables.put_tracklet(db, StoredTracklet(revision, now_s, tracklet), keeps_age=change.keeps_ages)
        for recording in change.recordings:
            tables.put_recording(db, StoredRecording(now_s, recording))
        for event in change.events:
            tables.append_event(db, event, now_s)
        for entry in change.audit:
            tables.append_audit(db, entry)

    def _keys(self, names: list[str]) -> list[TrackKey]:
        with decoding(self.name):
            return sorted(codec.decode_keys(names))

    def _presences(self, camera: str | None, clauses: str, *values: int) -> list[Presence]:
        is_seen = "? IS NULL OR EXISTS (SELECT 1 FROM tracklets WHERE owner = identity AND camera = ?)"
        query = f"SELECT identity, count FROM identities WHERE ({is_seen}) {clauses}"
        name = None if camera is None else codec.encode_camera(camera)
        with self._db.transaction("DEFERRED"):
            return [
                Presence(identity, count, self._spans(identity, "ASC", 0, 1)[0], self.spans(identity, 0, 1)[0])
                for identity, count in self._db.rows(query, name, name, *values)
            ]

    def _spans(self, identity: int, order: str, offset: int, limit: int) -> list[Span]:
        rows = self._db.rows(
            "SELECT name, start_s, end_s FROM tracklets "
            "WHERE owner = coalesce((SELECT kept FROM aliases WHERE merged = ?), ?) "
            f"ORDER BY end_s {order}, name {order} LIMIT ? OFFSET ?",
            *(identity, identity, limit, offset),
        )
        with decoding(self.name):
            return codec.decode_spans(rows)

    def _empty_log(self) -> bool:
        """Whether the log is rid of every deleted tracklet. Cutting it holds up writers, so that is not done idly."""
        deleted_at = self.head().deleted_at
        if deleted_at > self._scrubbed_at and self._db.empty_log():
            self._scrubbed_at = deleted_at
        return deleted_at <= self._scrubbed_at

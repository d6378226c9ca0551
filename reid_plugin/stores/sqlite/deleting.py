"""Erasing and expiry."""

import time
from itertools import takewhile

from reid_plugin.records import AuditEntry, Event
from reid_plugin.stores import codec, contract
from reid_plugin.stores.contract import PAGE
from reid_plugin.stores.sqlite import tables
from reid_plugin.stores.sqlite.database import Database


def erase(db: Database, identity: int, actor: str) -> int:
    with db.transaction():
        person, now_s = tables.heir(db, identity), time.time()
        numbers = (person, *db.column("SELECT merged FROM aliases WHERE kept = ? ORDER BY merged", person))
        names = set(db.column("SELECT name FROM tracklets WHERE owner = ?", person))
        for number in numbers:
            names.update(db.column("SELECT name FROM answers JOIN tracklets USING (id) WHERE identity = ?", number))
        if not names:
            return 0
        db.rows("UPDATE head SET revision = revision + 1")
        tables.delete_tracklets(db, sorted(names))
        db.rows("DELETE FROM aliases WHERE kept = ?", person)
        for number in numbers:
            db.rows("DELETE FROM events WHERE identity = ? OR previous = ?", number, number)
        for name in names:
            db.rows("DELETE FROM events WHERE tracklet = ?", name)
        tables.append_event(db, Event("erased", now_s, person), now_s)
        tables.append_audit(db, AuditEntry(now_s, "erase", actor, numbers))
    return len(names)


def is_anything_due(db: Database, cutoff_s: float) -> bool:
    oldest_s = db.column(
        "SELECT min(written_s) FROM tracklets UNION ALL SELECT min(written_s) FROM recordings "
        "UNION ALL SELECT min(written_s) FROM aliases "
        "UNION ALL SELECT written_s FROM events WHERE number = (SELECT min(number) FROM events)"
    )
    return any(written_s is not None and written_s < cutoff_s for written_s in oldest_s)


def expire_page(db: Database, cutoff_s: float) -> None:
    """Aliases come last, when nothing that names them is left."""
    with db.transaction():
        for expire in (_expire_tracklets, _expire_recording, _expire_events, _expire_aliases):
            if expire(db, cutoff_s):
                return


def _expire_tracklets(db: Database, cutoff_s: float) -> bool:
    names = db.column("SELECT name FROM tracklets WHERE written_s < ? LIMIT ?", cutoff_s, PAGE)
    if names:
        _delete(db, names, {key.run for key in codec.decode_keys(names)})
    return bool(names)


def _expire_recording(db: Database, cutoff_s: float) -> bool:
    run = db.value("SELECT run FROM recordings WHERE written_s < ? LIMIT 1", cutoff_s)
    if run is None:
        return False
    names = tables.names_of_run(db, run, PAGE)
    _delete(db, names, {run})
    if len(names) < PAGE:
        db.rows("DELETE FROM recordings WHERE run = ?", run)
    return True


def _delete(db: Database, names: list[str], runs: set[str]) -> None:
    """A recording that loses a tracklet is hidden at once, so that it never passes for whole, and is due from then."""
    db.rows("UPDATE head SET revision = revision + 1")
    tables.delete_tracklets(db, names)
    for run in runs:
        db.rows("UPDATE recordings SET digest = NULL, data = NULL, written_s = 0 WHERE run = ?", run)


def _expire_events(db: Database, cutoff_s: float) -> bool:
    oldest = db.rows("SELECT number, written_s FROM events ORDER BY number LIMIT ?", PAGE)
    due = [number for number, _ in takewhile(lambda row: row[1] < cutoff_s, oldest)]
    if due:
        tables.lose_events(db, due[-1])
    return bool(due)


def _expire_aliases(db: Database, cutoff_s: float) -> bool:
    due = db.rows("SELECT merged, kept FROM aliases WHERE written_s < ? ORDER BY written_s LIMIT ?", cutoff_s, PAGE)
    for merged, kept in due:
        is_present = db.value("SELECT 1 FROM identities WHERE identity = ?", kept)
        if is_present and db.value("SELECT count(*) FROM aliases WHERE kept = ?", kept) <= contract.MAX_IDLE_ALIASES:
            tables.renew_aliases(db, [merged], max(time.time(), cutoff_s))
        else:
            db.rows("DELETE FROM aliases WHERE merged = ?", merged)
    return bool(due)

"""Backups: any store as one SQLite file, and that file as any store."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from reid_plugin.drafts import replacing
from reid_plugin.errors import UserError
from reid_plugin.records import AuditEntry, Head
from reid_plugin.stores.contract import Store, StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.parts import Ledger, Part
from reid_plugin.stores.sqlite import copying
from reid_plugin.stores.sqlite.database import Database

# What a site may have used since a backup is unknown, so a restore skips more numbers than it could have.
# The gap grows with time. A fixed one would give the same numbers again when one backup is restored twice.
SKIPPED = 1_000_000
SKIPPED_IDENTITIES_PER_S = 100
SKIPPED_EVENTS_PER_S = 1000
ADVICE = "Name a file in a folder that can be written and has space free."


def back_up(store: Store, path: Path, actor: str) -> None:
    """Write the store, as it is at one moment, to a new file. The file appears only when it is whole."""
    try:
        if os.path.lexists(path):
            raise FileExistsError
        with replacing(path) as draft, ExitStack() as stack:
            for suffix in ("-wal", "-shm", "-journal"):  # On a full disk, SQLite can leave these behind.
                stack.callback(Path(f"{draft}{suffix}").unlink, missing_ok=True)
            with closing(Database(draft)) as copy:
                copy.stop_log()
                store.audit(AuditEntry(time.time(), "backup", actor))  # First, so that the backup holds its own date.
                copying.load(copy, store.dump())
            path.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        raise UserError(f"{path} exists already. Name a new file for the backup.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}. {ADVICE}") from error
    except StoreError as error:
        if str(draft) not in str(error):
            raise
        raise UserError(f"{path} cannot be written: {error.__cause__}. {ADVICE}") from error


def restore(path: Path, url: str, actor: str) -> Head:
    """Fill a store that holds no people from a backup, which is only read. Returns where the store then stands."""
    with closing(Database(path, "read")) as backup, closing(open_store(url)) as store:
        with closing(copying.dump(backup)) as parts:
            store.load(_resumed(parts, actor))
        return store.head()


def _resumed(parts: Iterator[Part], actor: str) -> Iterator[Part]:
    for part in parts:
        yield replace(part, ledger=_skip_ahead(part.ledger, actor)) if part.ledger else part


def _skip_ahead(ledger: Ledger, actor: str) -> Ledger:
    now_s, before = time.time(), ledger.counters
    made_s = next((entry.time_s for _, entry in reversed(ledger.audit) if entry.action == "backup"), now_s)
    age_s = max(now_s - made_s, 0)
    identities, events = (SKIPPED + round(age_s * rate) for rate in (SKIPPED_IDENTITIES_PER_S, SKIPPED_EVENTS_PER_S))
    counters = before._replace(
        revision=before.revision + events,
        deleted_at=before.revision + events,
        last_identity=before.last_identity + identities,
        lost_event=before.last_event + events,
        last_event=before.last_event + events,
    )
    return replace(ledger, counters=counters, audit=[*ledger.audit, (0, AuditEntry(now_s, "restore", actor))])

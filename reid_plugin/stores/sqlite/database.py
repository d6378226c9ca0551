"""One connection to a store's file: its format, its transactions and its log."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from reid_plugin.stores import codec
from reid_plugin.stores.contract import (
    FORMAT_VERSION,
    PAGE,
    PREVIOUS_FORMAT,
    NoStoreError,
    OutdatedStoreError,
    StoreError,
    check_format,
)

APPLICATION_ID = int.from_bytes(b"reid")
PAGE_BYTES = 2048
TIMEOUT_S = 30
LOG_TRIES = 20
LOG_WAIT_S = 0.05
LOG_LIMIT_BYTES = 16_000_000
MAX_INTEGER = 2**63 - 1

Access = Literal["create", "write", "read"]


class Database:
    """Threads take turns on it. Every failure is a `StoreError`."""

    def __init__(
        self, path: Path | None, access: Access = "create", timeout_s: float | None = None, *, upgrade: bool = True
    ) -> None:
        """A file that is only read is left in its format, since a dump needs nothing that the previous one lacks."""
        self.name = str(path or "in memory")
        self._timeout_s = timeout_s or TIMEOUT_S
        self._lock = threading.RLock()
        with self._guarded():
            if access != "create" and not (path and path.exists()):
                raise NoStoreError(self.name)
            if path and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)  # It will hold biometric data.
            uri = f"{path.absolute().as_uri()}?mode={'ro' if access == 'read' else 'rw'}" if path else ":memory:"
            self._db = sqlite3.connect(
                uri, timeout=self._timeout_s, isolation_level=None, check_same_thread=False, uri=True
            )
        try:
            self._prepare(access, upgrade)
        except StoreError:
            self.close()
            raise

    def rows(self, query: str, *values: object) -> list[Any]:
        bounded = [max(-MAX_INTEGER, min(each, MAX_INTEGER)) if isinstance(each, int) else each for each in values]
        with self._guarded():
            return self._db.execute(query, bounded).fetchall()

    def column(self, query: str, *values: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *values)]

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.column(query, *values)), None)

    def pages(self, table: str, key: str, columns: str) -> Iterator[list[Any]]:
        """All rows in the order of a key, which comes before the columns."""
        query, after = f"SELECT {key}, {columns} FROM {table} WHERE {key} > ? ORDER BY {key} LIMIT ?", -1
        while page := self.rows(query, after, PAGE):
            yield page
            after = page[-1][0]

    @contextmanager
    def transaction(self, kind: Literal["IMMEDIATE", "DEFERRED"] = "IMMEDIATE") -> Iterator[None]:
        """Writes are all or nothing. A deferred one, for reading, sees one moment and stops no writer."""
        with self._guarded(), self._db:
            self._db.execute(f"BEGIN {kind}")
            yield

    def empty_log(self) -> bool:
        """Try to cut the log, which holds deleted bytes until then. A long read, such as a backup, prevents it."""
        for _ in range(LOG_TRIES):
            self.rows("PRAGMA wal_checkpoint(PASSIVE)")  # Does the bulk of the copying while others write.
            with self._guarded():
                # Writers are locked out for as long as this waits for readers.
                self._wait_at_most(LOG_WAIT_S)
                try:
                    if not self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                        return True
                finally:
                    self._wait_at_most(self._timeout_s)
            time.sleep(LOG_WAIT_S)
        return False

    def stop_log(self) -> None:
        """Make it a single file, which can be moved and read on a disk that cannot be written."""
        self.rows("PRAGMA journal_mode = DELETE")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _prepare(self, access: Access, upgrade: bool) -> None:
        """Create the tables in an empty file. Any other file is checked before it is changed in any way."""
        if self._is_blank():
            if access != "create":
                raise NoStoreError(self.name)
            self._create()
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise StoreError(f"{self.name} is another program's database. Name another file as the store.")
        check_format(self.name, self.value("PRAGMA user_version"))
        if self._is_outdated() and not upgrade:
            raise OutdatedStoreError(self.name)
        if access != "read":
            with self._guarded():
                start_log(self._db, self._timeout_s)
            self.rows("PRAGMA synchronous = NORMAL")  # A power cut can undo the last commits, but not damage the file.
            self.rows("PRAGMA secure_delete = ON")
            self.rows(f"PRAGMA journal_size_limit = {LOG_LIMIT_BYTES}")
            if self._is_outdated():
                self._upgrade()

    def _is_outdated(self) -> bool:
        return bool(self.value("PRAGMA user_version") == PREVIOUS_FORMAT)

    def _upgrade(self) -> None:
        with self.transaction():
            if not self._is_outdated():
                return
            self._db.create_function("camera_in", 1, codec.camera_in)
            self.rows("ALTER TABLE tracklets ADD COLUMN camera TEXT")
            self.rows("UPDATE tracklets SET camera = camera_in(name)")
            self.rows("CREATE INDEX tracklets_by_camera ON tracklets (owner, camera)")
            self.rows(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _is_blank(self) -> bool:
        return not self.rows("SELECT 1 FROM sqlite_master LIMIT 1")

    def _create(self) -> None:
        self.rows(f"PRAGMA page_size = {PAGE_BYTES}")
        with self.transaction():
            if not self._is_blank():
                return
            statement = ""  # executescript would end the transaction.
            for line in (files(__package__) / "schema.sql").read_text().splitlines(keepends=True):
                if sqlite3.complete_statement(statement := statement + line):
                    self.rows(statement)
                    statement = ""
            self.rows(f"PRAGMA application_id = {APPLICATION_ID}")
            self.rows(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _wait_at_most(self, timeout_s: float) -> None:
        self.rows(f"PRAGMA busy_timeout = {round(1000 * timeout_s)}")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=self._timeout_s):
            raise self._busy()
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            if _is_busy(error):
                raise self._busy() from error
            raise StoreError(
                f"The store {self.name} cannot be used: {error}. "
                "Check that its folder can be written and has space free. If so, restore a backup, or name another."
            ) from error
        finally:
            self._lock.release()

    def _busy(self) -> StoreError:
        return StoreError(
            f"The store {self.name} has been locked for {self._timeout_s:g} s. Try again, or stop what is holding it."
        )


def start_log(db: sqlite3.Connection, timeout_s: float) -> None:
    """Switch to write-ahead logging. SQLite does not wait for its lock here, so two that create a store can collide."""
    deadline_s = time.monotonic() + timeout_s
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if not _is_busy(error) or time.monotonic() > deadline_s:
                raise
            time.sleep(0.01)


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")

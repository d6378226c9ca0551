"""The embedded store: one SQLite file."""

from reid_plugin.stores.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]

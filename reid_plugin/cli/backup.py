"""`reid-plugin backup` and `reid-plugin restore`: a store to one file, and back."""

import argparse
from contextlib import closing
from pathlib import Path

from reid_plugin.cli.store_options import add_store_options, store_url
from reid_plugin.stores.actor import actor


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    backup = commands.add_parser(
        "backup",
        help="copy a store to one file",
        description="Copy a SQLite or Redis store, as it is at one moment, to a new SQLite file. "
        "The service can go on running.",
    )
    backup.add_argument("file", type=Path, metavar="FILE", help="the backup, which must not exist yet")
    add_store_options(backup)
    backup.set_defaults(run=run_backup)

    restore = commands.add_parser(
        "restore",
        help="fill an empty store from a backup",
        description="Fill a SQLite or Redis store that holds no people from a backup. Stop the service first.",
    )
    restore.add_argument("file", type=Path, metavar="FILE", help="the backup")
    add_store_options(restore)
    restore.set_defaults(run=run_restore)


def run_backup(options: argparse.Namespace) -> None:
    from reid_plugin.stores.backups import back_up
    from reid_plugin.stores.opening import open_store

    with closing(open_store(store_url(options), create=False)) as store:
        back_up(store, options.file, actor())
    print(f"Backed up {store.name} to {options.file}. It holds biometric data, which no erasure or expiry will reach.")


def run_restore(options: argparse.Namespace) -> None:
    from reid_plugin.stores.backups import restore

    head = restore(options.file, store_url(options), actor())
    print(f"Restored {options.file}. New identities start at {head.last_identity + 1}, so that none is given twice.")
    print("Anybody who was erased after the backup was made is back. Erase them again.")

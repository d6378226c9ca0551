"""`reid-plugin erase`: forget one person."""

import argparse
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from reid_plugin.cli.store_options import add_store_options, store_url
from reid_plugin.errors import UserError
from reid_plugin.stores.actor import actor

if TYPE_CHECKING:
    from reid_plugin.stores.contract import Store


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "erase",
        help="delete one person from a store",
        description="Delete a person's tracklets, with their vectors and pictures, and their aliases and events. "
        "The service can go on running. Backups and output folders are not touched.",
    )
    parser.add_argument("identity", type=int, metavar="IDENTITY", help="their number, or one that was merged into it")
    add_store_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from reid_plugin.stores.opening import open_store

    with closing(open_store(store_url(options), create=False)) as store:
        if count := store.erase(options.identity, actor()):
            tracklets = (
                "1 tracklet with its vector and picture"
                if count == 1
                else f"{count} tracklets with their vectors and pictures"
            )
            print(f"Erased identity {options.identity}: {tracklets}, and its aliases and events.", flush=True)
        else:
            print(_earlier_erasure(store, options.identity), flush=True)
        print(store.scrub())


def _earlier_erasure(store: Store, identity: int) -> str:
    """An erasure that lost its reply is run again, and must not then seem to have named the wrong person."""
    from reid_plugin.stores.contract import MAX_AUDIT_ENTRIES

    for _, entry in reversed(store.audit_entries(limit=MAX_AUDIT_ENTRIES)):
        if entry.action == "erase" and identity in entry.identities:
            when = datetime.fromtimestamp(entry.time_s, UTC)
            return f"Identity {identity} was already erased, by {entry.actor} at {when:%Y-%m-%d %H:%M:%S} UTC."
    raise UserError(
        f"The store {store.name} holds nobody with identity {identity}. They may have expired. Check the number."
    )

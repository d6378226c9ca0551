"""`reid-plugin labels`: operators' corrections, as data for `fit-pairs` and `train`."""

import argparse
from contextlib import closing
from pathlib import Path

from reid_plugin.cli.store_options import add_store_options, store_url
from reid_plugin.stores.actor import actor


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "labels",
        help="save operators' corrections as a data set",
        description="Save a picture of each tracklet of the people whom operators have merged or split, as a data set "
        "for fit-pairs and train. The service can go on running.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    add_store_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from reid_plugin.outputs.labels import TABLE, write_labels
    from reid_plugin.stores.opening import open_store

    with closing(open_store(store_url(options), create=False)) as store:
        pictures, people = write_labels(store, options.out, actor())
    print(f"Saved {pictures} pictures of {people} {'person' if people == 1 else 'people'}.", end=" ")
    print(f"Give fit-pairs --dataset csv --root {options.out / TABLE}")
    print("The folder holds biometric data, which no erasure or expiry will reach.")

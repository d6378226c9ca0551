"""What the commands that work on a store have in common."""

import argparse
from pathlib import Path


def add_store_options(parser: argparse.ArgumentParser) -> None:
    place = parser.add_mutually_exclusive_group(required=True)
    place.add_argument("--store", metavar="URL", help="redis://HOST:PORT or a SQLite file")
    place.add_argument("--config", type=Path, metavar="FILE", help="a site's settings, for the store that it serves")


def store_url(options: argparse.Namespace) -> str:
    if options.config is None:
        return str(options.store)
    from reid_plugin.config_file import load_config, site_store

    return site_store(load_config(options.config), options.config)

"""`reid-plugin doctor`: checks a set-up, and names the fix for each failure."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from reid_plugin.cli.messages import EXIT_USER_ERROR
from reid_plugin.doctor.finding import Finding, attempt
from reid_plugin.doctor.packages import check_packages, is_client


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "doctor",
        help="check that a site is ready to be served",
        description="Check the packages, the weights, the store, the HTTP settings, Ray and each camera, and name the "
        "fix for each failure.",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="a site's settings, in YAML")
    parser.add_argument("--store", metavar="URL", help="redis://HOST:PORT or a SQLite file (default: the site's)")
    parser.add_argument("--address", metavar="HOST:PORT", help="a Ray cluster to join (default: start a local one)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    exit_code = 0
    for finding in _findings(options):
        print(finding, flush=True)
        if not finding.is_ok:
            exit_code = EXIT_USER_ERROR
    return exit_code


def _findings(options: argparse.Namespace) -> Iterator[Finding]:
    packages = attempt("packages", check_packages)
    yield packages
    if not packages.is_ok or (is_client() and not (options.config or options.store or options.address)):
        return  # The other checks could not even be imported.
    from reid_plugin.cli.console import logging_to_user
    from reid_plugin.doctor.examination import examine

    with logging_to_user():
        yield from examine(options.config, options.store, options.address)

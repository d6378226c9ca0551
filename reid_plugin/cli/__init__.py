"""The `reid-plugin` command. Subcommands import their work when they run, so that `--help` is instant."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version

from reid_plugin.cli import backup, demo, doctor, erase, evaluate, fit_pairs, labels, learn, search, serve, track, train
from reid_plugin.cli.messages import EXIT_INTERRUPTED, EXIT_USER_ERROR, say
from reid_plugin.doctor.packages import is_client
from reid_plugin.errors import UserError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one subcommand and return the exit code."""
    try:
        options = _parse(arguments)
        return options.run(options) or 0
    except UserError as error:
        say(str(error))
        return EXIT_USER_ERROR
    except ModuleNotFoundError as error:
        if not is_client():
            raise
        say(f"This is the client install, which lacks {error.name}. Run `pip install .` in an environment of its own.")
        return EXIT_USER_ERROR
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="reid-plugin", description="Tells who is the same person across cameras.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('reid-plugin')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (demo, track, serve, learn, train, fit_pairs, doctor, search, erase, labels, backup, evaluate):
        command.add_parser(commands)
    options, rest = parser.parse_known_args(arguments)
    if "sources" in options and not any(word.startswith("-") for word in rest):
        options.sources += rest  # argparse leaves these over when an option stands between two sources.
        return options
    return parser.parse_args(arguments)

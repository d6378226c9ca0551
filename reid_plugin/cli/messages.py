"""How a command tells the user, and the shell, what happened."""

import sys

EXIT_USER_ERROR = 2
EXIT_INTERRUPTED = 130


def say(message: str) -> None:
    print(f"reid-plugin: {message}", file=sys.stderr)

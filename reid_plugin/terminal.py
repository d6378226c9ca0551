"""The Rich console that all progress bars share. Bars on separate consoles would overwrite each other's lines."""

from rich.console import Console

STDERR_CONSOLE = Console(stderr=True)

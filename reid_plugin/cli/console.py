"""What a command shows on standard error while it works."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

from reid_plugin.cli.messages import say
from reid_plugin.terminal import STDERR_CONSOLE


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def logging_to_user() -> Iterator[None]:
    log, handler = logging.getLogger("reid_plugin"), _Say()
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def progress_bars(unit: str = "frames") -> Iterator[Progress]:
    """Bars with the package's log above them."""
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn())
    bars = Progress(*columns, console=STDERR_CONSOLE, refresh_per_second=4, redirect_stdout=False)
    with logging_to_user(), bars:
        yield bars


@contextmanager
def task_meter() -> Iterator[Callable[[str, float, float], None]]:
    """Gives a function that takes a task's name, how much of it is done, and of how much. Each name gets a bar."""
    tasks: dict[str, TaskID] = {}

    def show(name: str, done: float, total: float) -> None:
        if name not in tasks:
            tasks[name] = bars.add_task(name, total=total, completed=int(done))
        bars.update(tasks[name], completed=done)

    with progress_bars(unit="") as bars:
        yield show

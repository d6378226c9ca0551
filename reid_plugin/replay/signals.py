"""Turns Ctrl-C into a request, so that work stops between two frames."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """The first Ctrl-C, SIGTERM or hang-up asks for a clean stop. The second has its usual effect."""
    stop = threading.Event()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        usual[signal.SIGHUP] = signal.getsignal(signal.SIGHUP)

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def ask_to_stop(*_: object) -> None:
        stop.set()
        restore()

    for number in usual:
        signal.signal(number, ask_to_stop)
    try:
        yield stop
    finally:
        restore()

"""Background work that can be stopped, and whose crash does not go unseen."""

import logging
import threading
from collections.abc import Callable

log = logging.getLogger(__name__)


class Crew:
    """The threads of one part. Each loop runs until `stopping` is set."""

    def __init__(self, name: str) -> None:
        self.stopping = threading.Event()
        self.has_crashed = False
        self._name = name
        self._threads: list[threading.Thread] = []

    def start(self, loop: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                loop()
            except Exception:
                self.has_crashed = True
                log.exception("The work of %s has crashed.", self._name)

        self._threads.append(threading.Thread(target=guarded, name=self._name, daemon=True))
        self._threads[-1].start()

    def every(self, interval_s: float, task: Callable[[], None]) -> None:
        def loop() -> None:
            while not self.stopping.wait(interval_s):
                task()

        self.start(loop)

    def stop(self, timeout_s: float = 2.0) -> None:
        """A thread that is stuck in a call is left to end when that returns."""
        self.stopping.set()
        for thread in self._threads:
            thread.join(timeout_s / len(self._threads))

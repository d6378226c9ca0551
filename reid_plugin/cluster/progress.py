"""Follows the workers while the main thread waits for Ray Train."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Meter = Callable[[str, float, float], None]
"""Takes the name of a task, how much of it is done, and of how much."""

LOOK_EVERY_S = 0.5


@contextmanager
def looking(look: Callable[[], None]) -> Iterator[None]:
    """Calls `look` on a thread during the block, and once more at its end."""
    ended = threading.Event()

    def follow() -> None:
        while not ended.wait(LOOK_EVERY_S):
            look()

    follower = threading.Thread(target=follow, name="progress")
    follower.start()
    try:
        yield
    finally:
        ended.set()
        follower.join()
        look()

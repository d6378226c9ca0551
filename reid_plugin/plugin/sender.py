"""Takes one camera's looks to the site, and brings the answers back."""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from reid_plugin.errors import UserError
from reid_plugin.plugin.link import Link
from reid_plugin.plugin.worker import Worker
from reid_plugin.site import MIN_STEP_S, Person, Push, UnavailableError

log = logging.getLogger(__name__)

MAX_QUEUED = 12
"""Two seconds of looks."""
RETRY_S = 0.5
PATIENCE_S = 120.0
STALL_S = 3.0

Take = Callable[[list[Person | None]], None]


def patiently[T](work: Callable[[], T]) -> T:
    """Try again until the site is back, for longer than a restart takes."""
    due_s, is_told = time.monotonic() + PATIENCE_S, False
    while True:
        try:
            return work()
        except UnavailableError as error:
            if time.monotonic() >= due_s:
                raise
            if not is_told:
                log.warning("%s Waiting up to %.0f s for it.", error, PATIENCE_S)
            is_told = True
            time.sleep(RETRY_S)


class Sender:
    def __init__(self, camera: str, link: Link, wait: bool, problem: str | None) -> None:
        """With `wait`, it works in the caller's thread, and drops nothing."""
        self._failure, self._has_warned = problem, False
        self._busy_since_s: float | None = None
        self.worker: Worker[tuple[Push, Take]] = Worker(f"the camera {camera}", lambda job: self._try(*job), MAX_QUEUED)
        self._camera, self._link, self._wait = camera, link, wait
        self._sent = "", -math.inf
        self._taken = threading.Event()
        self._taken.set()

    @property
    def problem(self) -> str | None:
        """A site that hangs is told of long before the request to it times out."""
        since_s = self._busy_since_s
        if self._failure is None and since_s is not None and time.monotonic() - since_s > STALL_S:
            return f"A frame has had no answer for over {STALL_S:g} s. Check the load on the site, and its store."
        return self._failure

    def wait_for_answers(self) -> None:
        """Those to the look that is under way, if any."""
        self._taken.wait()

    def put(self, push: Push, take: Take, *, is_needed: bool = True) -> None:
        if not self._wait:
            if self.worker.put((push, take)) and not (self._has_warned or self.problem):
                self._has_warned = True
                log.warning("Camera %s drops frames that come too fast. For a recording, use wait=True.", self._camera)
        elif is_needed:
            patiently(partial(self._send, push, take))
        else:
            self._try(push, take)

    def _try(self, push: Push, take: Take) -> None:
        try:
            self._send(push, take)
        except Exception as error:  # Whatever it is, the host goes on, and is told.
            is_foreseen = isinstance(error, UserError | UnavailableError)
            problem = str(error) if is_foreseen else f"ReID has failed with {error!r}. Report it, with the traceback."
            if problem != self._failure:
                log.warning("Camera %s: %s", self._camera, problem, exc_info=not is_foreseen)
            self._failure = problem
            self.worker.drop_all()  # Each could take as long to fail.
            self.worker.drops += 1

    def _send(self, push: Push, take: Take) -> None:
        # A push that failed may have been taken all the same, and the site takes no time twice.
        run, sent_s = self._sent
        self._sent = push.run, max(push.time_s, sent_s + 2 * MIN_STEP_S) if push.run == run else push.time_s
        self._taken.clear()
        self._busy_since_s = time.monotonic()
        try:
            take(self._link.push(self._camera, replace(push, time_s=self._sent[1])))
        finally:
            self._busy_since_s = None
            self._taken.set()
        if self._failure:
            log.warning("Camera %s is answered again.", self._camera)
        self._failure = None

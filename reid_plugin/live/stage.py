"""Gathers the work of many cameras into few calls to a network, wherever that runs."""

import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

from reid_plugin.live.meters import StageMeter
from reid_plugin.live.threads import Crew
from reid_plugin.records import Floats, Image
from reid_plugin.site import StageStatus, UnavailableError

Located = tuple[Image, Floats]
"""A crop and its head's box, which is NaN if there is none."""
type Batched[Picture] = Callable[[Sequence[Picture]], Sequence[Floats]]

MAX_QUEUED = 1024
MAX_BATCH = 32
IDLE_S = 0.5


class Stage[Picture: (Image, Located)]:
    def __init__(self, name: str, run: Batched[Picture], callers: int = 2, linger_s: float = 0.0) -> None:
        """`callers` batches may be under way at once. Where a call is costly, a batch waits `linger_s` to fill."""
        self.crew, self._meter = Crew(f"the {name}"), StageMeter(name)
        self._run: Batched[Picture] = run
        self._linger_s = linger_s
        self._queue: queue.Queue[tuple[Picture, Future[Floats]]] = queue.Queue(MAX_QUEUED)
        self._gathering = threading.Lock()
        for _ in range(callers):
            self.crew.start(self._serve)

    def __call__(self, pictures: Sequence[Picture]) -> list[Floats]:
        """The network's result for each picture, or an `UnavailableError`."""
        if self.crew.stopping.is_set():
            raise UnavailableError("The service is stopping.")
        results: list[Future[Floats]] = [Future() for _ in pictures]
        try:
            for job in zip(pictures, results, strict=True):
                self._queue.put_nowait(job)
        except queue.Full:
            self._meter.shed += len(pictures)
            for result in results:
                result.cancel()
            raise UnavailableError(f"The {self._meter.stage} is overloaded. Give it more cores or replicas.") from None
        return [result.result() for result in results]

    def status(self, owner: int) -> StageStatus:
        return self._meter.status(owner, self._queue.qsize())

    def _serve(self) -> None:
        while not self.crew.stopping.is_set():
            if not (batch := self._gather()):
                continue
            try:
                with self._meter.calling():
                    outputs = self._run([picture for picture, _ in batch])
            except UnavailableError as error:
                for _, result in batch:
                    result.set_exception(UnavailableError(*error.args))
            else:
                for (_, result), output in zip(batch, outputs, strict=True):
                    result.set_result(output)

    def _gather(self) -> list[tuple[Picture, Future[Floats]]]:
        batch = []
        with self._gathering, suppress(queue.Empty):  # One caller at a time, or they would halve each other's batches.
            batch.append(self._queue.get(timeout=IDLE_S))
            due_s = time.monotonic() + self._linger_s
            while len(batch) < MAX_BATCH:
                batch.append(self._queue.get(timeout=max(due_s - time.monotonic(), 0)))
        return [job for job in batch if job[1].set_running_or_notify_cancel()]

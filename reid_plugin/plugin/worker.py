"""A thread behind a bounded queue, which drops the oldest job rather than keep its caller waiting."""

import threading
from collections import deque
from collections.abc import Callable


class Worker[Job]:
    def __init__(self, name: str, do: Callable[[Job], object], max_queued: int) -> None:
        self.drops, self.is_stopped = 0, False
        self._do, self._changed = do, threading.Condition()
        self._queue: deque[Job] = deque(maxlen=max_queued)
        self._put = self._done = 0
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    @property
    def backlog(self) -> int:
        return len(self._queue)

    def put(self, job: Job) -> bool:
        """Tells whether that pushed another out."""
        with self._changed:
            is_full = len(self._queue) == self._queue.maxlen
            self._queue.append(job)
            self._put, self.drops = self._put + 1, self.drops + is_full
            self._changed.notify_all()
        return is_full

    def drop_all(self) -> None:
        with self._changed:
            self.drops += len(self._queue)
            self._queue.clear()

    def flush(self, timeout_s: float) -> bool:
        """Wait for the jobs that have been put so far. A job that calls this does not wait for itself."""
        with self._changed:
            put = 0 if threading.current_thread() is self._thread else self._put
            return self._changed.wait_for(lambda: self._done >= put or self.is_stopped, timeout_s)

    def stop(self) -> None:
        with self._changed:
            self.is_stopped = True
            self._changed.notify_all()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._done = self._put - len(self._queue)
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._queue or self.is_stopped)
                if self.is_stopped:
                    return
                job = self._queue.popleft()
            self._do(job)

"""Runs blocking work without letting it pile up."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from reid_plugin.site import UnavailableError


class Lane:
    """Threads for one kind of work, so that when it stalls no other kind does."""

    def __init__(self, name: str, *, threads: int, backlog: int, timeout_s: float) -> None:
        self._name, self._backlog, self._timeout_s = name, backlog, timeout_s
        self._pool = ThreadPoolExecutor(threads, name)
        self._free = asyncio.Semaphore(threads)
        self._waiting = 0

    async def run[T](self, work: Callable[[], T]) -> T:
        """Work that has begun runs to its end, and holds its thread, even if the caller is gone."""
        if self._free.locked() and self._waiting >= self._backlog:
            raise UnavailableError(f"{self._name} is stalled or overloaded. Try again, and check it if this lasts.")
        try:
            async with asyncio.timeout(self._timeout_s):
                await self._take_thread()
                result = asyncio.wrap_future(self._pool.submit(work))
                result.add_done_callback(lambda _: self._free.release())
                return await asyncio.shield(result)
        except TimeoutError:
            raise UnavailableError(
                f"{self._name} did not answer within {self._timeout_s:g} s. Try again, and check it if this lasts."
            ) from None

    async def _take_thread(self) -> None:
        self._waiting += 1
        try:
            await self._free.acquire()
        finally:
            self._waiting -= 1


class Recent[T]:
    """Asks at most once in a while, however many callers want to know."""

    def __init__(self, ask: Callable[[], Awaitable[T]], max_age_s: float) -> None:
        self._ask, self._max_age_s = ask, max_age_s
        self._answer: asyncio.Future[T] | None = None
        self._asked_s = -math.inf

    async def get(self) -> T:
        if self._answer is None or (self._answer.done() and time.monotonic() - self._asked_s > self._max_age_s):
            self._answer, self._asked_s = asyncio.ensure_future(self._ask()), time.monotonic()
        return await asyncio.shield(self._answer)

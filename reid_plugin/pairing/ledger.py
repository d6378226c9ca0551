"""Hands out numbered jobs and keeps their results. As an actor, it outlives the workers."""


class Ledger:
    """Results stay pickled, so that its process imports nothing of theirs."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._attempts = jobs, 0
        self._waiting: list[int] = []
        self._results: dict[int, bytes] = {}

    def begin(self) -> int:
        """Offers all jobs that have no result, also those that a failed worker took. Gives the attempt's number."""
        self._waiting = [number for number in reversed(range(self._jobs)) if number not in self._results]
        self._attempts += 1
        return self._attempts

    def take(self) -> int | None:
        return self._waiting.pop() if self._waiting else None

    def keep(self, number: int, result: bytes) -> None:
        self._results[number] = result

    def finished(self) -> int:
        return len(self._results)

    def result(self, number: int) -> bytes:
        return self._results[number]

"""Carries the cameras' tracklets to the association, and holds them while that or its store is away."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from itertools import groupby, islice

from reid_plugin.errors import UserError
from reid_plugin.live.meters import StageMeter
from reid_plugin.live.threads import Crew
from reid_plugin.records import TrackKey, Tracklet
from reid_plugin.site import Answer, StageStatus, UnavailableError

Update = tuple[float, list[Tracklet]]
"""An event time, and what one camera's frame at that time has started, extended or ended."""
Answers = Mapping[TrackKey, Answer]
Batch = dict[TrackKey, tuple[float, Tracklet]]

MAX_HELD = 4096
"""About 40 MB. Beyond it, the oldest tracklets are lost."""
MAX_BATCH = 512
RETRY_S = 0.25


class Outbox:
    """A tracklet holds all of its past, so only its latest state is kept, and sending one twice does no harm."""

    def __init__(self, associate: Callable[[list[Update]], Answers], linger_s: float = 0.0) -> None:
        self.crew, self._meter = Crew("the outbox"), StageMeter("association")
        self._associate, self._linger_s = associate, linger_s
        self._changed = threading.Condition()
        self._held: Batch = {}
        self._told: dict[TrackKey, int] = {}
        self._promised: list[tuple[Future[Answers], list[TrackKey]]] = []
        self.crew.start(self._serve)

    def put(self, time_s: float, tracklets: Sequence[Tracklet]) -> Future[Answers]:
        """Never blocks. If the future fails, the tracklets are still delivered later."""
        answers: Future[Answers] = Future()
        if not tracklets:
            answers.set_result({})
            return answers
        with self._changed:
            for tracklet in tracklets:
                self._held.pop(tracklet.key, None)
                self._held[tracklet.key] = time_s, tracklet
            while len(self._held) > MAX_HELD:
                del self._held[oldest := next(iter(self._held))]
                self._told.pop(oldest, None)
                self._meter.shed += 1
            self._promised.append((answers, [tracklet.key for tracklet in tracklets]))
            self._changed.notify_all()
        return answers

    def flush(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._held, timeout_s)

    def status(self, owner: int) -> StageStatus:
        return self._meter.status(owner, len(self._held))

    def _serve(self) -> None:
        while not self.crew.stopping.is_set():
            with self._changed:
                if not self._changed.wait_for(lambda: self._held, RETRY_S):
                    continue
            time.sleep(self._linger_s)
            with self._changed:
                batch = dict(islice(self._held.items(), MAX_BATCH))
                promised, self._promised = self._promised, []
            try:
                with self._meter.calling():
                    answers = self._send(batch)
            except UnavailableError as error:
                for future, _ in promised:
                    future.set_exception(UnavailableError(*error.args))
                self.crew.stopping.wait(RETRY_S)
                continue
            for future, keys in promised:
                if all(key in answers for key in keys):
                    future.set_result(answers)
                else:
                    future.set_exception(UnavailableError("The association is working through a backlog."))

    def _send(self, batch: Batch) -> Answers:
        frames = groupby(batch.values(), lambda held: (held[0], held[1].key.camera))
        updates = [(time_s, [self._as_told(each) for _, each in held]) for (time_s, _), held in frames]
        try:
            answers = self._associate(updates)
        except UnavailableError, UserError:
            raise
        except Exception:  # Sent again, it would fail again, and hold up every camera for good.
            self._meter.shed += len(batch)
            self._release(batch, {})
            raise
        self._release(batch, answers)
        return answers

    def _as_told(self, tracklet: Tracklet) -> Tracklet:
        """By its identity, an association that has restarted can tell a tracklet that was erased from a new one."""
        return replace(tracklet, identity=self._told.get(tracklet.key))

    def _release(self, batch: Batch, answers: Answers) -> None:
        self._told |= {key: answer.identity for key, answer in answers.items() if answer.identity}
        with self._changed:
            for key, sent in batch.items():
                if sent[1].ended:
                    self._told.pop(key, None)
                if self._held.get(key) is sent:
                    del self._held[key]
            self._changed.notify_all()

"""Keeps the engine running for weeks: over a store that comes and goes, with retention and erasures."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from reid_plugin.live.outbox import Answers, Update
from reid_plugin.live.pairs import Loaded, PairsInUse
from reid_plugin.live.search import rank_in
from reid_plugin.live.surveyor import Surveyor
from reid_plugin.live.threads import Crew
from reid_plugin.records import Floats
from reid_plugin.site import Answer, Hit, LearnedPairs, PairsStatus, Query, UnavailableError
from reid_plugin.stores.contract import Store, StoreError, StoreReplacedError
from reid_plugin.stores.fingerprints import bind_embedder, check_embedder
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.retention import Retention
from reid_plugin.tracking.engine import RECLUSTER_INTERVAL_S, Engine

log = logging.getLogger(__name__)

TICK_S = 1.0
MAX_WAIT_S = 5.0
CLOCK_KEPT_S = 3600.0
FRESH_S = 1.0
"""For this long after a frame, its time is its camera's present."""


class Association:
    """It starts even while the store is away. Any thread may call it."""

    def __init__(
        self,
        store_url: str,
        fingerprint: str,
        retention_hours: float | None,
        in_use: PairsInUse,
        is_replay: bool = False,
        keeps_learning: bool = False,
    ) -> None:
        """In a replay, time passes only with the frames and nothing is learned, so that their speed changes nothing."""
        self._is_replay = is_replay
        self.crew, self.in_use = Crew("the association"), in_use
        self._url, self._fingerprint, self._retention = store_url, fingerprint, Retention(retention_hours)
        self._lock = threading.Lock()
        self._opened: tuple[Store, Engine] | None = None
        self._last_identity, self._is_behind = 0, True
        """Until an update has succeeded, after a start or a failure."""
        self._time_s, self._updated_s = 0.0, time.monotonic()
        self._clocks: dict[str, tuple[float, float]] = {}
        """Each camera's latest event time, and when that came on the monotonic clock."""
        self._surveyor = Surveyor()
        self._tick()
        if not is_replay:
            self.crew.every(TICK_S, self._tick)
            if keeps_learning:
                self.crew.every(TICK_S, self._learn)
        self.crew.every(TICK_S, self._sweep)

    def update(self, updates: Sequence[Update]) -> Answers:
        """Who each tracklet is. Every answer is in the store by then."""
        with self._using() as (store, engine):
            if self._is_behind:
                bind_embedder(store, self._fingerprint)
                # Nothing new goes in until the old is stored, or the engine's memory would grow all through an outage.
                engine.flush(self._time_s)
            self._is_behind = True
            if self._is_replay:
                engine.run_maintenance(self._time_s)
            for self._time_s, tracklets in updates:
                self._clocks[tracklets[0].key.camera] = self._time_s, time.monotonic()
                self.in_use.hear(tracklets[0].key.camera)
                engine.update(self._time_s, tracklets)
            self._is_behind, self._updated_s = False, time.monotonic()
            keys = [tracklet.key for _, tracklets in updates for tracklet in tracklets]
            return {
                key: Answer(engine.get_identity(key), engine.get_assignment_time_s(key), confidence)
                for key, confidence in zip(keys, engine.compute_confidences(keys), strict=True)
            }

    def search(self, vector: Floats, query: Query) -> list[Hit]:
        with self._using() as (_, engine):
            engine.sync_from_store()
            return rank_in(engine, self.in_use.loaded.comparison.metrics, self.in_use.cameras(), vector, query)

    def read[T](self, work: Callable[[Store], T]) -> T:
        """For a host that has no other way to the store, as when that is in memory."""
        with self._using() as (store, _):
            return work(store)

    def pairs(self) -> PairsStatus:
        opened, topology = self._opened, self._surveyor.topology(self.in_use.loaded.comparison)
        distrusted = tuple(opened[1].distrusted_overlaps) if opened else ()
        metric = opened[1].model.learned_metric if opened else None
        learned = None
        if metric:
            cameras = tuple(sorted({view.camera for view in metric.whitening.view_corrections}))
            learned = LearnedPairs(cameras, metric.person_count, metric.baseline_map, metric.learned_map)
        return replace(self.in_use.status(), topology=topology, distrusted=distrusted, learned=learned)

    def swap(self, loaded: Loaded) -> None:
        """Compare by other metrics from the next update on. It needs no store."""
        with self._lock:
            self.in_use.loaded, self._surveyor = loaded, Surveyor()
            if self._opened:
                self._opened[1].set_metrics(loaded.comparison.head_weight, loaded.comparison.metrics)
                self._follow(self._opened[1])

    def refresh(self) -> None:
        with self._using() as (_, engine):
            engine.sync_from_store()

    def publish_events(self) -> None:
        """Publish the events of all present assignments, settled or not. No identity changes."""
        with self._using() as (_, engine):
            engine.publish_events(self._time_s)

    def close(self) -> None:
        self.crew.stop()
        with suppress(StoreError, UnavailableError), self._using() as (store, engine):
            engine.flush(self._time_s)
            store.close()

    def _tick(self) -> None:
        # The calls that fail meanwhile report the cause, as does the API, which has its own connection.
        with suppress(StoreError, UnavailableError), self._using() as (_, engine):
            engine.run_maintenance(self._time_s)
            if (now_s := time.monotonic()) - self._updated_s >= RECLUSTER_INTERVAL_S:
                engine.recluster_unsaved(self._time_s)
            self._clocks = {name: clock for name, clock in self._clocks.items() if now_s - clock[1] < CLOCK_KEPT_S}

    def _local_time_s(self, camera: str, time_s: float) -> float:
        """A caller who pushes frames may count time from anywhere."""
        latest_s, came_s = self._clocks.get(camera, (time_s, self._updated_s))
        return latest_s if self._is_replay else latest_s + max(time.monotonic() - came_s - FRESH_S, 0)

    def _sweep(self) -> None:
        """It has a thread of its own and leaves the engine free, as it can take long, and may be what frees a store."""
        if opened := self._opened:
            with suppress(StoreError):
                self._retention.keep(opened[0])

    def _learn(self) -> None:
        """It has a thread of its own too, and needs the engine only to hand over."""
        opened, surveyor, by = self._opened, self._surveyor, self.in_use.loaded.comparison
        with suppress(StoreError):
            if opened and (surveyor.forget_erased(opened[0]) or surveyor.learn(opened[0], by)):
                with self._lock:
                    self._follow(opened[1])

    def _follow(self, engine: Engine) -> None:
        engine.set_topology(self._surveyor.topology(self.in_use.loaded.comparison))

    @contextmanager
    def _using(self) -> Iterator[tuple[Store, Engine]]:
        if not self._lock.acquire(timeout=MAX_WAIT_S):
            raise UnavailableError("The association is waiting for its store.")
        try:
            self._opened = self._opened or self._open()
            yield self._opened
        except StoreReplacedError:
            if self._opened:
                store, engine = self._opened
                log.warning("The store %s has lost its people, who are strangers from now on.", store.name)
                self._opened, self._last_identity, self._surveyor = None, engine.last_identity, Surveyor()
                store.close()
            raise
        finally:
            self._lock.release()

    def _open(self) -> tuple[Store, Engine]:
        store = open_store(self._url)
        try:
            check_embedder(store, self._fingerprint)
            self._is_behind = True
            self._retention.expire(store)
            by = self.in_use.loaded.comparison
            engine = Engine(store, (), self._last_identity, self._local_time_s, by.head_weight, by.metrics)
            self._follow(engine)
            return store, engine
        except StoreError:
            store.close()
            raise

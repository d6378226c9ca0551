"""Records for the stores' tests, and writers that race others."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import fields

import numpy as np

from reid_plugin.records import POINT, AuditEntry, Change, Recording, TrackKey, Tracklet
from reid_plugin.stores.contract import StaleRevisionError
from reid_plugin.stores.opening import open_store


def tracklet(number=1, run="r1", camera="lobby", start_s=10.0, **others):
    points = np.array([(frame, start_s + frame / 4, (1.5, 2, 30, 80), 0.9) for frame in range(3)], POINT)
    return Tracklet(TrackKey(camera, run, number), points, np.array([0.6, -0.8], np.float32), 2.5, **others)


def recording(run="r1", digest="d1", camera="lobby", start_s=10.0, **others):
    return Recording(digest, camera, run, "settings", start_s, start_s + np.arange(4) / 4, **others)


def plain(records):
    """Records in a form that == compares exactly."""

    def value(record, name):
        found = getattr(record, name)
        return (found.dtype, found.tobytes()) if isinstance(found, np.ndarray) else found

    return [{field.name: value(record, field.name) for field in fields(record)} for record in records]


def write(store, *tracklets, **others):
    return store.commit(Change(tracklets, **others), store.head().revision)


def everything(store):
    return list(store.read(store.keys_since(0)))


def pause():
    """Gives a function that tells the age of this moment, which lies well between the writes before and after it."""
    time.sleep(0.01)
    moment_s = time.time()
    time.sleep(0.3)
    return lambda: time.time() - moment_s


@contextmanager
def busy_writer(url, make_change):
    """Commits `make_change(step, head)` from another connection, far faster than a service does, during the block."""
    stop, started = threading.Event(), threading.Event()

    def keep_writing():
        with closing(open_store(url)) as store:
            step = 0
            while not stop.wait(0.002):
                with suppress(StaleRevisionError):
                    head = store.head()
                    store.commit(make_change(step, head), head.revision)
                    step += 1
                    started.set()

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(keep_writing)
        try:
            assert started.wait(20)
            yield
        finally:
            stop.set()
            writing.result()


def passer_by(step, head):
    return Change([tracklet(step % 20, "live", identity=1_000, picture_jpeg=b"live" * 500)], last_identity=1_000)


def name_strangers(store, writer, count):
    """Give each stranger an identity, unless another writer has done so."""
    for stranger in range(1, count + 1):
        while True:
            head = store.head()
            if any(key.number == stranger for key in store.keys_since(0)):
                break
            identity = head.last_identity + 1
            change = Change([tracklet(stranger, run=writer, identity=identity)], last_identity=identity)
            try:
                store.commit(change, head.revision)
                break
            except StaleRevisionError:
                continue


def open_and_name_strangers(url, writer, count, barrier):
    barrier.wait(20)
    with closing(open_store(url)) as store:
        barrier.wait(20)
        name_strangers(store, writer, count)


def every_use(store):
    key = tracklet().key
    return [
        *(store.head, store.aliases, store.embedder, store.identities, store.event_range, store.audit_entries),
        store.recent,
        lambda: store.claim("e1"),
        lambda: store.retention_hours(1),
        lambda: store.commit(Change(), 0),
        lambda: store.keys_since(0),
        lambda: store.keys_of_run("r1"),
        lambda: list(store.read([key])),
        lambda: list(store.outlines(1)),
        lambda: store.aliases([1]),
        lambda: store.absent([key]),
        lambda: store.recordings("d1"),
        lambda: store.spans(1),
        lambda: store.events(0),
        lambda: store.expire(1),
        lambda: store.erase(1, "ann"),
        lambda: store.audit(AuditEntry(1, "search", "ann")),
        lambda: list(store.dump()),
    ]

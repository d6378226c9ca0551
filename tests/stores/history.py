"""A short life of a store. The release that had format 2 was put through it, and left the files in `format_2/`."""

from reid_plugin.records import AuditEntry, Event
from tests.stores.samples import recording, tracklet, write


def live_through(store):
    store.claim("e1"), store.retention_hours(168), store.audit(AuditEntry(2.5, "search", "ann", (1,)))
    write(
        store,
        tracklet(1, camera="Café", identity=1, answers=((10, 1),), picture_jpeg=b"\xff\xd8\0"),
        tracklet(2, camera="CAFE\u0301", start_s=20, identity=1),
        tracklet(3, camera='yard "B"', start_s=50, identity=2),
        tracklet(4, start_s=30, identity=3),
        tracklet(5, start_s=40, identity=4),
        tracklet(6, start_s=60, answers=((60, 3), (61, None))),
        tracklet(1, "r2", start_s=70, identity=5),
        recordings=[recording("r2", complete=True)],
        last_identity=5,
        token="t1",
    )
    write(store, aliases={2: 1}, events=[Event("merged", 51, 1, previous=2)], token="t2")
    store.erase(4, "ann")

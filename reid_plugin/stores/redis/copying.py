"""A whole store, out of Redis and into it."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from reid_plugin.records import TrackKey
from reid_plugin.stores import codec
from reid_plugin.stores.contract import PAGE, StoreError, decoding, occupied
from reid_plugin.stores.parts import Counters, Ledger, Part, StoredAlias, StoredRecording, StoredTracklet
from reid_plugin.stores.redis import keys, wire
from reid_plugin.stores.redis.server import Server

MAX_ROUNDS = 10


def dump(server: Server) -> Iterator[Part]:
    """Redis has no snapshot to read from. So this copies what has changed until little is left, and that at once."""
    copied: set[TrackKey] = set()
    revision = "0"
    with decoding(server.name):
        for _ in range(MAX_ROUNDS):
            since, revision = revision, server.ask("HGET", keys.HEAD, "revision").decode()
            names = [name.decode() for name in server.ask("ZRANGE", keys.BY_REVISION, f"({since}", "+inf", "BYSCORE")]
            copied.update(codec.decode_keys(names))
            for start in range(0, len(names), PAGE):
                yield Part(_tracklets(server.run("dump", "no-writes", names=names[start : start + PAGE])))
            if len(names) < PAGE:
                break
        yield _last_part(server, revision, copied)


def load(server: Server, parts: Iterable[Part]) -> None:
    token = uuid.uuid4().hex
    if not server.run("begin_load", "", token=token):
        raise occupied(server.name)
    try:
        _clear(server, token)
        for part in parts:
            _load_part(server, part, token)
    except BaseException:
        with suppress(StoreError):
            _clear(server, token)  # Nothing expires in a store that is closed.
        raise
    server.birth = token


def _tracklets(rows: list[Any]) -> list[StoredTracklet]:
    return [StoredTracklet(int(revision), float(at_s), codec.decode_tracklet(data)) for revision, at_s, data in rows]


def _last_part(server: Server, revision: str, copied: set[TrackKey]) -> Part:
    fields = [*Counters._fields, "embedder", "retention_hours"]
    changed, names, recordings, aliases, events, audit, head = server.run(
        "dump", "no-writes", birth=server.birth, revision=revision, fields=fields
    )
    *counters, embedder, hours = head
    return Part(
        tracklets=_tracklets(changed),
        deleted=sorted(copied.difference(codec.decode_keys(map(bytes.decode, names)))),
        recordings=[StoredRecording(float(at_s), codec.decode_recording(data)) for _, data, at_s in recordings],
        aliases=[StoredAlias(int(merged), int(kept), float(at_s)) for merged, kept, at_s in aliases],
        events=[wire.stored_event(member) for member in events],
        ledger=Ledger(
            Counters(*(kind(text) for kind, text in zip(Counters.__annotations__.values(), counters, strict=True))),
            embedder and embedder.decode(),
            hours and float(hours),
            [wire.numbered_audit_entry(member) for member in audit],
        ),
    )


def _load_part(server: Server, part: Part, token: str) -> None:
    blobs = wire.Blobs()
    tracklets = [
        blobs.tracklet(tracklet) | {"revision": str(revision), "written_s": repr(written_s)}
        for revision, written_s, tracklet in part.tracklets
    ]
    recordings = [blobs.recording(each) | {"written_s": repr(written_s)} for written_s, each in part.recordings]
    events = [
        wire.event_fields(event) | {"number": str(number), "written_s": repr(written_s)}
        for number, written_s, event in part.events
    ]
    server.run(
        "load",
        "",
        blobs,
        token=token,
        tracklets=tracklets,
        deleted=[codec.encode_key(key) for key in part.deleted],
        recordings=recordings,
        aliases=[list(map(str, alias)) for alias in part.aliases],
        events=events,
        ledger=_ledger_fields(part.ledger) if part.ledger else False,
    )


def _ledger_fields(ledger: Ledger) -> wire.Fields:
    settings = {"embedder": ledger.embedder, "retention_hours": ledger.retention_hours}
    return {
        "counters": {counter: str(value) for counter, value in ledger.counters._asdict().items()},
        "settings": {field: str(value) for field, value in settings.items() if value is not None},
        "audit": [{"number": number, "data": codec.encode_entry(entry)} for number, entry in ledger.audit],
    }


def _clear(server: Server, token: str) -> None:
    """Delete all but the head, the audit log and the cursors, for as long as the store is closed for this restore."""
    with server.client() as client:
        cursor = None
        while cursor != 0:
            cursor, found = client.scan(cursor or 0, match="reid:*", count=PAGE)
            doomed = [key.decode() for key in found if key.decode() not in (keys.HEAD, keys.AUDIT, keys.CURSORS)]
            server.run("clear", "allow-oom", token=token, keys=doomed)

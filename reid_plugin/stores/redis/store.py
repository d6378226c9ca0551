"""The contract, on Redis."""

import json
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

from reid_plugin.records import AuditEntry, Change, Event, Head, Outline, Presence, Recording, Span, TrackKey, Tracklet
from reid_plugin.stores import codec, mentions
from reid_plugin.stores.contract import EXPIRY_PAUSE_S, PAGE, StaleRevisionError, decoding
from reid_plugin.stores.parts import Part
from reid_plugin.stores.redis import copying, keys, persistence, wire
from reid_plugin.stores.redis.server import Server

MAX_RANK = 2**62


class RedisStore:
    """Each write is one script, so Redis makes it atomic."""

    def __init__(self, url: str, *, create: bool = True, upgrade: bool = True, timeout_s: float | None = None) -> None:
        self._server, self._timeout_s = Server(url, create=create, upgrade=upgrade, timeout_s=timeout_s), timeout_s
        self.name = self._server.name
        self._unanswered_erasures: dict[int, str] = {}

    def claim(self, embedder: str) -> str:
        return str(self._server.run("set", "allow-oom", command="HSETNX", field="embedder", value=embedder).decode())

    def embedder(self) -> str | None:
        (embedder,) = self._head("embedder")
        return embedder.decode() if embedder else None

    def retention_hours(self, hours: float | None) -> float | None:
        if hours is not None:
            self._server.run("set", "allow-oom", command="HSET", field="retention_hours", value=str(hours))
        with decoding(self.name):
            return hours or float(self._head("retention_hours")[0] or 0) or None

    def head(self) -> Head:
        revision, last_identity, end_s, deleted_at = self._head("revision", "last_identity", "end_s", "deleted_at")
        with decoding(self.name):
            return Head(int(revision), int(last_identity), float(end_s), int(deleted_at))

    def commit(self, change: Change, revision: int) -> int:
        blobs = wire.Blobs()
        tracklets = [blobs.tracklet(tracklet) for tracklet in change.tracklets]
        recordings = [blobs.recording(recording) for recording in change.recordings]
        new = self._server.run(
            "commit",
            "" if blobs or change.aliases or change.events or change.audit else "allow-oom",
            blobs,
            birth=self._server.birth,
            revision=str(revision),
            token=change.token,
            last_identity=str(change.last_identity),
            end_s=repr(change.end_s),
            dropped_runs=[codec.run_prefix(run) for run in change.dropped_runs],
            aliases=[(str(merged), str(kept)) for merged, kept in change.aliases.items()],
            mentions=[str(identity) for identity in mentions.in_change(change)],
            tracklets=tracklets,
            recordings=recordings,
            events=[wire.event_fields(event) for event in change.events],
            audit=[codec.encode_entry(entry) for entry in change.audit],
            keeps_ages=change.keeps_ages,
        )
        if not new:
            raise StaleRevisionError
        return int(new)

    def keys_since(self, revision: int) -> list[TrackKey]:
        return self._keys(self._above(keys.BY_REVISION, revision))

    def keys_of_run(self, run: str) -> list[TrackKey]:
        prefix = codec.run_prefix(run)
        return self._keys(self._server.ask("ZRANGE", keys.BY_NAME, f"[{prefix}", f"({prefix}~", "BYLEX"))

    def read(self, keys: Sequence[TrackKey]) -> Iterator[Tracklet]:
        for start in range(0, len(keys), PAGE):
            yield from self._tracklets(keys[start : start + PAGE])

    def absent(self, keys: Sequence[TrackKey]) -> list[TrackKey]:
        return [key for key, revision in zip(keys, self._revisions(keys), strict=True) if revision is None]

    def outlines(self, revision: int) -> Iterator[Outline]:
        for names in batched(self._server.ask("ZRANGE", keys.BY_REVISION, 0, revision, "BYSCORE"), PAGE, strict=False):
            with decoding(self.name):
                outlines = codec.decode_outlines(list(filter(None, self._server.ask("HMGET", keys.TRACKLETS, *names))))
            yield from outlines

    def aliases(self, of: Collection[int] | None = None) -> dict[int, int]:
        if of is None:
            pairs = self._server.ask("HGETALL", keys.ALIASES).items()
        else:
            pairs = self._server.run("aliases", "no-writes", identities=list(map(str, of)))
        with decoding(self.name):
            return {int(merged): int(kept) for merged, kept in pairs}

    def recordings(self, digest: str) -> list[Recording]:
        names = [name for name, its in self._server.ask("HGETALL", keys.DIGESTS).items() if its == digest.encode()]
        found = [self._server.ask("HGET", keys.RECORDINGS, name) for name in names]
        with decoding(self.name):
            return sorted((codec.decode_recording(data) for data in found if data), key=lambda each: each.run)

    def identities(self, after: int = 0, limit: int = PAGE, camera: str | None = None) -> list[Presence]:
        return self._presences(camera, limit, after=str(after))

    def recent(self, offset: int = 0, limit: int = PAGE, camera: str | None = None) -> list[Presence]:
        return self._presences(camera, limit, offset=str(min(offset, MAX_RANK)))

    def spans(self, identity: int, offset: int = 0, limit: int = PAGE) -> list[Span]:
        first, last = (str(min(rank, MAX_RANK)) for rank in (offset, offset + limit))
        return self._spans(
            self._server.run("spans", "no-writes", identity=str(identity), first=first, last=last)[:limit]
        )

    def events(self, after: int, limit: int = PAGE) -> list[tuple[int, Event]]:
        with decoding(self.name):
            stored = map(wire.stored_event, self._above(keys.EVENTS, after, limit))
            return [(number, event) for number, _, event in stored]

    def event_range(self) -> tuple[int, int]:
        with decoding(self.name):
            lost, last = map(int, self._head("lost_event", "last_event"))
        return lost, last

    def hold_cursor(self, name: str, holder: str, lease_s: float, number: int | None = None) -> int | None:
        done = number is not None and str(number)
        held = self._server.run("hold_cursor", "allow-oom", name=name, holder=holder, lease_s=lease_s, number=done)
        return None if held is None else int(held)

    def audit(self, entry: AuditEntry) -> None:
        self._server.run("audit", "allow-oom", data=codec.encode_entry(entry))

    def audit_entries(self, after: int = 0, limit: int = PAGE) -> list[tuple[int, AuditEntry]]:
        with decoding(self.name):
            return [wire.numbered_audit_entry(member) for member in self._above(keys.AUDIT, after, limit)]

    def expire(self, age_s: float) -> None:
        with self._server.client() as client:
            seconds, microseconds = client.time()
        while self._server.run("expire", "allow-oom", cutoff_s=repr(seconds + microseconds / 1e6 - age_s)):
            time.sleep(EXPIRY_PAUSE_S)

    def erase(self, identity: int, actor: str) -> int:
        # The token outlives a failure. If only the reply was lost, the caller's next try gets the true count.
        token = self._unanswered_erasures.setdefault(identity, uuid.uuid4().hex)
        count = self._server.run(
            "erase", "allow-oom", identity=str(identity), actor_json=json.dumps(actor), token=token
        )
        self._unanswered_erasures.pop(identity, None)
        return int(count)

    def scrub(self) -> str:
        return persistence.scrub(self._server, self._timeout_s)

    def weaknesses(self) -> list[str]:
        return persistence.weaknesses(self._server)

    def dump(self) -> Iterator[Part]:
        return copying.dump(self._server)

    def load(self, parts: Iterable[Part]) -> None:
        copying.load(self._server, parts)

    def close(self) -> None:
        self._server.close()

    def _head(self, *fields: str) -> Any:
        return self._server.ask("HMGET", keys.HEAD, *fields)

    def _above(self, key: str, score: int, limit: int = -1) -> Any:
        return self._server.ask("ZRANGE", key, f"({score}", "+inf", "BYSCORE", "LIMIT", 0, limit)

    def _revisions(self, some: Sequence[TrackKey]) -> Any:
        return self._server.ask("ZMSCORE", keys.BY_REVISION, *map(codec.encode_key, some)) if some else []

    def _tracklets(self, page: Sequence[TrackKey]) -> list[Tracklet]:
        found = self._server.ask("HMGET", keys.TRACKLETS, *map(codec.encode_key, page))
        with decoding(self.name):
            return [codec.decode_tracklet(data) for data in found if data]

    def _keys(self, names: list[bytes]) -> list[TrackKey]:
        with decoding(self.name):
            return sorted(codec.decode_keys(map(bytes.decode, names)))

    def _presences(self, camera: str | None, limit: int, **start: str) -> list[Presence]:
        name = camera is not None and codec.encode_camera(camera)
        rows = self._server.run("identities", "no-writes", (), camera=name, limit=str(limit), **start)
        return [Presence(int(identity), count, *self._spans(ends)) for identity, count, ends in rows]

    def _spans(self, rows: list[Any]) -> list[Span]:
        with decoding(self.name):
            return codec.decode_spans([(name.decode(), *times_s) for name, *times_s in rows])

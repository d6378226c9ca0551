"""Records as bytes, the same in every store: one line of JSON, then the binary fields end to end."""

import json
import struct
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from reid_plugin.records import POINT, AuditEntry, Event, Outline, Pin, Recording, Span, TrackKey, Tracklet, folded_name

_POINTS_TIME, _F4 = struct.Struct("<8xd"), np.dtype("<f4")


def encode_key(key: TrackKey) -> str:
    """A tracklet's name in a store. It is ASCII, though a camera that is named after a file need not be valid UTF-8."""
    return json.dumps([key.run, key.camera, key.number])


def decode_keys(names: Iterable[str]) -> list[TrackKey]:
    return [TrackKey(camera, run, number) for run, camera, number in json.loads(f"[{','.join(names)}]")]


def decode_spans(rows: Sequence[Sequence[Any]]) -> list[Span]:
    """From a name, a start and an end each."""
    keys = decode_keys(row[0] for row in rows)
    return [Span(key, float(start_s), float(end_s)) for key, (_, start_s, end_s) in zip(keys, rows, strict=True)]


def encode_camera(camera: str) -> str:
    """A camera's name in an index, which is the same for all its spellings."""
    return json.dumps(folded_name(camera))


def camera_in(name: str) -> str:
    """The same, from a tracklet's name."""
    return encode_camera(decode_keys([name])[0].camera)


def run_prefix(run: str) -> str:
    """How the names of a run's tracklets begin, and no others."""
    return f"[{json.dumps(run)},"


def encode_tracklet(tracklet: Tracklet) -> bytes:
    fields = {name: getattr(tracklet, name) for name in ("key", "weight", "ended", "identity", "answers")}
    fields |= {"pin": asdict(tracklet.pin)} if tracklet.pin else {}
    fields |= {"is_monochrome": True} if tracklet.is_monochrome else {}
    fields |= {"is_static": True} if tracklet.is_static else {}
    if not tracklet.is_published:
        names = "is_published", "published_identity", "is_identity_announced"
        fields |= {name: getattr(tracklet, name) for name in names}
    return _pack(fields, tracklet.points.tobytes(), tracklet.vector.astype("<f4").tobytes(), tracklet.picture_jpeg)


def decode_tracklet(data: bytes) -> Tracklet:
    fields, (points, vector, picture) = _unpack(data)
    fields.update(key=TrackKey(*fields["key"]), answers=tuple(map(tuple, fields["answers"])))
    if pin := fields.get("pin"):
        fields["pin"] = Pin(**pin | {"split_from": tuple(pin["split_from"])})
    return Tracklet(
        points=np.frombuffer(points, POINT), vector=np.frombuffer(vector, "<f4"), picture_jpeg=picture, **fields
    )


def decode_outlines(records: Sequence[bytes]) -> list[Outline]:
    """From encoded tracklets. Their lines are parsed in one call, and their pictures are not copied."""
    lines = [data[: data.index(b"\n")] for data in records]
    outlines = []
    for data, line, fields in zip(records, lines, json.loads(b"[%b]" % b",".join(lines)), strict=True):
        points_bytes, vector_bytes, picture_bytes = fields["sizes"]
        points_at = len(line) + 1
        if (vector_at := points_at + points_bytes) + vector_bytes + picture_bytes != len(data) or not points_bytes:
            raise ValueError("a tracklet is not of the size that it states")
        outlines.append(
            Outline(
                TrackKey(*fields["key"]),
                _POINTS_TIME.unpack_from(data, points_at)[0],
                _POINTS_TIME.unpack_from(data, vector_at - POINT.itemsize)[0],
                np.frombuffer(data[vector_at : vector_at + vector_bytes], _F4),
                fields["weight"],
                fields["identity"],
                fields["ended"],
                fields["pin"]["identity"] if "pin" in fields else None,
                fields.get("is_monochrome", False),
            )
        )
    return outlines


def encode_recording(recording: Recording) -> bytes:
    names = ("digest", "camera", "run", "settings", "start_s", "complete", "damage")
    return _pack({name: getattr(recording, name) for name in names}, recording.frame_times_s.astype("<f8").tobytes())


def decode_recording(data: bytes) -> Recording:
    fields, (times,) = _unpack(data)
    return Recording(frame_times_s=np.frombuffer(times, "<f8"), **fields)


def encode_entry(entry: Event | AuditEntry) -> str:
    return json.dumps(asdict(entry))


def decode_event(text: str | bytes) -> Event:
    fields = json.loads(text)
    return Event(**fields | {"key": fields["key"] and TrackKey(*fields["key"])})


def decode_audit_entry(text: str | bytes) -> AuditEntry:
    fields = json.loads(text)
    return AuditEntry(**fields | {"identities": tuple(fields["identities"])})


def _pack(fields: dict[str, Any], *blobs: bytes) -> bytes:
    return b"".join([json.dumps({**fields, "sizes": [len(blob) for blob in blobs]}).encode(), b"\n", *blobs])


def _unpack(data: bytes) -> tuple[dict[str, Any], list[bytes]]:
    line, _, blobs = data.partition(b"\n")
    fields = json.loads(line)
    edges = list(accumulate(fields.pop("sizes"), initial=0))
    if edges[-1] != len(blobs):
        raise ValueError(f"expected {edges[-1]} bytes, found {len(blobs)}")
    return fields, [blobs[start:end] for start, end in pairwise(edges)]

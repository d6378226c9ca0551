"""Records as the scripts take them, and the sorted sets' members as records."""

import json
from typing import Any

from reid_plugin.records import AuditEntry, Event, Recording, Tracklet
from reid_plugin.stores import codec, mentions
from reid_plugin.stores.parts import StoredEvent

Fields = dict[str, Any]


class Blobs(list[bytes]):
    """The bytes that follow a request's JSON. A record's `data` is the place of its own in ARGV."""

    def tracklet(self, tracklet: Tracklet) -> Fields:
        fields = {
            "name": codec.encode_key(tracklet.key),
            "start_s": repr(tracklet.start_s),
            "end_s": repr(tracklet.end_s),
            "data": self._add(codec.encode_tracklet(tracklet)),
        }
        if tracklet.identity is None:
            return fields | {"answers": [str(identity) for identity in mentions.in_answers(tracklet)]}
        return fields | {"identity": str(tracklet.identity), "camera": codec.encode_camera(tracklet.key.camera)}

    def recording(self, recording: Recording) -> Fields:
        data = self._add(codec.encode_recording(recording))
        return {"name": codec.run_prefix(recording.run), "digest": recording.digest, "data": data}

    def _add(self, data: bytes) -> int:
        self.append(data)
        return len(self) + 1


def event_fields(event: Event) -> Fields:
    names = [codec.encode_key(event.key)] if event.key else []
    return {"data": codec.encode_entry(event), "subjects": [*map(str, mentions.in_event(event)), *names]}


def stored_event(member: bytes) -> StoredEvent:
    number, written_s, data, _ = json.loads(member)
    return StoredEvent(int(number), float(written_s), codec.decode_event(data))


def numbered_audit_entry(member: bytes) -> tuple[int, AuditEntry]:
    number, _, data = member.partition(b" ")
    return int(number), codec.decode_audit_entry(data)

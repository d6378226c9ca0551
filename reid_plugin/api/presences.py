"""Where and when an identity was seen."""

from collections.abc import Iterable

from pydantic import BaseModel

from reid_plugin.api.names import track_id
from reid_plugin.records import Presence, Span, folded_name

MAX_VISIT_GAP_S = 30.0


class Seen(BaseModel):
    camera: str
    track: str
    time: float

    @classmethod
    def first(cls, presence: Presence) -> Seen:
        return cls(camera=presence.first.key.camera, track=track_id(presence.first.key), time=presence.first.start_s)

    @classmethod
    def last(cls, presence: Presence) -> Seen:
        return cls(camera=presence.last.key.camera, track=track_id(presence.last.key), time=presence.last.end_s)


class Visit(BaseModel):
    camera: str
    start: float
    end: float


def visits(spans: Iterable[Span]) -> list[Visit]:
    """Joins each camera's spans on their own, since two cameras can see a person at once."""
    journey: list[Visit] = []
    latest: dict[str, Visit] = {}
    for key, start_s, end_s in sorted(spans, key=lambda span: (span.start_s, span.key)):
        camera = folded_name(key.camera)
        if camera in latest and start_s - latest[camera].end < MAX_VISIT_GAP_S:
            latest[camera].end = max(latest[camera].end, end_s)
        else:
            latest[camera] = Visit(camera=key.camera, start=start_s, end=end_s)
            journey.append(latest[camera])
    return journey

"""What a search answers, whether it was asked over HTTP, from Python or on the command line."""

import time
from collections.abc import Iterator
from itertools import count, islice

from pydantic import BaseModel, Field

from reid_plugin.api.pages import Page
from reid_plugin.api.presences import Seen, Visit, visits
from reid_plugin.records import AuditEntry, Filter, Span
from reid_plugin.site import Found, Query
from reid_plugin.stores.contract import PAGE, Store, find_presence
from reid_plugin.verdict import MIN_MATCH_CONFIDENCE, MIN_UNCERTAIN_CONFIDENCE, Verdict, decide_verdict

MAX_TRACKS = 1000
BLANK_IMAGE_MESSAGE = "The image is blank: it is one flat color, so it shows no person. Use another image."


class Match(BaseModel):
    id: int
    identity: int
    confidence: float = Field(description="The probability that the image shows this identity, from 0 to 1.")
    last_seen: Seen = Field(description="In any camera, whatever the filters.")
    visits: list[Visit] = Field(description="Those that pass the filters, in the order of their starts.")
    visits_are_cut: bool = Field(description=f"Whether they omit tracks before the latest {MAX_TRACKS}.")


class Matches(Page[Match]):
    verdict: Verdict = Field(
        description=f"By the first item's confidence: match from {MIN_MATCH_CONFIDENCE}, "
        f"uncertain from {MIN_UNCERTAIN_CONFIDENCE}, and otherwise nobody."
    )
    identity: int | None = Field(description="The first item's identity if the verdict is match, and otherwise null.")
    person_found: bool = Field(description="Whether the picture shows a person.")
    is_blank: bool = Field(description="Whether the image is one flat color, which shows no person even as a crop.")
    box: tuple[float, float, float, float] | None = Field(description="Who was looked for, in the upright picture.")
    other_boxes: list[tuple[float, float, float, float]] = Field(description="The other people in the picture.")
    message: str | None


def audited_matches(store: Store, found: Found, query: Query, actor: str) -> Matches:
    """The engine's memory lags the store, so a hit may have been erased or merged since."""
    matches: dict[int, Match] = {}
    for hit in found.hits:
        presence = find_presence(store, hit.identity)
        if not presence or presence.identity in matches:
            continue
        if spans := list(islice(_spans(store, presence.identity, query.wanted), MAX_TRACKS + 1)):
            matches[presence.identity] = Match(
                id=presence.identity,
                identity=presence.identity,
                confidence=hit.confidence,
                last_seen=Seen.last(presence),
                visits=visits(spans[:MAX_TRACKS]),
                visits_are_cut=len(spans) > MAX_TRACKS,
            )
        if len(matches) == query.limit:
            break
    store.audit(AuditEntry(time.time(), "search", actor, tuple(matches)))
    items = list(matches.values())
    verdict = decide_verdict(items[0].confidence if items else 0.0)
    return Matches(
        items=items,
        next=None,
        verdict=verdict,
        identity=items[0].identity if verdict == "match" else None,
        person_found=bool(found.boxes_xyxy),
        is_blank=found.is_blank,
        box=found.boxes_xyxy[0] if found.boxes_xyxy else None,
        other_boxes=found.boxes_xyxy[1:],
        message=BLANK_IMAGE_MESSAGE if found.is_blank else _message(len(found.boxes_xyxy)),
    )


def _spans(store: Store, identity: int, wanted: Filter) -> Iterator[Span]:
    """Those that pass, the latest first."""
    for offset in count(0, PAGE):
        page = store.spans(identity, offset)
        yield from (span for span in page if wanted.passes(span.key.camera, span.start_s, span.end_s))
        if len(page) < PAGE or page[-1].end_s < wanted.since_s:
            return


def _message(people: int) -> str | None:
    if people > 1:
        return f"The picture shows {people} people, and the largest was looked for. Cut it to search for another."
    return None if people else "No person was found in the picture. If it is already cut to one person, set crop."

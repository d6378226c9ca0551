"""A caller's search as the API takes it, and the API's answer in the caller's terms."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from reid_plugin.photos import read_photo, within_limit
from reid_plugin.plugin.clock import Timeline
from reid_plugin.plugin.inputs import InputError, checked_image, checked_time_s
from reid_plugin.plugin.link import Link
from reid_plugin.plugin.remote import jpeg
from reid_plugin.plugin.told import Found, Match, Visit


def search(
    link: Link,
    timeline: Timeline,
    photo: object,
    seen_in: str | Collection[str] | None,
    times: Mapping[str, object],
    options: Mapping[str, object],
) -> Found:
    """`times` and `options` have the API's names. None leaves one out."""
    link.require("read")
    question = {name: value for name, value in options.items() if value is not None}
    question |= {name: timeline.on_site_s(checked_time_s(at, name)) for name, at in times.items() if at is not None}
    if seen_in is not None:
        question["seen_in"] = _cameras(seen_in)
    reply = link.search(_file(photo), question)
    matches = [_match(item, timeline.for_caller_s) for item in reply["items"]]
    # A service of version 0.1.0 sends no verdict.
    verdict = reply.get("verdict", "nobody" if reply["identity"] is None else "match")
    return Found(reply["identity"], matches, reply["box"] and tuple(reply["box"]), reply["message"], verdict)


def _file(photo: object) -> bytes:
    if isinstance(photo, str | os.PathLike):
        return read_photo(Path(photo).expanduser())
    if isinstance(photo, bytes | bytearray | memoryview):
        return within_limit("The photo", bytes(photo))
    if not hasattr(photo, "shape"):
        raise InputError("photo", "a file's path, a file's bytes or a BGR array", type(photo).__name__)
    return within_limit("The photo", jpeg(checked_image(photo)))


def _cameras(seen_in: str | Collection[str]) -> list[str]:
    names = list(seen_in) if isinstance(seen_in, Collection) and not isinstance(seen_in, str) else [seen_in]
    if not (names and all(isinstance(name, str) for name in names)):
        raise InputError("seen_in", "the names of one or more cameras", repr(seen_in)[:60])
    return names


def _match(item: dict[str, Any], time_s: Callable[[str, float], float]) -> Match:
    visits = [
        Visit(each["camera"], time_s(each["camera"], each["start"]), time_s(each["camera"], each["end"]))
        for each in item["visits"]
    ]
    last = item["last_seen"]
    return Match(item["identity"], item["confidence"], visits, last["camera"], time_s(last["camera"], last["time"]))

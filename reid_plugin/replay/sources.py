"""From a command line's sources and a config's cameras to footage that is known to be readable."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from reid_plugin.config import MAX_NAME_LENGTH, CameraConfig
from reid_plugin.errors import UserError
from reid_plugin.records import folded_name
from reid_plugin.video import Footage, open_footage
from reid_plugin.video.address import MISTYPED_SCHEME

MAX_SOURCES = 256


@dataclass(frozen=True)
class Source:
    camera: str
    footage: Footage
    config: CameraConfig

    @property
    def date_s(self) -> float | None:
        """Unix time of the first frame, if the config or else the file states it."""
        start = self.config.start
        if start is None:
            return self.footage.start_time_s
        return start.timestamp() if isinstance(start, datetime) else None

    @property
    def offset_s(self) -> float:
        """How long after the common start an undated source begins."""
        return self.config.start if isinstance(self.config.start, float) else 0.0


def open_sources(arguments: Sequence[str], cameras: Mapping[str, CameraConfig]) -> list[Source]:
    """Open each `[NAME=]PATH` or, if there are none, the config's cameras. They come sorted by name."""
    places = [_split(argument) for argument in arguments]
    if not arguments:
        places = [(name, camera.source) for name, camera in cameras.items() if camera.source]
    if not places:
        raise UserError("There is nothing to track. Give video files, or a config whose cameras have sources.")
    if len(places) > MAX_SOURCES:
        raise UserError(
            f"{len(places)} sources are over the limit of {MAX_SOURCES}. Track them in turn, with one --store."
        )
    configs = {folded_name(name): camera for name, camera in cameras.items()}
    named = _by_name(places)
    for name, camera in cameras.items():
        if camera.source is None and folded_name(name) not in named:
            raise UserError(f"The config describes the camera {name}, which has no source. Give one, as {name}=FILE.")
    sources = []
    for key, (name, place) in sorted(named.items()):
        path, config = os.path.expanduser(place), configs.get(key, CameraConfig())
        if config.source and os.path.realpath(config.source) != os.path.realpath(path):
            config = CameraConfig()  # Its start and rate are those of another file.
        sources.append(Source(name, open_footage(Path(path), config.fps), config))
    return sources


def _by_name(places: Sequence[tuple[str, str]]) -> dict[str, tuple[str, str]]:
    named: dict[str, tuple[str, str]] = {}
    for name, place in places:
        _check_is_local(place, place)
        if not name.isprintable() or not 0 < len(name) <= MAX_NAME_LENGTH:
            raise UserError(
                f"{name[:40]!r} cannot name a camera. "
                f"Give it up to {MAX_NAME_LENGTH} printable characters, as in lobby={place}."
            )
        if folded_name(name) in named:
            raise UserError(
                f"Two sources have the name {name}: {named[folded_name(name)][1]} and {place}. "
                f"Name them apart, as in {name}2={place}."
            )
        named[folded_name(name)] = name, place
    return named


def _split(argument: str) -> tuple[str, str]:
    name, has_name, place = argument.partition("=")
    if not has_name or "/" in name or os.path.exists(argument):
        is_folder = os.path.isdir(argument)
        name, place = Path(argument).resolve().name if is_folder else Path(argument).stem, argument
    _check_is_local(argument, place or argument)
    if not place:
        raise UserError(f"The source {argument!r} has no path. Write PATH or NAME=PATH.")
    return name, place


def _check_is_local(typed: str, place: str) -> None:
    """The messages leave a URL out, as it may hold a password."""
    if re.match(r"\w+://", place):
        raise UserError(f"A source is a {place.partition(':')[0]}:// stream. Use serve, or record it to a file.")
    is_like_url = "://" in typed or ":" in typed.rpartition("@")[0] or MISTYPED_SCHEME.search(typed)
    if is_like_url and not os.path.exists(os.path.expanduser(place)):
        raise UserError("A source is no file, and looks like a mistyped URL. Give a file's path, or use serve.")

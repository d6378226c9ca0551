"""What `ReID` needs of a site, in this process or another."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from reid_plugin.records import Event, TrackKey
from reid_plugin.site import Person, Push


class Progress(NamedTuple):
    """How far a site's store has come."""

    end_s: float
    last_event: int


class Link(Protocol):
    """Any thread may call it. An `UnavailableError` will pass, and a `UserError` needs the user."""

    def require(self, scope: Literal["read", "ingest"]) -> None:
        """Raise if that is known to be forbidden. It does not block."""

    def progress(self) -> Progress: ...

    def push(self, camera: str, push: Push) -> list[Person | None]: ...

    def identities(self, keys: Sequence[TrackKey]) -> list[int | None]:
        """Who some tracklets are now. None for those that are pending, expired or erased."""

    def events(self, after: int) -> Iterator[tuple[int, Event | None]]:
        """Each event with its number, until the link breaks or is closed. A number alone tells where the store is."""

    def publish_events(self, timeout_s: float) -> bool:
        """Return True once the events of all assignments so far are published, or False after `timeout_s`."""

    def search(self, photo: bytes, question: Mapping[str, object]) -> dict[str, Any]:
        """With the parameters and the answer of `POST /v1/search`."""

    def close(self) -> None: ...

"""What a running site tells the API, and what the API asks of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

from reid_plugin.records import ANYWHERE, Detections, Filter, Floats, Image, TrackKey

if TYPE_CHECKING:
    from reid_plugin.topology import Topology

CameraState = Literal["connecting", "live", "retrying", "ended", "failed", "pushed", "unknown"]
Status = Literal["pending", "provisional", "confirmed"]

CONFIRMED_AFTER_S = 4.0
"""Two of the engine's revisions."""
MAX_PEOPLE = 200
"""In a pushed frame."""
MAX_COORDINATE_PX = 100_000
MAX_LOOKUPS = 1000
DEFAULT_SCORE = 0.9
MIN_STEP_S = 1e-3
"""Between two pushed frames."""
BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.75, 1, 2.5, 5, 15)


class UnavailableError(Exception):
    """A part of the site is away or overloaded. The same request may succeed later."""


class ConflictError(Exception):
    """A request does not fit the site as it stands. The message names the cause and the fix."""


@dataclass(frozen=True)
class Answer:
    """Who a tracklet is."""

    identity: int | None = None
    since_s: float = 0.0
    """The event time from which that has been the answer."""
    confidence: float | None = None
    """From 0 to 1: the engine's odds for that identity against its rivals and somebody new. None while pending."""

    def status(self, time_s: float) -> Status:
        if self.identity is None:
            return "pending"
        return "confirmed" if time_s - self.since_s >= CONFIRMED_AFTER_S else "provisional"


@dataclass(frozen=True)
class Person:
    """Somebody in one frame."""

    key: TrackKey
    box_xyxy: tuple[float, float, float, float]
    identity: int | None
    status: Status
    confidence: float | None = None


@dataclass(frozen=True)
class View:
    """A camera's latest frame, and the people in that very frame. It is empty if none has come lately."""

    time_s: float | None = None
    width_px: int | None = None
    height_px: int | None = None
    picture_jpeg: bytes | None = field(default=None, repr=False)
    """It may be smaller than the frame. Of a pushed camera there is no picture, and no height."""
    people: tuple[Person, ...] = ()


@dataclass(frozen=True)
class Durations:
    """A histogram: how many took at most each of `BUCKETS_S` and more than the one before, then how many took more."""

    counts: tuple[int, ...] = (0,) * (len(BUCKETS_S) + 1)
    total_s: float = 0.0


@dataclass(frozen=True)
class CameraStatus:
    """Counts run from when the camera's owner started. Rates and `lag_s` are those of the last few seconds."""

    camera: str
    state: CameraState
    problem: str | None = None
    """The cause and the fix, without any password."""
    size_wh: tuple[int, int] | None = None
    frames: int = 0
    detections: int = 0
    """Frames that the detector has looked at."""
    drops: int = 0
    """Frames that it should have looked at, but that a newer one replaced or that a failure lost."""
    crops: int = 0
    reconnects: int = 0
    frames_per_second: float = 0.0
    detections_per_second: float = 0.0
    is_saving_work: bool = False
    """Whether it has had to cut down the detector's picture or its crops, so as to keep up."""
    is_overloaded: bool = False
    """Whether it has lately had to drop many frames all the same."""
    lag_s: float | None = None
    lags: Durations = Durations()
    """From each frame to its stored answer."""
    in_view: tuple[Person, ...] = ()


@dataclass(frozen=True)
class StageStatus:
    """The detector, embedder or association, as one process that owns cameras sees it."""

    stage: str
    owner: int
    queued: int
    shed: int
    """Work that was refused or thrown away because the queue was full."""
    failures: int
    latencies: Durations
    problem: str | None = None
    """Why the latest call failed, if it did."""


@dataclass(frozen=True)
class SiteStatus:
    cameras: list[CameraStatus] = field(default_factory=list)
    stages: list[StageStatus] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What is wrong with the service itself, as sentences. A camera's own trouble is not among them."""


@dataclass(frozen=True)
class Push:
    """One frame of a camera that a caller watches: everybody in it, with crops of those whom the caller chose."""

    time_s: float
    width_px: int
    detections: Detections
    crops_bgr: list[Image | None]
    run: str = ""
    """Given by a caller who has linked the boxes and paced the frames itself. Another name starts another clock."""
    numbers: Sequence[int | None] = ()
    """With `run`, each box's tracklet, if it has one."""
    heads_xyxy: Floats | None = None
    """Each person's head in the frame's pixels, or NaN if it is hidden. Without them, heads are located."""


@dataclass(frozen=True)
class Query:
    """How to search for a photo."""

    limit: int = 10
    is_crop: bool | None = None
    """None leaves it to the picture."""
    camera: str = ""
    """The one that took the picture, if that is known."""
    wanted: Filter = ANYWHERE


@dataclass(frozen=True)
class Hit:
    identity: int
    confidence: float
    """From 0 to 1: the engine's odds for this identity against all others and against somebody new."""


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    """The likeliest first. The store has the last word on who passes the filter, so they can be more than the limit."""
    boxes_xyxy: list[list[float]]
    """The people in the picture. The first was looked for."""
    is_blank: bool = False
    """Whether the query image is one flat color. It then has no hits and no boxes."""


@dataclass(frozen=True)
class LearnedPairs:
    """Pair metrics that a running site has learned from its own tracklets."""

    cameras: tuple[str, ...]
    """The cameras that have a projection of their own. The others share the site's."""
    people: int
    """Number of identities that validated the metrics."""
    baseline_map: float
    learned_map: float
    """The held-out mAP in percent, without and with the metrics, by the engine's own identities."""


@dataclass(frozen=True)
class PairsStatus:
    """The pair metrics and the topology that the association compares by."""

    since_s: float
    bundle: str | None = None
    digest: str | None = None
    """None without pair metrics."""
    cameras: tuple[str, ...] = ()
    own_pairs: tuple[tuple[str, str], ...] = ()
    known: tuple[str, ...] = ()
    """Those of the site's cameras that are among `cameras`."""
    unknown: tuple[str, ...] = ()
    note: str | None = None
    """What follows for the unknown ones, and the fix."""
    refusal: str | None = None
    """Why the config's model is not the one in use."""
    topology: Topology | None = None
    distrusted: tuple[tuple[str, str], ...] = ()
    learned: LearnedPairs | None = None


@dataclass(frozen=True)
class WebhookStatus:
    """Counts run from when the API's process started."""

    name: str
    delivered: int = 0
    failures: int = 0
    backlog: int = 0
    """How many events, of any kind, the store has been given since the last one that is done with."""
    problem: str | None = None
    """The cause and the fix, without anything of the URL."""


class Site(Protocol):
    """Its methods block, for some seconds at most, and may be called from many threads."""

    def status(self) -> SiteStatus:
        """Never raises."""

    def view(self, camera: str, side_px: int) -> View | None:
        """With a picture of at most `side_px` a side. None if there is no such camera."""

    def push(self, camera: str, push: Push) -> list[Person | None]:
        """Who each detection is, or None for one that joined no tracklet. May raise either error above."""

    def search(self, image_bgr: Image, query: Query) -> Found:
        """The likeliest identities for a crop, or for a snapshot's largest person. May raise either error above."""

    def pairs(self) -> PairsStatus:
        """Raises `UnavailableError` while the association is away."""

    def refresh(self) -> None:
        """Forget at once what was deleted from the store. Otherwise, or if this fails, that takes about a second."""

"""The cameras of one process, with its ways to the networks and the association."""

import logging
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Protocol

import numpy as np

from reid_plugin.config import CameraConfig, DetectorConfig
from reid_plugin.errors import UserError
from reid_plugin.live.outbox import Answers, Outbox, Update
from reid_plugin.live.owner import Owner
from reid_plugin.live.pushed import PushedOwner
from reid_plugin.live.reporter import Reporter
from reid_plugin.live.search import look_for
from reid_plugin.live.stage import Located, Stage
from reid_plugin.live.threads import Crew
from reid_plugin.records import Floats, Image, folded_name
from reid_plugin.site import (
    ConflictError,
    Found,
    Hit,
    PairsStatus,
    Person,
    Push,
    Query,
    SiteStatus,
    UnavailableError,
    View,
)
from reid_plugin.vision.detector import detect_with

log = logging.getLogger(__name__)

OVERLOADED = "The service cannot keep up, and drops frames, so people get lost. Give it more cores or fewer cameras."
TICK_S = 1.0
MAX_PUSHED = 256
PUSHED_LISTED_S = 600.0
FLUSH_S = 3.0
NO_HEAD = np.full(4, np.nan, np.float32)


class Associating(Protocol):
    """An `Association`, here or in another process."""

    def update(self, updates: Sequence[Update]) -> Answers: ...

    def search(self, vector: Floats, query: Query) -> list[Hit]: ...

    def pairs(self) -> PairsStatus: ...

    def refresh(self) -> None: ...


class Cameras:
    """Implements `Site`."""

    def __init__(
        self,
        config: DetectorConfig,
        detector: Stage[Image],
        head: Stage[Image] | None,
        embedder: Stage[Located],
        association: Associating,
        number: int = 0,
        linger_s: float = 0.0,
    ) -> None:
        """`number` tells this process from the site's others. `linger_s` lets updates gather for the association."""
        self._config, self._number = config, number
        self._head, self._embedder, self._association = head, embedder, association
        self._detect = partial(detect_with, lambda reduced: detector([reduced])[0], config)
        self._outbox = Outbox(association.update, linger_s)
        self._stages = [stage for stage in (detector, head, embedder, self._outbox) if stage]
        self._lock = threading.Lock()
        self._owners: dict[str, Owner] = {}
        self._pushed: dict[str, PushedOwner] = {}
        self._configured: set[str] = set()
        self._is_overloaded = False
        self._crew = Crew("the cameras")
        self._crew.every(TICK_S, self._tick)

    def crews(self) -> list[Crew]:
        owners = [owner.crew for owner in self._owners.copy().values()]
        return [self._crew, *(stage.crew for stage in self._stages), *owners]

    def arrange(self, own: Mapping[str, CameraConfig], elsewhere: Collection[str] = ()) -> None:
        """Read exactly some cameras, while other processes read others. Those that stay as they are run on."""
        with self._lock:
            self._configured = {folded_name(name) for name in (*own, *elsewhere)}
            leaving = [
                self._owners.pop(name) for name, old in self._owners.copy().items() if own.get(name) != old.config
            ]
            replaced = [self._pushed.pop(name) for name in self._configured & self._pushed.keys()]
            for name in own.keys() - self._owners.keys():
                self._owners[name] = Owner(own[name], self._config, self._detect, self._reporter(name))
        _close([*leaving, *replaced])

    def status(self) -> SiteStatus:
        stages = [stage.status(self._number) for stage in self._stages]
        cameras = [owner.status() for owner in self._everyone()]
        return SiteStatus(cameras, stages, [stage.problem for stage in stages if stage.problem])

    def view(self, camera: str, side_px: int) -> View | None:
        name = folded_name(camera)
        with self._lock:
            read = (owner for each, owner in self._owners.items() if folded_name(each) == name)
            owner = self._pushed.get(name) or next(read, None)
        return owner.viewfinder.view(side_px) if owner else None

    def push(self, camera: str, push: Push) -> list[Person | None]:
        name = folded_name(camera)
        with self._lock:
            if name in self._configured:
                raise ConflictError("The service reads a camera of this name itself. Push under another name.")
            if name not in self._pushed:
                if len(self._pushed) >= MAX_PUSHED:
                    raise ConflictError(
                        f"{MAX_PUSHED} cameras have pushed in the last {PUSHED_LISTED_S / 60:.0f} minutes, which is "
                        "the limit. Keep one name for each camera, or raise serving.owners."
                    )
                self._pushed[name] = PushedOwner(self._reporter(camera))
            owner = self._pushed[name]
        return owner.push(push)

    def search(self, image_bgr: Image, query: Query) -> Found:
        return look_for(image_bgr, query, self._detect, self._describe, self._association.search)

    def pairs(self) -> PairsStatus:
        return self._association.pairs()

    def refresh(self) -> None:
        with suppress(UnavailableError, UserError):
            self._association.refresh()

    def close(self) -> None:
        """End every tracklet, and wait a little for the association to take them."""
        self._crew.stop()
        _close(self._everyone())
        self._outbox.flush(FLUSH_S)
        for stage in self._stages:
            stage.crew.stopping.set()

    def _describe(self, crops_bgr: Sequence[Image], head_boxes: Iterable[Floats] | None = None) -> list[Floats]:
        if head_boxes is None:
            head_boxes = self._head(crops_bgr) if self._head else [NO_HEAD] * len(crops_bgr)
        return self._embedder(list(zip(crops_bgr, head_boxes, strict=True)))

    def _reporter(self, camera: str) -> Reporter:
        return Reporter(camera, self._describe, self._outbox)

    def _everyone(self) -> list[Owner | PushedOwner]:
        with self._lock:
            return [*self._owners.values(), *self._pushed.values()]

    def _tick(self) -> None:
        for owner in self._everyone():
            owner.tick()
        is_overloaded = any(owner.status().is_overloaded for owner in self._owners.copy().values())
        if is_overloaded != self._is_overloaded:
            log.warning(OVERLOADED if is_overloaded else "The service keeps up again.")
            self._is_overloaded = is_overloaded
        with self._lock:
            self._pushed = {name: owner for name, owner in self._pushed.items() if owner.idle_s < PUSHED_LISTED_S}


def _close(owners: Sequence[Owner | PushedOwner]) -> None:
    """Side by side, as each may have to wait for its last frame."""
    with ThreadPoolExecutor(len(owners) or 1) as pool:
        list(pool.map(lambda owner: owner.close(), owners))

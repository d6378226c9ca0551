"""A site in the caller's process, from the parts that the service runs."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import batched
from operator import methodcaller
from pathlib import Path
from typing import Any

from reid_plugin.config import SiteConfig
from reid_plugin.config_file import load_config
from reid_plugin.errors import UserError
from reid_plugin.live.association import TICK_S, Association
from reid_plugin.live.outbox import Outbox
from reid_plugin.live.pairs import Loaded, PairsInUse
from reid_plugin.live.pushed import PushedOwner
from reid_plugin.live.reporter import Reporter
from reid_plugin.live.search import look_for
from reid_plugin.plugin.link import Progress
from reid_plugin.records import Detections, Event, Floats, Image, TrackKey
from reid_plugin.site import ConflictError, Person, Push, UnavailableError
from reid_plugin.stores.actor import actor
from reid_plugin.stores.contract import PAGE, Store, StoreError, identities_now
from reid_plugin.vision.describer import Describer
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.store_embedder import resolve_embedder_from_store

POLL_S = 0.05
FLUSH_S = 3.0

type Place = str | os.PathLike[str] | None


class LocalLink:
    """Implements `Link`."""

    def __init__(self, store: Place, config: Place, model: Place, is_replay: bool) -> None:
        self.config = SiteConfig() if config is None else load_config(Path(config))
        if model is not None:
            self.config = self.config.model_copy(update={"model": Path(model).expanduser()})
        url = (self.config.store or ":memory:") if store is None else os.fspath(store)
        self.config = resolve_embedder_from_store(self.config, url)
        self.describer = Describer(self.config)
        pairs = PairsInUse(Loaded(self.config.model, None, self.describer.comparison, time.time()))
        self.association = Association(
            url, self.describer.fingerprint, self.config.retention_hours, pairs, is_replay, self.config.keep_learning
        )
        try:
            self.association.read(lambda store: store.head())
        except BaseException:
            self.association.crew.stop()
            raise
        self.association.crew.every(TICK_S, lambda: pairs.arrange(()))  # Tells of cameras that the bundle lacks.
        self._outbox, self._closed = Outbox(self.association.update), threading.Event()
        self._owners: dict[str, PushedOwner] = {}
        self._detector = cache(partial(Detector, self.config.detector, self.config.device))  # Only a search needs it.

    def read[T](self, work: Callable[[Store], T]) -> T:
        with self._as_the_api_would():
            return self.association.read(work)

    def describe(self, crops_bgr: Sequence[Image], head_boxes: Floats | None = None) -> list[Floats]:
        return list(self.describer(crops_bgr, head_boxes)) if crops_bgr else []

    def require(self, scope: str) -> None:
        """Everything is allowed here."""

    def progress(self) -> Progress:
        return self.read(lambda store: Progress(store.head().end_s, store.event_range()[1]))

    def push(self, camera: str, push: Push) -> list[Person | None]:
        if camera not in self._owners:
            self._owners[camera] = PushedOwner(Reporter(camera, self.describe, self._outbox))
        return self._owners[camera].push(push)

    def identities(self, keys: Sequence[TrackKey]) -> list[int | None]:
        pages = (self.read(partial(identities_now, keys=page)) for page in batched(keys, PAGE, strict=False))
        return [identity for page in pages for identity in page]

    def events(self, after: int) -> Iterator[tuple[int, Event | None]]:
        while not self._closed.is_set():
            highest = self.progress().last_event
            page = self.read(methodcaller("events", after))
            yield from page or [(highest, None)]
            after = page[-1][0] if page else highest
            if len(page) < PAGE:
                self._closed.wait(POLL_S)

    def publish_events(self, timeout_s: float) -> bool:
        with self._as_the_api_would():
            self.association.publish_events()
        return True

    def search(self, photo: bytes, question: Mapping[str, object]) -> dict[str, Any]:
        from reid_plugin.api.images import photo_bgr
        from reid_plugin.api.matches import audited_matches
        from reid_plugin.api.questions import Question

        query, image_bgr = Question.of(**question).query(), photo_bgr("The photo", photo)
        with self._as_the_api_would():
            found = look_for(image_bgr, query, self._detect, self.describe, self.association.search)
        return self.read(lambda store: audited_matches(store, found, query, actor())).model_dump()

    def close(self) -> None:
        self._closed.set()
        self._outbox.flush(FLUSH_S)
        self._outbox.crew.stop()
        self.association.close()

    def _detect(self, image_bgr: Image, size_px: int) -> Detections:
        return self._detector()(image_bgr, size_px)

    @contextmanager
    def _as_the_api_would(self) -> Iterator[None]:
        """Fail as a service does, so that a caller has the same errors to handle."""
        if self._closed.is_set():
            raise UnavailableError("This ReID is closed.")
        try:
            yield
        except StoreError as error:
            raise UnavailableError(str(error)) from None
        except ConflictError as error:
            raise UserError(str(error)) from None

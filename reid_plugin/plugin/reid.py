"""The entry point for callers who run a tracker of their own."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Self

from reid_plugin.errors import UserError
from reid_plugin.plugin.camera import Camera
from reid_plugin.plugin.clock import Clock, Timeline
from reid_plugin.plugin.events import Events
from reid_plugin.plugin.history import History
from reid_plugin.plugin.inputs import InputError, check_process
from reid_plugin.plugin.link import Link
from reid_plugin.plugin.remote import RemoteLink
from reid_plugin.plugin.search import search
from reid_plugin.plugin.sender import Sender, patiently
from reid_plugin.plugin.subscription import Subscription
from reid_plugin.plugin.told import Event, Found, Kind, Track
from reid_plugin.records import MAX_NAME_LENGTH, folded_name
from reid_plugin.site import UnavailableError

if TYPE_CHECKING:
    from reid_plugin.integrations.people import Classes
    from reid_plugin.integrations.ultralytics.attachment import Attachment

log = logging.getLogger(__name__)

MAX_CAMERAS = 256
CLOSE_S = 10.0

type Place = str | os.PathLike[str]


class ReID:
    """Gives identities that hold across cameras, exits and restarts. Any thread may call it."""

    def __init__(
        self,
        url: str | None = None,
        *,
        token: str | None = None,
        store: Place | None = None,
        config: Place | None = None,
        model: Place | None = None,
        wait: bool = False,
    ) -> None:
        """Load the networks into this process or, given a `url`, use a running service.

        Args:
            url: The service's, such as `http://127.0.0.1:8000`. It may be away for now.
            token: By default `REID_TOKEN`, or else `REID_INGEST_TOKEN`.
            store: A SQLite file or a Redis URL. By default the config's, or else memory.
            config: A site's YAML file. Its cameras are not read.
            model: A bundle's folder.
            wait: For replays: `update` waits for its frame's answers, and nothing is dropped.
        """
        self._wait, self._pid = wait, os.getpid()
        self._problem: str | None = None
        self._link = self._open(url, token, store, config, model)
        self._lock, self._history = threading.Lock(), History()
        self._timeline = Timeline((lambda: patiently(self._link.progress).end_s) if wait else None)
        self._events = Events(self._link, self._timeline, self._wait_for_answers)
        self._cameras: dict[str, tuple[Camera, Sender]] = {}
        self._is_closed = False
        self._last_tracks: list[Track] | None = None
        atexit.register(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    def camera(self, name: str) -> Camera:
        """The same object for the same name, whatever its case."""
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= MAX_NAME_LENGTH):
            raise InputError("camera", f"a name of 1 to {MAX_NAME_LENGTH} printable characters", repr(name)[:60])
        with self._lock:
            if (folded := folded_name(name)) not in self._cameras:
                self._check_open()
                self._link.require("ingest")
                if len(self._cameras) >= MAX_CAMERAS:
                    raise UserError(f"{MAX_CAMERAS} cameras are the limit. Keep one name for each camera.")
                sender = Sender(name, self._link, self._wait, self._problem)
                camera = Camera(name, Clock(name, self._timeline), sender, self._history, self._events)
                self._cameras[folded] = camera, sender
            return self._cameras[folded][0]

    def attach(
        self,
        model: object,
        camera: str | Iterable[str] | None = None,
        *,
        classes: Classes = None,
        fps: float | None = None,
    ) -> Attachment:
        """Give an Ultralytics model's results `identities` and `answers`, until `detach` or `close`.

        Args:
            model: Such as `YOLO("yolo11n.pt")`, before or after its first `track()`.
            camera: A name, or one for each stream in order. By default a file's stem, or else a random name.
            classes: The numbers or names of those that are people, unless the model calls them that.
            fps: For a recording that is given frame by frame. Without it, they count as given without a time.
        """
        from reid_plugin.integrations.ultralytics.attachment import Attachment

        self._check_open()
        return Attachment(self, model, camera, classes, fps)

    def subscribe(self, callback: Callable[[Event], object], kinds: Collection[Kind] | None = None) -> Subscription:
        """Have a function called with each event from now on, or with those of some kinds, until `cancel`."""
        self._check_open()
        return self._events.subscribe(callback, kinds)

    def flush(self, timeout: float = 60.0) -> bool:
        """Wait until the frames so far are answered and their events delivered. False if they are not."""
        check_process(self._pid)
        due_s = time.monotonic() + timeout
        senders = [sender for _, sender in self._cameras.copy().values()]
        is_sent = all(sender.worker.flush(due_s - time.monotonic()) for sender in senders)
        is_answered = is_sent and not any(sender.problem for sender in senders)
        return is_answered and (self._is_closed or self._events.flush(due_s - time.monotonic()))

    def tracks(self) -> list[Track]:
        """Who the caller's tracks are as things stand, after merges, splits and erasures. It works after `close` too.

        It asks the store, so it blocks, and raises `UnavailableError` while that is away.
        """
        check_process(self._pid)
        if self._last_tracks is not None:
            return list(self._last_tracks)
        ask = partial(self._history.tracks, self._link.identities)
        return patiently(ask) if self._wait and not self._is_closed else ask()

    def search(
        self,
        photo: object,
        *,
        seen_in: str | Collection[str] | None = None,
        since: float | datetime | None = None,
        until: float | datetime | None = None,
        taken_by: str | None = None,
        crop: bool | None = None,
        limit: int | None = None,
    ) -> Found:
        """Tell who a photo shows, and where and when they were seen. It blocks, and is audited.

        Args:
            photo: A snapshot or a crop: the path or the bytes of a JPEG, PNG, WebP or BMP file, or a BGR array.
            seen_in: Only people seen in this camera, or in one of these.
            since: Only people seen at or after this time, on the clock of `update`.
            until: Only people seen at or before this time.
            taken_by: The site's camera that took the photo, if one did.
            crop: Whether it is cut to one person. By default that is found out.
            limit: The most matches to give. By default 10.
        """
        self._check_open()
        times, options = {"since": since, "until": until}, {"camera": taken_by, "crop": crop, "limit": limit}
        return search(self._link, self._timeline, photo, seen_in, times, options)

    def close(self) -> None:
        """End all tracks, wait a little for what is queued, and let go of the networks and the store."""
        if self._pid != os.getpid():
            return
        with self._lock:
            if self._is_closed:
                return
            self._is_closed = True
        atexit.unregister(self.close)
        for camera, _ in self._cameras.values():
            camera.close()
        if self.flush(CLOSE_S):
            self._events.flush(CLOSE_S)
        if not isinstance(self._link, RemoteLink):  # A service can still be asked afterwards.
            with suppress(UnavailableError, UserError):
                self._last_tracks = self.tracks()
        for _, sender in self._cameras.values():
            sender.worker.stop()
        self._events.stop()
        self._link.close()

    def _open(
        self, url: str | None, token: str | None, store: Place | None, config: Place | None, model: Place | None
    ) -> Link:
        if url is None:
            if token is not None:
                raise UserError("A token is for a service. Give its URL too, or leave the token out.")
            from reid_plugin.plugin.local import LocalLink

            return LocalLink(store, config, model, is_replay=self._wait)
        if any(setting is not None for setting in (store, config, model)):
            raise UserError("A service has its own store, config and model. Leave those out, or leave out the URL.")
        link = RemoteLink(url, token)
        try:
            link.greet()
        except UnavailableError as error:
            self._problem = str(error)
            log.warning("%s Answers are unavailable until then.", error)
        return link

    def _check_open(self) -> None:
        check_process(self._pid)
        if self._is_closed:
            raise UserError("This ReID is closed. Use it inside its `with` block, or make a new one.")

    def _wait_for_answers(self, camera: str) -> None:
        if own := self._cameras.get(folded_name(camera)):
            own[1].wait_for_answers()

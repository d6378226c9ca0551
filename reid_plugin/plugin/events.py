"""Turns the store's events and the cameras' answers into the events that callers subscribe to."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Collection
from contextlib import suppress

from reid_plugin import records
from reid_plugin.errors import UserError
from reid_plugin.live.threads import Crew
from reid_plugin.plugin.clock import Timeline
from reid_plugin.plugin.history import Followed
from reid_plugin.plugin.link import Link
from reid_plugin.plugin.subscription import Subscription
from reid_plugin.plugin.told import Event, TrackId
from reid_plugin.site import UnavailableError

log = logging.getLogger(__name__)

RETRY_S = 0.5
MAX_REMEMBERED = 100_000
VISIT_GAP_S = 30.0


class _Latest[Key, Value](OrderedDict[Key, Value]):
    def put(self, key: Key, value: Value) -> None:
        self[key] = value
        self.move_to_end(key)
        if len(self) > MAX_REMEMBERED:
            self.popitem(last=False)


class Events:
    """It follows the store only once somebody has subscribed."""

    def __init__(self, link: Link, timeline: Timeline, wait_for_answers: Callable[[str], object]) -> None:
        """`wait_for_answers` returns once a camera has heard the answers that the site has stored for it."""
        self._link, self._timeline, self._wait_for_answers = link, timeline, wait_for_answers
        self._crew, self._changed = Crew("the events"), threading.Condition()
        self._subscriptions: list[Subscription] = []
        self._is_following, self._cursor = False, 0
        self._news_after: int | None = None
        self._own: _Latest[records.TrackKey, tuple[str, TrackId]] = _Latest()
        self._confirmed_s: _Latest[tuple[str, int], float] = _Latest()
        self._whereabouts: _Latest[int, tuple[float, str]] = _Latest()
        self._came_from: str | None = None

    def subscribe(self, callback: Callable[[Event], object], kinds: Collection[str] | None) -> Subscription:
        self._link.require("read")
        if self._news_after is None:
            with suppress(UnavailableError):
                self._news_after = self._link.progress().last_event
        with self._changed:
            subscription = Subscription(callback, kinds)
            self._subscriptions = [*(each for each in self._subscriptions if each.is_open), subscription]
            if not self._is_following:
                self._is_following = True
                self._crew.start(self._follow)
        return subscription

    def hear(self, camera: str, time_s: float, followed: Followed) -> None:
        """Take a tracklet's latest answer. Somebody is confirmed once in a visit, and not after each cut."""
        identity = followed.answer.identity
        with self._changed:
            self._own.put(followed.keys[-1], (camera, followed.track_id))
            if identity is None:
                return
            is_told = abs(time_s - self._confirmed_s.get((camera, identity), float("inf"))) < VISIT_GAP_S
            if is_told or followed.answer.status == "confirmed":
                self._confirmed_s.put((camera, identity), time_s)
                if not is_told:
                    self._publish(Event("confirmed", time_s, identity, camera, followed.track_id))

    def flush(self, timeout_s: float) -> bool:
        """Publish the unsettled assignments, and wait until the callbacks have had all events so far."""
        due_s = time.monotonic() + timeout_s
        if not self._is_following:
            return True
        try:
            if not self._link.publish_events(timeout_s):
                return False
            last = self._link.progress().last_event
        except UnavailableError, UserError:
            return False
        with self._changed:
            has_come = self._changed.wait_for(lambda: self._cursor >= last, due_s - time.monotonic())
        return has_come and all(each.flush(due_s - time.monotonic()) for each in self._subscriptions)

    def stop(self) -> None:
        self._crew.stopping.set()
        for subscription in self._subscriptions:
            subscription.cancel()

    def _follow(self) -> None:
        """It reads the older events too, to learn where everybody was last."""
        problem = None
        while not self._crew.stopping.is_set():
            try:
                if self._news_after is None:
                    self._news_after = self._link.progress().last_event
                for number, event in self._link.events(self._cursor):
                    if number < self._cursor:  # The store has been replaced.
                        self._news_after = number
                    if event:
                        self._take(event, is_news=number > self._news_after)
                    with self._changed:
                        self._cursor = number
                        self._changed.notify_all()
            except (UnavailableError, UserError) as error:
                if str(error) != problem and not self._crew.stopping.is_set():
                    log.warning("No events can be had for now. %s", error)
                problem = str(error)
            self._crew.stopping.wait(RETRY_S)

    def _take(self, event: records.Event, is_news: bool) -> None:
        key, identity, came_from = event.key, event.identity, None
        match event.kind:
            case "identified" | "split" if key and identity:
                _, self._came_from = self._whereabouts.get(identity, (0, None))
                self._whereabouts.put(identity, (event.time_s, key.camera))
            case "merged" if identity and event.previous and event.previous in self._whereabouts:
                places = (self._whereabouts[each] for each in (identity, event.previous) if each in self._whereabouts)
                self._whereabouts.put(identity, max(places))
            case "entered" if key and self._came_from:  # It follows the event above.
                is_elsewhere = records.folded_name(self._came_from) != records.folded_name(key.camera)
                came_from = self._came_from if is_elsewhere else None
        kind = "moved" if came_from else event.kind
        if is_news and kind in ("new", "merged", "split", "moved", "erased"):
            if key and key not in self._own:
                self._wait_for_answers(key.camera)
            camera, track_id = self._own.get(key, (key.camera, None)) if key else (None, None)
            time_s = self._timeline.for_caller_s(camera, event.time_s)
            self._publish(Event(kind, time_s, identity, camera, track_id, event.previous, came_from))

    def _publish(self, event: Event) -> None:
        for subscription in self._subscriptions:
            subscription.put(event)

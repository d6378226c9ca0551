"""The owner of a camera that a caller watches, and whose boxes and crops come over HTTP or from `ReID`."""

import threading
import time
from dataclasses import replace

from reid_plugin.camera.pace import LOOKS_PER_SECOND, Pace
from reid_plugin.camera.tracker import CameraTracker, Sighting
from reid_plugin.live.reporter import Look, Reporter
from reid_plugin.live.viewfinder import Viewfinder
from reid_plugin.site import MIN_STEP_S, CameraStatus, ConflictError, Person, Push, UnavailableError
from reid_plugin.vision.heads.locator import heads_in_crops

RUN_ENDS_S = 5.0
"""After this long without a frame. The caller's clock may then start anew."""
MAX_WAIT_S = 5.0


class PushedOwner:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter, self._lock = reporter, threading.Lock()
        self.viewfinder = Viewfinder(reporter)
        self._tracker: CameraTracker | None = None
        self._looking = Pace(LOOKS_PER_SECOND)
        self._time_s, self._pushed_s = 0.0, time.monotonic()
        self._run = ""
        self._ousted: str | None = None

    @property
    def idle_s(self) -> float:
        return time.monotonic() - self._pushed_s

    def push(self, push: Push) -> list[Person | None]:
        if not self._lock.acquire(timeout=MAX_WAIT_S):
            raise UnavailableError("An earlier frame of this camera is still being worked on.")
        try:
            look, is_glance = self._look(push)
            self.viewfinder.show(look, push.width_px)
            promise = None if is_glance else self._reporter.report(look)
        except UnavailableError, KeyboardInterrupt:
            self._end_run()  # The tracker has linked boxes that it will never get vectors for.
            raise
        finally:
            self._lock.release()
        try:
            people = look.people(promise.result(MAX_WAIT_S) if promise else self._reporter.answers)
        except TimeoutError:
            raise UnavailableError("The association has not answered. The frame is kept for it.") from None
        return [people.get(row) for row in range(len(push.crops_bgr))]

    def tick(self) -> None:
        self._reporter.note_rates(self._reporter.detections)
        if self.idle_s > RUN_ENDS_S:
            self.close()

    def status(self) -> CameraStatus:
        return replace(self._reporter.status("pushed"), frames=self._reporter.detections)

    def close(self) -> None:
        if self._lock.acquire(blocking=False):
            self._end_run()
            self._lock.release()

    def _look(self, push: Push) -> tuple[Look, bool]:
        if self._tracker and push.run != self._run:
            if push.run == self._ousted:
                raise ConflictError("Another caller has begun to push this camera. Give each camera a name of its own.")
            self._end_run()
            self._ousted = self._run
        self._run = push.run
        if self._tracker is None:
            self._tracker, self._looking = self._reporter.new_run(trusts_hints=bool(push.run)), Pace(LOOKS_PER_SECOND)
        elif push.time_s < self._time_s + MIN_STEP_S:
            raise ConflictError(
                f"This frame's time is {push.time_s}, and the camera's last was {self._time_s}. Send frames in order "
                f"and at least {MIN_STEP_S} s apart, or pause for {RUN_ENDS_S + 1:.0f} s to start a new clock."
            )
        tracker, frame = self._tracker, self._reporter.detections
        self._time_s, self._pushed_s = push.time_s, time.monotonic()
        self._reporter.detections += 1
        found = push.detections
        if push.heads_xyxy is not None:
            found = replace(found, head_boxes=heads_in_crops(push.heads_xyxy, found.boxes_xyxy))
        if is_glance := not (push.run or self._looking.takes(push.time_s)):
            sighting = Sighting(rows=tracker.glance(frame, push.time_s, found))
        else:
            sighting = tracker.look_at_crops(frame, push.time_s, push.width_px, found, push.crops_bgr, push.numbers)
        return Look(tracker, sighting, found, push.time_s, self._pushed_s), is_glance

    def _end_run(self) -> None:
        if self._tracker:
            self._reporter.end_run(self._tracker)
        self._tracker = None

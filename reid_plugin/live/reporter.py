"""The later half of one camera's work: from sightings to answers, with the figures that tell how it goes."""

import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from reid_plugin.camera.tracker import CameraTracker, Sighting
from reid_plugin.live.meters import Histogram, Rate
from reid_plugin.live.outbox import Answers, Outbox
from reid_plugin.records import Detections, Floats, Image
from reid_plugin.site import Answer, CameraState, CameraStatus, Person

Describe = Callable[[Sequence[Image], Floats | None], Sequence[Floats]]
"""From crops, and their heads' boxes if those are known, to their vectors."""

IN_VIEW_S = 3.0
"""Older answers say nothing of who is in view now."""


@dataclass(frozen=True)
class Look:
    """A frame that a tracker has looked at."""

    tracker: CameraTracker
    sighting: Sighting
    detections: Detections
    time_s: float
    taken_s: float
    """When the frame was taken, on the monotonic clock."""

    def people(self, answers: Answers) -> dict[int, Person]:
        """Who is in each row of the detections that belongs to a tracklet."""
        found = {}
        for number, row in self.sighting.rows.items():
            answer = answers.get(key := self.tracker.key(number), Answer())
            box_xyxy = tuple(self.detections.boxes_xyxy[row].tolist())
            found[row] = Person(key, box_xyxy, answer.identity, answer.status(self.time_s), answer.confidence)
        return found


class Reporter:
    def __init__(self, camera: str, describe: Describe, outbox: Outbox) -> None:
        self.camera, self.detections = camera, 0
        self.answers: Answers = {}
        """The latest."""
        self._describe, self._outbox = describe, outbox
        self._crops, self._lags, self._lag_s = 0, Histogram(), 0.0
        self._frame_rate, self._detection_rate = Rate(), Rate()
        self._in_view: tuple[Person, ...] = ()
        self._answered_s = -IN_VIEW_S

    def new_run(self, trusts_hints: bool = False) -> CameraTracker:
        return CameraTracker(self.camera, f"{time.time_ns() // 10**6}-{uuid.uuid4().hex[:6]}", trusts_hints)

    def report(self, look: Look) -> Future[Answers]:
        """Embed a look's crops and send its tracklets on. After an `UnavailableError`, nothing has happened."""
        crops = look.sighting.crops
        vectors = self._describe([crop.image_bgr for crop in crops], look.sighting.head_boxes(look.detections, crops))
        self._crops += len(vectors)
        answers = self._outbox.put(look.time_s, look.tracker.describe(look.sighting, vectors))
        answers.add_done_callback(partial(self._take, look))
        return answers

    def end_run(self, tracker: CameraTracker) -> None:
        if ended := tracker.end():
            self._outbox.put(max(tracklet.end_s for tracklet in ended), ended)

    def note_rates(self, frames: int) -> None:
        self._frame_rate.note(frames)
        self._detection_rate.note(self.detections)

    def status(self, state: CameraState) -> CameraStatus:
        is_fresh = time.monotonic() - self._answered_s < IN_VIEW_S
        return CameraStatus(
            self.camera,
            state,
            detections=self.detections,
            crops=self._crops,
            frames_per_second=self._frame_rate.per_second,
            detections_per_second=self._detection_rate.per_second,
            lag_s=self._lag_s if is_fresh else None,
            lags=self._lags.durations(),
            in_view=self._in_view if is_fresh else (),
        )

    def _take(self, look: Look, done: Future[Answers]) -> None:
        if done.exception():
            return
        self.answers, self._answered_s = done.result(), time.monotonic()
        self._lag_s = max(self._answered_s - look.taken_s, 0)
        self._lags.add(self._lag_s)
        self._in_view = tuple(look.people(self.answers).values())

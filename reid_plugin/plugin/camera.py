"""One of the caller's cameras. It links boxes itself, so it knows at once whom they continue and which to crop."""

import os
import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from reid_plugin.camera.pace import LOOKS_PER_SECOND, Pace
from reid_plugin.camera.tracker import CameraTracker
from reid_plugin.errors import UserError
from reid_plugin.plugin.clock import Clock
from reid_plugin.plugin.events import Events
from reid_plugin.plugin.history import MAX_GAP_S, Followed, History, Stretch
from reid_plugin.plugin.inputs import Frame, check_process, checked_frame, checked_time_s
from reid_plugin.plugin.sender import Sender
from reid_plugin.plugin.told import Answer, TrackId
from reid_plugin.records import Detections
from reid_plugin.site import Person, Push
from reid_plugin.vision.heads.keypoints import heads_from_keypoints

PENDING = Answer()
NOBODY = Detections(np.empty((0, 4), np.float32), np.empty(0, np.float32))
THRIFT_PER_QUEUED = 0.25
LAST_WORD_S = 2.0
"""An empty frame this long after the last one ends all tracklets, and has the engine revise them."""


@dataclass
class _Run:
    """The frames between two jumps of the clock."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    tracker: CameraTracker = field(default_factory=lambda: CameraTracker("", ""))
    looking: Pace = field(default_factory=lambda: Pace(LOOKS_PER_SECOND))
    open: dict[int, Followed] = field(default_factory=dict)
    stretches: dict[tuple[TrackId, Followed | None], Stretch] = field(default_factory=dict)
    """Those that reach the latest frame."""
    told: dict[TrackId, tuple[float, Answer]] = field(default_factory=dict)
    """The latest answer under each of the caller's ids, and its frame's time."""

    def answer(self, followed: Followed | None, time_s: float) -> Answer:
        """A new tracklet's id speaks for it until the site has. In a slow host's crowd, none lasts that long."""
        if followed is None:
            return PENDING
        told_s, told = self.told.get(followed.track_id, (time_s, PENDING))
        if followed.keys or followed.answer.identity or not told.identity or time_s - told_s > MAX_GAP_S:
            return followed.answer
        return replace(told, status="provisional")


class Camera:
    """`ReID.camera` makes one. Each may have a thread of its own."""

    def __init__(self, name: str, clock: Clock, sender: Sender, history: History, events: Events) -> None:
        self.name = name
        self._clock, self._sender, self._history, self._events = clock, sender, history, events
        self._lock, self._is_closed, self._pid = threading.Lock(), False, os.getpid()
        self._run: _Run | None = None

    @property
    def problem(self) -> str | None:
        """Why its answers are `unavailable`, with the fix."""
        return self._sender.problem

    @property
    def drops(self) -> int:
        """The looks that were lost because the site was away or too slow."""
        return self._sender.worker.drops

    def update(
        self,
        image_bgr: object,
        boxes_xyxy: object,
        track_ids: object = None,
        *,
        time: float | None = None,
        scores: object = None,
        keypoints: object = None,
    ) -> list[Answer]:
        """Take the next frame, and tell who each box is, as far as that is known. Arrays may be lists, NumPy or torch.

        Args:
            image_bgr: uint8 of shape (height, width, 3), or grey. The buffer may be reused.
            boxes_xyxy: (n, 4) corners in its pixels, of everybody in it. None for nobody.
            track_ids: (n,) ids from the caller's tracker. Any or all may be None.
            time: When the frame was taken, in seconds from any start that all cameras share, or as a Unix time.
            scores: (n,) confidences of the detector, from 0 to 1. They help to choose crops, and one
                under 0.5 starts no tracklet.
            keypoints: (n, 17, 3) COCO keypoints in pixels, for a bundle that compares heads.
        """
        check_process(self._pid)
        frame = checked_frame(image_bgr, boxes_xyxy, track_ids, scores, keypoints)
        with self._lock:
            if self._is_closed:
                raise UserError("This ReID is closed. Call update inside its `with` block, or make a new one.")
            time_s = self._clock.guess_s() if time is None else checked_time_s(time)
            run = self._run_at(time_s)
            hints = [frame.track_ids[row] for row in frame.usable]
            if self._clock.advance(time_s) and run.looking.takes(time_s):
                rows = self._look(run, time_s, frame, hints)
            else:
                rows = run.tracker.follow(time_s, frame.detections, hints)
            found = {frame.usable[row]: run.open[number] for number, row in rows.items()}
            followed = [found.get(row) for row in range(len(frame.track_ids))]
            self._record(run, time_s, frame.track_ids, followed)
        answers = [run.answer(each, time_s) for each in followed]
        return [replace(answer, status="unavailable") for answer in answers] if self.problem else answers

    def close(self) -> None:
        """End its tracks. `ReID.close` does that for all cameras."""
        with self._lock:
            self._is_closed = True
            self._end_run()

    def _run_at(self, time_s: float) -> _Run:
        if self._run is None or self._clock.has_jumped(time_s):
            self._end_run()
            self._clock.restart(time_s)
            self._run = _Run()
        return self._run

    def _end_run(self) -> None:
        run, self._run = self._run, None
        if run and run.open:
            time_s = self._clock.time_s + self._clock.offset_s + LAST_WORD_S
            self._sender.put(Push(time_s, 1, NOBODY, [], run.name, []), lambda _: None, is_needed=False)

    def _look(self, run: _Run, time_s: float, frame: Frame, hints: Sequence[TrackId]) -> dict[int, int]:
        # A tracklet that is cut for its age alone hands its answer to the next.
        before = {
            row: run.open[number].answer for number, row in run.tracker.follow(time_s, frame.detections, hints).items()
        }
        for number, each in run.open.items():
            if each.needs_crops:
                each.sampled_from_s, each.needs_crops = time_s, False
                run.tracker.resample(number)
        run.tracker.thrift = 1 + THRIFT_PER_QUEUED * self._sender.worker.backlog
        sighting = run.tracker.look(0, time_s, frame.image_bgr, frame.detections, hints)
        for number in sighting.ended:
            del run.open[number]
        numbers: list[int | None] = [None] * len(hints)
        for number, row in sighting.rows.items():
            numbers[row] = number
            run.open.setdefault(number, Followed(hints[row], time_s, before.get(row, PENDING)))
        crops = {crop.number: crop.image_bgr for crop in sighting.crops}
        push = Push(
            time_s + self._clock.offset_s,
            frame.image_bgr.shape[1],
            frame.detections,
            [crops.get(number or 0) for number in numbers],
            run.name,
            numbers,
            heads_from_keypoints(frame.keypoints) if crops and frame.keypoints is not None else None,
        )
        followed = [run.open.get(number or 0) for number in numbers]
        self._sender.put(push, partial(self._take, run, time_s, followed))
        return sighting.rows

    def _take(self, run: _Run, time_s: float, followed: list[Followed | None], people: list[Person | None]) -> None:
        told = {track_id: last for track_id, last in run.told.items() if time_s - last[0] <= MAX_GAP_S}
        for each, person in zip(followed, people, strict=True):
            if each and time_s > each.sampled_from_s and not (person and person.key in each.keys):
                each.needs_crops = True
            if each and person:
                stays = (each.answer.identity, each.answer.status) == (person.identity, "confirmed")
                each.answer = Answer(person.identity, "confirmed" if stays else person.status, person.confidence)
                if each.track_id is not None:
                    told[each.track_id] = time_s, each.answer
                each.keys += (person.key,) if person.key not in each.keys else ()
                self._events.hear(self.name, time_s, each)
        run.told = told

    def _record(self, run: _Run, time_s: float, track_ids: list[TrackId], followed: list[Followed | None]) -> None:
        before, run.stretches = run.stretches, {}
        for key in zip(track_ids, followed, strict=True):
            if key != (None, None):
                stretch = before.get(key) or self._history.add(Stretch(self.name, run.name, *key, time_s, time_s))
                stretch.end_s = max(stretch.end_s, time_s)
                run.stretches[key] = stretch

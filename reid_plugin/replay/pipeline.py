"""Overlaps decoding, detection and embedding, and hands the results to the engine in event time.

Threads only compute. Every decision is made in the order of the frames, so the number of cores changes no result.
"""

import heapq
import math
import threading
from array import array
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

import numpy as np

from reid_plugin.camera.lens import Lens
from reid_plugin.camera.pace import Pace
from reid_plugin.camera.tracker import CameraTracker, Sighting
from reid_plugin.config import DetectorConfig
from reid_plugin.records import Detections, Floats, Image, Recording, Tracklet
from reid_plugin.tracking.engine import Engine
from reid_plugin.video import Footage
from reid_plugin.vision.describer import Describer
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.runtime import core_count

INSTANT_S = 1e-4
"""Less than any frame lasts, and more than the rounding of a Unix time."""
MAX_QUEUED_PIXELS = 64_000_000


@dataclass(frozen=True)
class _Step:
    """A frame to look at or, without one, the end of a camera's footage."""

    reader: Reader
    time_s: float
    passed_s: list[float]
    """The times of this frame and of those that were skipped before it."""
    index: int = 0
    image_bgr: Image | None = None
    size_px: int = 0
    """For the detector. With 0, nothing has moved since it last looked."""
    is_glance: bool = False


class Reader:
    """One camera's way through its footage."""

    def __init__(self, footage: Footage, recording: Recording, config: DetectorConfig) -> None:
        self.footage, self.recording, self._config = footage, recording, config
        self.tracker = CameraTracker(recording.camera, recording.run)
        self.sizes_px: Counter[int] = Counter()
        """How many frames the detector has looked at in each size."""
        self.detections: Detections | None = None
        """The latest."""
        self._times_s = array("d")

    def steps(self, detector: Detector) -> Generator[_Step]:
        lens, detecting = Lens(self.footage.size_wh, self._config), Pace(self._config.per_second)
        time_s, passed_s = self.recording.start_s, []
        with closing(self.footage.frames()) as frames:
            for frame in frames:
                passed_s.append(time_s := self.recording.start_s + frame.time_s)
                if detecting.takes(frame.time_s):
                    image_bgr = frame.to_bgr()
                    size_px, is_glance = lens.aim(frame.time_s, image_bgr, detector)
                    yield _Step(self, time_s, passed_s, frame.index, image_bgr, size_px, is_glance)
                    passed_s = []
        yield _Step(self, time_s + INSTANT_S, passed_s)

    def count(self, step: _Step) -> None:
        self._times_s.extend(step.passed_s)
        if step.size_px:
            self.sizes_px[step.size_px] += 1

    def finish(self, *, complete: bool) -> list[Tracklet]:
        """Bring the recording up to the frames that were counted, and end its tracklets there."""
        damage = self.footage.damage if complete else None
        times_s = np.array(self._times_s)
        self.recording = replace(self.recording, frame_times_s=times_s, complete=complete, damage=damage)
        return self.tracker.finish(len(times_s) - 1, times_s.max(initial=self.recording.start_s))


@dataclass(frozen=True)
class Pipeline:
    detector: Detector
    describer: Describer
    engine: Engine

    def run(self, readers: Sequence[Reader], stop: threading.Event, advance: Callable[[int], None]) -> None:
        """Replay footage until it ends or `stop` is set. `advance` is told each number of frames that is done."""
        largest = max(math.prod(reader.footage.size_wh) for reader in readers)
        depth = max(2, min(4 * core_count(), MAX_QUEUED_PIXELS // largest))
        time_s = -math.inf
        with ExitStack() as stack:
            workers, decoders = (ThreadPoolExecutor(core_count()) for _ in range(2))
            cameras = [stack.enter_context(closing(reader.steps(self.detector))) for reader in readers]
            for pool in (workers, decoders):
                stack.callback(pool.shutdown, cancel_futures=True)
            steps = heapq.merge(*(_prefetched(camera, decoders) for camera in cameras), key=lambda step: step.time_s)
            detecting = _ahead(((step, workers.submit(self._detect, step)) for step in steps), depth)
            embedding = _ahead((self._look(step, found.result(), workers) for step, found in detecting), depth)
            for step, sighting, vectors in embedding:
                time_s, tracker = step.time_s, step.reader.tracker
                step.reader.count(step)
                if step.image_bgr is None:
                    self.engine.update(time_s, step.reader.finish(complete=True))
                elif not step.is_glance:
                    self.engine.update(time_s, tracker.describe(sighting, [vector.result()[0] for vector in vectors]))
                advance(len(step.passed_s))
                if stop.is_set():
                    break
        # The last word comes after the last frame, so that no live answer depends on where the footage ends.
        for reader in readers:
            if not reader.recording.complete:
                self.engine.update(time_s + INSTANT_S, reader.finish(complete=False))
        self.engine.flush(time_s + INSTANT_S)

    def _detect(self, step: _Step) -> Detections | None:
        return self.detector(step.image_bgr, step.size_px) if step.size_px and step.image_bgr is not None else None

    def _look(
        self, step: _Step, found: Detections | None, workers: ThreadPoolExecutor
    ) -> tuple[_Step, Sighting, list[Future[Floats]]]:
        detections = step.reader.detections = found or step.reader.detections
        if step.image_bgr is None or detections is None:
            return step, Sighting(), []
        if step.is_glance:
            step.reader.tracker.glance(step.index, step.time_s, detections)
            return step, Sighting(), []
        sighting = step.reader.tracker.look(step.index, step.time_s, step.image_bgr, detections)
        work = [([crop.image_bgr], sighting.head_boxes(detections, [crop])) for crop in sighting.crops]
        return step, sighting, [workers.submit(self.describer, *each) for each in work]


def _prefetched(steps: Iterator[_Step], pool: ThreadPoolExecutor) -> Iterator[_Step]:
    """Decode up to a camera's next step while the present one is in use."""
    upcoming = pool.submit(next, steps, None)
    while step := upcoming.result():
        upcoming = pool.submit(next, steps, None)
        yield step


def _ahead[T](items: Iterable[T], depth: int) -> Iterator[T]:
    """Draw items `depth` before they are needed, which starts their work."""
    queue: deque[T] = deque()
    for item in items:
        queue.append(item)
        if len(queue) > depth:
            yield queue.popleft()
    yield from queue

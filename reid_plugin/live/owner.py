"""The owner of a camera that the service reads itself. Full frames never leave it."""

import logging
import queue
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from reid_plugin.camera.lens import Lens
from reid_plugin.camera.linker import MAX_STEP_S
from reid_plugin.camera.pace import Pace
from reid_plugin.config import CameraConfig, DetectorConfig
from reid_plugin.live.economy import Economy
from reid_plugin.live.reporter import Look, Reporter
from reid_plugin.live.threads import Crew
from reid_plugin.live.viewfinder import Viewfinder
from reid_plugin.records import Detections, Image
from reid_plugin.site import CameraStatus, UnavailableError
from reid_plugin.video.feed import Feed, LiveFrame

log = logging.getLogger(__name__)

MAX_QUEUED_LOOKS = 4
RETRY_S = 0.25


class Owner:
    """One thread detects and links, while another waits for the crops of earlier frames to be embedded."""

    def __init__(
        self,
        config: CameraConfig,
        detector: DetectorConfig,
        detect: Callable[[Image, int], Detections],
        reporter: Reporter,
    ) -> None:
        self.config, self.crew = config, Crew(f"the camera {reporter.camera}")
        self._detector, self._detect, self._reporter = detector, detect, reporter
        self.viewfinder = Viewfinder(reporter)
        self._feed = Feed(config, Pace(detector.per_second).takes)
        self._steps: queue.Queue[Callable[[], None] | None] = queue.Queue(MAX_QUEUED_LOOKS)
        self._economy, self._lost = Economy(), 0
        self._problem: str | None = None
        self.crew.start(self._watch)
        self.crew.start(self._take_steps)

    def tick(self) -> None:
        self.crew.has_crashed |= not self._feed.is_healthy()
        feed = self._feed.status()
        self._reporter.note_rates(feed.frames)
        self._economy.note_drops(feed.drops, self._reporter.detections)
        if feed.problem != self._problem and (feed.problem or feed.state == "live"):
            log.warning("Camera %s: %s", self._reporter.camera, feed.problem or "It is live again.")
            self._problem = feed.problem

    def status(self) -> CameraStatus:
        feed = self._feed.status()
        return replace(
            self._reporter.status(feed.state),
            problem=feed.problem,
            size_wh=feed.size_wh,
            frames=feed.frames,
            drops=feed.drops + self._lost,
            reconnects=feed.reconnects,
            is_saving_work=self._economy.is_saving,
            is_overloaded=self._economy.is_overloaded,
        )

    def close(self) -> None:
        self.crew.stopping.set()
        self._feed.close()
        self.crew.stop(2 * MAX_STEP_S)

    def _watch(self) -> None:
        frame = None
        while not self.crew.stopping.is_set():
            frame = self._follow_run(frame) if frame else self._feed.take(MAX_STEP_S)
        self._steps.put(None)

    def _follow_run(self, first: LiveFrame) -> LiveFrame | None:
        """Follow the frames until they break off or change. Gives the first of the next run, if it has come."""
        tracker, lens, detections = self._reporter.new_run(), Lens(first.size_wh, self._detector), None
        frame: LiveFrame | None = first
        while frame and frame.session == first.session and not self.crew.stopping.is_set():
            started_s, time_s, image_bgr = time.monotonic(), frame.time_s, frame.to_bgr()
            try:
                size_px, is_glance = lens.aim(time_s, image_bgr, self._detect, lean=self._economy.is_saving)
                detections = detections if detections and not size_px else self._detect(image_bgr, size_px)
            except UnavailableError:
                self._lost += 1
                lens.start_afresh()
            else:
                self._reporter.detections += 1
                if not is_glance:
                    tracker.thrift = self._economy.thrift
                    sighting = tracker.look(frame.index, time_s, image_bgr, detections)
                    look = Look(tracker, sighting, detections, time_s, frame.taken_s)
                    self.viewfinder.show(look, image_bgr.shape[1], image_bgr)
                    self._steps.put(partial(self._report, look, started_s))
                else:
                    tracker.glance(frame.index, time_s, detections)
            if self._economy.is_overloaded:
                self._steps.join()  # Looks that wait in line only make every answer later.
            frame = self._feed.take(MAX_STEP_S)
        self.viewfinder.clear()
        self._steps.put(partial(self._reporter.end_run, tracker))
        return frame

    def _take_steps(self) -> None:
        while step := self._steps.get():
            try:
                step()
            finally:
                self._steps.task_done()

    def _report(self, look: Look, started_s: float) -> None:
        # A tracker must be told of every look, so one whose crops failed is tried again. The frames drop meanwhile.
        while True:
            try:
                self._reporter.report(look)
                break
            except UnavailableError:
                time.sleep(RETRY_S)
        self._economy.note(started_s, time.monotonic())

"""A camera's newest frame, from a thread that reads for as long as it takes."""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from reid_plugin.config import CameraConfig
from reid_plugin.errors import UserError
from reid_plugin.records import Image
from reid_plugin.video.address import Address, locate
from reid_plugin.video.capture import Capture
from reid_plugin.video.live_clock import EventClock
from reid_plugin.video.playback import open_recording, play
from reid_plugin.video.rtsp import Connection
from reid_plugin.video.rtsp_errors import LoginError

FeedState = Literal["connecting", "live", "retrying", "ended", "failed"]

RETRY_S = (0.5, 5.0)
LOGIN_RETRY_S = (5.0, 60.0)
CLOSE_WAIT_S = 0.5


@dataclass(frozen=True, slots=True)
class LiveFrame:
    """One picture of a camera, which costs little until its pixels are asked for.

    Attributes:
        session: Changes whenever the reading was broken or the resolution changed.
        index: 0-based among all frames of the session, wanted or not.
        time_s: Unix time, strictly increasing over the feed's whole life.
        taken_s: The same instant on `time.monotonic()`.
        to_bgr: As `Frame.to_bgr`.
    """

    session: int
    index: int
    time_s: float
    taken_s: float
    size_wh: tuple[int, int]
    to_bgr: Callable[[], Image] = field(repr=False)


@dataclass(frozen=True)
class FeedStatus:
    """Counts run from the feed's start.

    Attributes:
        problem: The cause and the fix, without any password.
        frames: Those that were decoded.
        drops: Wanted frames that were replaced before they were taken, or held back as stale or damaged.
        reconnects: How often frames came again after a break.
    """

    state: FeedState
    problem: str | None
    size_wh: tuple[int, int] | None
    frames: int
    drops: int
    reconnects: int


class Feed:
    """Reads a stream until it is closed, or plays a recording once. A bad source shows only in `status`."""

    def __init__(self, config: CameraConfig, wanted: Callable[[float], bool]) -> None:
        """`wanted` is asked about the time of each decoded frame, in order, on the feed's thread."""
        self._wanted = wanted
        self._clock = EventClock()
        self._stopping = threading.Event()
        self._changed = threading.Condition()
        self._newest: LiveFrame | None = None
        self._state: FeedState = "connecting"
        self._problem: str | None = None
        self._size_wh: tuple[int, int] | None = None
        self._frames = self._drops = self._reconnects = 0
        self._session = -1
        self._has_crashed = False
        self._thread = threading.Thread(target=self._run, args=[config], name="feed", daemon=True)
        self._thread.start()

    def take(self, timeout_s: float) -> LiveFrame | None:
        """The newest wanted frame that has not been taken. A recording's last is still there once it has ended."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._stopping.is_set(), timeout_s)
            frame, self._newest = self._newest, None
        return frame

    def status(self) -> FeedStatus:
        with self._changed:
            return FeedStatus(self._state, self._problem, self._size_wh, self._frames, self._drops, self._reconnects)

    def is_healthy(self) -> bool:
        """False only after a fault in this program. A camera's own trouble is in `status`."""
        return not self._has_crashed

    def close(self) -> None:
        """A thread that waits for a stalled server is left to end at its timeout."""
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(CLOSE_WAIT_S)

    def _run(self, config: CameraConfig) -> None:
        try:
            source = locate(config)
            if isinstance(source, Address):
                self._follow(source)
                self._report("ended")
            else:
                self._play(source, config.fps)
        except UserError as error:
            self._report("failed", str(error))
        except BaseException as error:
            self._has_crashed = True
            self._report("failed", f"The reader crashed with {type(error).__name__}. Report this, with the log.")
            raise

    def _play(self, path: Path, fps: float | None) -> None:
        while not self._stopping.is_set():
            try:
                footage = open_recording(path, fps)
            except UserError as error:
                self._report("failed", str(error))
                self._stopping.wait(RETRY_S[1])
            else:
                self._read(play(footage, self._stopping))
                self._report("ended", footage.damage)
                return

    def _follow(self, address: Address) -> None:
        pause_s = 0.0
        while not self._stopping.wait(pause_s):
            try:
                self._read(Connection(address).captures())
            except UserError as error:
                shortest_s, longest_s = LOGIN_RETRY_S if isinstance(error, LoginError) else RETRY_S
                pause_s = shortest_s if self._state == "live" else min(longest_s, max(shortest_s, 2 * pause_s))
                self._report("retrying", str(error))

    def _read(self, captures: Generator[Capture | None]) -> None:
        size_wh, first_index = None, 0
        with closing(captures):
            for capture in captures:
                if self._stopping.is_set():
                    return
                if capture is None:
                    continue
                if capture.size_wh != size_wh:
                    self._session += 1
                    size_wh, first_index = capture.size_wh, capture.index if size_wh else 0
                self._offer(capture, capture.index - first_index)

    def _offer(self, capture: Capture, index: int) -> None:
        time_s = self._clock.time_s(capture.taken_s, time.time() - time.monotonic())
        is_wanted = self._wanted(time_s)
        with self._changed:
            self._frames += 1
            if not capture.is_usable:
                self._drops += is_wanted and self._state == "live"
                return
            self._reconnects += self._state == "retrying" and self._size_wh is not None
            self._state, self._problem, self._size_wh = "live", None, capture.size_wh
            if is_wanted:
                self._drops += self._newest is not None
                self._newest = LiveFrame(self._session, index, time_s, capture.taken_s, capture.size_wh, capture.to_bgr)
                self._changed.notify()

    def _report(self, state: FeedState, problem: str | None = None) -> None:
        with self._changed:
            self._state, self._problem = state, problem


def check_source(config: CameraConfig) -> None:
    """Raises a `UserError` for a source that can never work. It opens nothing."""
    locate(config)


def probe(config: CameraConfig) -> str:
    """Opens the source once and decodes a frame. Gives a description such as `h264 1920x1080`, or a `UserError`."""
    source = locate(config)
    if isinstance(source, Path):
        kind, (width, height) = "recording", open_recording(source, config.fps).size_wh
    else:
        connection = Connection(source)
        with closing(connection.captures()) as captures:
            width, height = next(capture.size_wh for capture in captures if capture and capture.is_usable)
        kind = connection.codec
    return f"{kind} {width}x{height}"

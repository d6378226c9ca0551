"""Plays a recording as if it were a camera."""

import os
import re
import threading
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from reid_plugin.errors import UserError
from reid_plugin.video.capture import MAX_CATCH_UP_S, STALE_AFTER_S, Capture
from reid_plugin.video.footage import Footage
from reid_plugin.video.opening import open_footage


def open_recording(path: Path, fps: float | None) -> Footage:
    """As `open_footage`, whose errors would show the password of a URL that lacks its scheme."""
    if re.search(r":.*@", str(path)) and not os.path.exists(path):  # noqa: PTH110  Path.exists raises for long names.
        raise UserError("The source is no file, and looks like a URL without its scheme. Put rtsp:// before it.")
    return open_footage(path, fps)


def play(footage: Footage, stopping: threading.Event) -> Generator[Capture]:
    """Yields each frame when it is due."""
    started_s = None
    with closing(footage.frames()) as frames:
        for frame in frames:
            now_s = time.monotonic()
            if started_s is None or now_s - (started_s + frame.time_s) > MAX_CATCH_UP_S:
                started_s = now_s - frame.time_s
            due_s = started_s + frame.time_s
            if stopping.wait(due_s - now_s):
                return
            yield Capture(frame.index, due_s, footage.size_wh, frame.to_bgr, now_s - due_s <= STALE_AFTER_S)

"""A camera's latest frame with its people, for whoever wants to watch."""

import time

import cv2

from reid_plugin.live.reporter import IN_VIEW_S, Look, Reporter
from reid_plugin.records import Image
from reid_plugin.site import View
from reid_plugin.video.images import resized

JPEG_QUALITY = 75


class Viewfinder:
    """Tracking only leaves a reference here, and takes no lock. All work is done on the thread of whoever asks."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter = reporter
        self._latest: tuple[Look, int, Image | None, float] | None = None

    def show(self, look: Look, width_px: int, image_bgr: Image | None = None) -> None:
        self._latest = look, width_px, image_bgr, time.monotonic()

    def clear(self) -> None:
        self._latest = None

    def view(self, side_px: int) -> View:
        if (latest := self._latest) is None:
            return View()
        look, width_px, image_bgr, shown_s = latest
        if time.monotonic() - shown_s > IN_VIEW_S:
            return View()
        people = tuple(look.people(self._reporter.answers).values())
        if image_bgr is None:
            return View(look.time_s, width_px, people=people)
        return View(look.time_s, width_px, len(image_bgr), _jpeg(image_bgr, side_px), people)


def _jpeg(image_bgr: Image, side_px: int) -> bytes:
    height, width = image_bgr.shape[:2]
    scale = min(side_px / max(height, width), 1)
    small = resized(image_bgr, (max(1, round(width * scale)), max(1, round(height * scale))))
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

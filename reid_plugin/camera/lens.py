"""Decides for each of a camera's frames how much of the detector's work it is worth."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from reid_plugin.camera.pace import LOOKS_PER_SECOND, Pace
from reid_plugin.camera.stillness import Stillness
from reid_plugin.camera.zoom import Zoom
from reid_plugin.config import DetectorConfig
from reid_plugin.records import Detections, Image


class Aim(NamedTuple):
    size_px: int
    """For the detector. With 0, nothing has moved since it last looked."""
    is_glance: bool
    """Whether the frame lies between two looks, so that its boxes only fill in the open tracklets."""


class Lens:
    def __init__(self, size_wh: tuple[int, int], config: DetectorConfig) -> None:
        self._config, self._zoom = config, Zoom(size_wh, config.coarseness)
        self._looking, self._stillness = Pace(LOOKS_PER_SECOND), Stillness()

    def aim(
        self, time_s: float, image_bgr: Image, detect: Callable[[Image, int], Detections], *, lean: bool = False
    ) -> Aim:
        """Takes the frames that the config's rate picks, in order. Above the usual rate, each gets a detection."""
        is_glance = not self._looking.takes(time_s)
        if self._config.per_second <= LOOKS_PER_SECOND and self._stillness.holds(time_s, image_bgr):
            return Aim(0, is_glance)
        scout = partial(detect, image_bgr)
        return Aim(self._config.size_px or self._zoom.size_px(time_s, scout, lean=lean or is_glance), is_glance)

    def start_afresh(self) -> None:
        """After a detection has failed, the next frame needs one though nothing may move."""
        self._stillness = Stillness()

"""Turns one camera's detections into tracklets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from reid_plugin.camera.linker import Hints, Linker
from reid_plugin.camera.sampler import Sampler, crop_weights, cut
from reid_plugin.records import POINT, Detections, Floats, Image, Points, TrackKey, Tracklet
from reid_plugin.tracking.single_camera.color_mode import ColorModeDetector
from reid_plugin.tracking.single_camera.static_figures import StaticFigureDetector, StaticFlags

PICTURE_HEIGHT_PX = 128
JPEG_QUALITY = 85

Point = tuple[int, float, Floats, float]


@dataclass(frozen=True)
class Crop:
    number: int
    image_bgr: Image
    """A copy, which does not keep the whole frame alive."""
    weight: float
    is_best: bool
    """Whether it is its tracklet's clearest so far."""


@dataclass(frozen=True)
class Sighting:
    """What one frame adds to the tracklets, by their numbers, while its crops are still to be embedded."""

    points: dict[int, Points] = field(default_factory=dict)
    crops: list[Crop] = field(default_factory=list)
    ended: list[int] = field(default_factory=list)
    rows: dict[int, int] = field(default_factory=dict)
    """Each tracklet's row in the frame's detections."""
    is_monochrome: bool = False
    """The camera's color mode in this frame, which the tracklets that start in it keep."""
    static_flags: StaticFlags = field(default_factory=StaticFlags)

    def head_boxes(self, detections: Detections, crops: Sequence[Crop]) -> Floats | None:
        """Those of some of its crops, if the frame's detector finds heads."""
        rows = [self.rows[crop.number] for crop in crops]
        return None if detections.head_boxes is None else detections.head_boxes[rows]


class CameraTracker:
    """Works in two steps, so that `look` can run ahead while earlier crops are embedded. Each takes frames in order."""

    def __init__(self, camera: str, run: str, trusts_hints: bool = False) -> None:
        self._camera, self._run = camera, run
        self._linker = Linker(trusts_hints)
        self._color_mode = ColorModeDetector()
        self._static_figures = StaticFigureDetector()
        self._pending_cuts: set[int] = set()
        self._retractable: list[Tracklet] = []
        """The ended tracklets that may yet prove to show a static figure."""
        self._samplers: dict[int, Sampler] = defaultdict(Sampler)
        self._glimpses: dict[int, list[Point]] = defaultdict(list)
        self._open: dict[int, Tracklet] = {}
        self._in_view: list[int] = []
        self.thrift = 1.0
        """A host that cannot keep up raises it, and gets fewer crops to embed."""

    def glance(self, frame: int, time_s: float, detections: Detections) -> dict[int, int]:
        """Take a frame between two looks. Its boxes fill in the tracklets that go on, and start or cut none."""
        rows = self._linker.follow(time_s, detections)
        for number, row in rows.items():
            self._glimpses[number].append((frame, time_s, detections.boxes_xyxy[row], detections.scores[row]))
        return rows

    def follow(self, time_s: float, detections: Detections, hints: Hints) -> dict[int, int]:
        """The rows that `glance` would give. It changes nothing."""
        return self._linker.follow(time_s, detections, hints)

    def resample(self, number: int) -> None:
        """Crop an open tracklet as often as a new one."""
        self._samplers[number] = Sampler()

    def key(self, number: int) -> TrackKey:
        return TrackKey(self._camera, self._run, number)

    def look(self, frame: int, time_s: float, image_bgr: Image, detections: Detections, hints: Hints = ()) -> Sighting:
        """Link a frame's boxes to the open tracklets, and cut the crops that are due."""
        crops_bgr = [cut(image_bgr, box) for box in detections.boxes_xyxy]
        return self.look_at_crops(frame, time_s, image_bgr.shape[1], detections, crops_bgr, hints, image_bgr)

    def look_at_crops(
        self,
        frame: int,
        time_s: float,
        width_px: int,
        detections: Detections,
        crops_bgr: Sequence[Image | None],
        hints: Hints = (),
        frame_bgr: Image | None = None,
    ) -> Sighting:
        """The same from crops. A box that has no usable crop may continue a tracklet, but starts none.

        When the camera's color mode changes, all open tracklets end, so that no vector mixes both modes.
        """
        was_monochrome = self._color_mode.is_monochrome
        is_usable = self._color_mode.update(time_s, crops_bgr, frame_bgr)
        crops_bgr = [crop_bgr if is_usable[row] else None for row, crop_bgr in enumerate(crops_bgr)]
        has_switched = self._color_mode.is_monochrome != was_monochrome
        ended = self._linker.end_tracklets(self._samplers.keys() if has_switched else self._pending_cuts)
        rows, unlinked = self._linker.link(time_s, detections, np.array(is_usable, bool), hints)
        ended += unlinked
        for number in ended:
            del self._samplers[number]
            self._glimpses.pop(number, None)
        weights = crop_weights(detections, width_px)
        static_flags = self._static_figures.update(time_s, detections.boxes_xyxy, crops_bgr, rows, ended, frame_bgr)
        self._pending_cuts = static_flags.cuts
        sighting = Sighting(
            ended=ended, rows=rows, is_monochrome=self._color_mode.is_monochrome, static_flags=static_flags
        )
        for number, row in rows.items():
            box, weight, sampler = detections.boxes_xyxy[row], float(weights[row]), self._samplers[number]
            points = [*self._glimpses.pop(number, []), (frame, time_s, box, detections.scores[row])]
            sighting.points[number] = np.array(points, POINT)
            crop_bgr = crops_bgr[row]
            if crop_bgr is None:
                continue
            if sampler.takes(time_s, weight, self.thrift) or number in static_flags.crop_requests:
                sighting.crops.append(Crop(number, crop_bgr.copy(), weight, weight == sampler.best_weight))
        return sighting

    def describe(self, sighting: Sighting, vectors: Sequence[Floats]) -> list[Tracklet]:
        """Take a vector for each of a sighting's crops, and give the tracklets that it ended or extended.

        Earlier tracklets that have proved to show a static figure come first, again, with `is_static` set.
        """
        for number, points in sighting.points.items():
            if known := self._open.get(number):
                self._open[number] = replace(known, points=np.concatenate([known.points, points]))
            else:
                self._open[number] = Tracklet(
                    self.key(number), points, np.zeros(1, np.float32), weight=0.0, is_monochrome=sighting.is_monochrome
                )
        for crop, vector in zip(sighting.crops, vectors, strict=True):
            known = self._open[crop.number]
            weight = known.weight + crop.weight
            mean = known.vector + (vector - known.vector) * (crop.weight / weight)
            picture = _picture_jpeg(crop.image_bgr) if crop.is_best else known.picture_jpeg
            self._open[crop.number] = replace(known, vector=mean, weight=weight, picture_jpeg=picture)
        static_numbers = sighting.static_flags.static_numbers
        for number in static_numbers & self._open.keys():
            self._open[number] = replace(self._open[number], is_static=True)
        self._in_view = list(sighting.points)
        retracted = [
            replace(tracklet, is_static=True) for tracklet in self._retractable if tracklet.key.number in static_numbers
        ]
        ended = [replace(self._open.pop(number), ended=True) for number in sighting.ended]
        retractable_numbers = sighting.static_flags.retractable_numbers
        self._retractable = [each for each in self._retractable + ended if each.key.number in retractable_numbers]
        return retracted + ended + [self._open[number] for number in sighting.points]

    def finish(self, frame: int, time_s: float) -> list[Tracklet]:
        """End the open tracklets at the camera's last frame. Whoever the last look saw stays in place until then."""
        points = {}
        for number in self._in_view:
            last = self._open[number].points[-1]
            if last["frame"] < frame:
                points[number] = np.array([(frame, time_s, last["box_xyxy"], last["score"])], POINT)
        self.describe(Sighting(points), [])
        return self.end()

    def end(self) -> list[Tracklet]:
        """End the open tracklets where they were last seen."""
        return self.describe(Sighting(ended=list(self._open)), [])


def _picture_jpeg(crop_bgr: Image) -> bytes:
    height, width = crop_bgr.shape[:2]
    scale = PICTURE_HEIGHT_PX / max(height, width, PICTURE_HEIGHT_PX)
    small = cv2.resize(
        crop_bgr, (max(1, round(width * scale)), max(1, round(height * scale))), None, 0, 0, cv2.INTER_AREA
    )
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()

"""A video file as footage."""

from collections.abc import Generator
from functools import partial
from pathlib import Path

from av.format import Flags

from reid_plugin.errors import UserError
from reid_plugin.video.clock import Clock
from reid_plugin.video.container import (
    creation_time_s,
    demuxer_name,
    estimate_frame_count,
    nominal_fps,
    open_container,
    video_stream,
)
from reid_plugin.video.conversion import Conversion
from reid_plugin.video.decoding import Decoding
from reid_plugin.video.digest import file_digest
from reid_plugin.video.footage import Frame, check_size
from reid_plugin.video.images import IMAGE_SUFFIXES
from reid_plugin.video.structure import has_holes, is_truncated

STILL_SUFFIXES = IMAGE_SUFFIXES | {".avif", ".heic", ".heif"}
PICTURE_DEMUXERS = {"gif", "jpeg_pipe", "mjpeg"}
MAX_BROADCAST_GAP_S = 60.0  # In TS and its kin, whose clock may be reset or wrap around at any point.
MAX_GAP_S = 30 * 86_400.0  # A clock that is set while recording jumps by decades, and the store's would follow it.


class VideoFile:
    """Implements `Footage`."""

    def __init__(self, path: Path, fps: float | None) -> None:
        still = f"{path} is a single picture. Give a video, or the folder that holds all the frames."
        if path.suffix.lower() in STILL_SUFFIXES:
            raise UserError(still)
        with open_container(path) as container:
            stream = video_stream(path, container)
            self._demuxer = demuxer_name(container)
            pictures = Decoding(container, stream, is_truncated(path, self._demuxer)).pictures()
            first, _ = next(pictures, (None, None))
            if first is None:
                raise UserError(f"{path} has no frame that can be decoded. Copy or export it again.")
            if self._demuxer in PICTURE_DEMUXERS and next(pictures, None) is None:
                raise UserError(still)
            check_size(path, first.width, first.height)
            self._conversion = Conversion.of(first)
            self.fps = fps or nominal_fps(container, stream)
            self.frame_count = estimate_frame_count(container, stream)
            self.start_time_s = creation_time_s(container)
        self._retimed = fps is not None
        self.path = path
        self.size_wh = self._conversion.size_wh
        self.digest = file_digest(path)
        self.damage: str | None = None

    def frames(self) -> Generator[Frame]:
        with open_container(self.path) as container:
            truncated = is_truncated(self.path, self._demuxer)
            decoding = Decoding(container, video_stream(self.path, container), truncated)
            clock = Clock(
                self.fps, MAX_BROADCAST_GAP_S if container.format.flags & Flags.ts_discont.value else MAX_GAP_S
            )
            count, time_s = 0, 0.0
            for picture, stamp_s in decoding.pictures():
                time_s = count / self.fps if self._retimed else clock.tick(stamp_s)
                yield Frame(count, time_s, partial(self._conversion.to_bgr, picture))
                count += 1
            corrupt = decoding.faults > 0 or has_holes(self.path, self._demuxer)
        problems = ["is cut short"] * truncated + ["has parts that could not be decoded"] * corrupt
        read = f"{count} frames were read, up to {time_s:.1f} s"
        self.damage = f"{self.path} {' and '.join(problems)}; {read}." if problems else None

"""Writes footage with its labels as a video that browsers play."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from reid_plugin.drafts import replacing
from reid_plugin.errors import UserError
from reid_plugin.records import Image
from reid_plugin.video.drawing import Label, draw_labels
from reid_plugin.video.footage import Footage
from reid_plugin.video.images import resized

MIN_LONG_SIDE, MAX_LONG_SIDE, MAX_SHORT_SIDE = 720, 1920, 1080
TICK_S = Fraction(1, 1000)
BT709_MATRIX = 1
X264_OPTIONS = {"preset": "veryfast", "crf": "23", "bf": "0"}  # B-frames upset an MP4's duration at a variable rate.


def write_annotated(
    footage: Footage, labels: Iterable[Label], path: Path, on_frame: Callable[[], None] | None = None
) -> None:
    """Writes an H.264 MP4 with the footage's own timing. An interruption leaves a valid, shorter file.

    Args:
        footage: Is read again from its beginning.
        labels: In frame order. They are taken as they are needed.
        path: The file to create or replace. If the new one cannot be written, the old one stays.
        on_frame: Called after each frame.
    """
    size_wh = _output_size_wh(footage.size_wh)
    upcoming = iter(labels)
    label = next(upcoming, None)
    with closing(footage.frames()) as frames, _mp4_writer(path, size_wh, footage.fps) as write:
        for frame in frames:
            shown = []
            while label is not None and label.frame <= frame.index:
                if label.frame < frame.index:
                    raise ValueError(f"Expected labels in frame order, found frame {label.frame} after {frame.index}.")
                shown.append(label)
                label = next(upcoming, None)
            image_bgr = resized(frame.to_bgr(), size_wh)
            draw_labels(image_bgr, shown, footage.size_wh)
            write(image_bgr, frame.time_s)
            if on_frame is not None:
                on_frame()


def _output_size_wh(source_wh: tuple[int, int]) -> tuple[int, int]:
    """Large enough for text, at most 1080p either way up, and even, as 4:2:0 requires."""
    short, long = sorted(source_wh)
    scale = min(max(1, MIN_LONG_SIDE / long), MAX_LONG_SIDE / long, MAX_SHORT_SIDE / short)
    width, height = (2 * max(1, round(side * scale / 2)) for side in source_wh)
    return width, height


@contextmanager
def _mp4_writer(path: Path, size_wh: tuple[int, int], fps: float) -> Iterator[Callable[[Image, float], None]]:
    """Gives a function that takes a BGR image and its time. The file is finished however the block ends."""
    reformatter = VideoReformatter()
    last_pts = -1

    def write(image_bgr: Image, time_s: float) -> None:
        nonlocal last_pts
        picture = reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(image_bgr, format="bgr24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            interpolation=Interpolation.BILINEAR | Interpolation.ACCURATE_RND,
            threads=1,
        )
        picture.pts = last_pts = max(last_pts + 1, round(time_s / TICK_S))
        picture.time_base = TICK_S
        container.mux(stream.encode(picture))

    with (
        _drafting(path) as draft,
        av.open(f"file:{draft}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container,
    ):
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(100_000), X264_OPTIONS)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.width, encoder.height = size_wh
        encoder.pix_fmt, encoder.time_base, encoder.thread_type = "yuv420p", TICK_S, "AUTO"
        encoder.colorspace, encoder.color_range = BT709_MATRIX, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.IEC61966_2_1
        try:
            # Ctrl-C reaches only the main thread. There it would strike between encoding a packet and storing it.
            with ThreadPoolExecutor(1) as worker:
                yield lambda image_bgr, time_s: worker.submit(write, image_bgr, time_s).result()
        finally:
            container.mux(stream.encode(None))


@contextmanager
def _drafting(path: Path) -> Iterator[Path]:
    with replacing(path) as draft:
        try:
            yield draft
        except av.FFmpegError as error:
            fix = "Check its folder and the free space"
            raise UserError(f"{path} cannot be written: {error.strerror}. {fix}.") from error
        except BaseException:
            if draft.exists():
                draft.replace(path)
            raise

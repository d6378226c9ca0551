"""Opens a local file with FFmpeg, and reads what its headers say."""

import time
from datetime import UTC, datetime
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition

from reid_plugin.errors import UserError
from reid_plugin.video.footage import DEFAULT_FPS, MAX_PIXELS, check_size

# Only formats that hold their own data. Playlists (hls, dash, concat, sdp) and name patterns (image2) would
# open other files or the network, and `tty` would play a text file. Sound formats are here to be refused by name.
VIDEO_DEMUXERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,mxf,nut,ogg,dv,dhav,ivf,yuv4mpegpipe,gif"
RAW_DEMUXERS = "h264,hevc,obu,m4v,mpegvideo,mjpeg,mpjpeg,jpeg_pipe"
SOUND_DEMUXERS = "mp3,wav,flac,aac"

MAX_NOMINAL_FPS = 999  # From 1000 up, a stated rate is the container's tick.
EARLIEST_START_S = datetime(2000, 1, 3, tzinfo=UTC).timestamp()  # Unset clocks start in 1904, 1970 or on 2000-01-01.
DAY_S = 86_400


def open_container(path: Path) -> InputContainer:
    """Opens that file and nothing else."""
    try:
        return av.open(
            f"file:{path}",
            "r",
            container_options={
                "protocol_whitelist": "file",
                "format_whitelist": f"{VIDEO_DEMUXERS},{RAW_DEMUXERS},{SOUND_DEMUXERS}",
            },
        )
    except av.FFmpegError as error:
        raise UserError(f"{path} {_why_not_opened(path)}") from error


def _why_not_opened(path: Path) -> str:
    try:
        with path.open("rb") as file:
            head = file.read(8)
    except OSError as error:
        return f"cannot be read: {error.strerror}. Check the path and its permissions."
    if head[4:] == b"ftyp":
        return (
            "is an MP4 or MOV file without a readable index: the copy or the recording was cut short. "
            "Copy it again, or rebuild the index with a repair tool such as untrunc."
        )
    return "is not a video, or its header is damaged. Give an MP4, MKV, AVI, MOV or TS file, or a folder of frames."


def demuxer_name(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def video_stream(path: Path | str, container: InputContainer) -> av.VideoStream:
    """The first stream of moving pictures, ready to decode."""
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not streams:
        content = "sound but no video" if container.streams.audio else "no video"
        raise UserError(f"{path} holds {content}. Give a video file or a folder of frames.")
    stream = streams[0]
    decoder = stream.codec_context
    if not decoder:
        raise UserError(f"{path} uses a video codec that cannot be decoded. Convert it to H.264.")
    check_size(path, decoder.width, decoder.height)
    decoder.options = {"max_pixels": str(2 * MAX_PIXELS)}  # For a change midstream. FFmpeg counts its padding too.
    decoder.thread_count = 1  # Threads cost more CPU in total, and conceal damage differently from run to run.
    return stream


def nominal_fps(container: InputContainer, stream: av.VideoStream) -> float:
    """The lowest plausible rate stated: the others count fields, or the padding between frames."""
    raw = container.format.flags & Flags.no_timestamps.value  # Then the stream's rates are FFmpeg's own default.
    stated = [stream.codec_context.framerate] if raw else [stream.average_rate, stream.guessed_rate]
    return min((float(rate) for rate in stated if rate and rate <= MAX_NOMINAL_FPS), default=DEFAULT_FPS)


def estimate_frame_count(container: InputContainer, stream: av.VideoStream) -> int | None:
    if stream.duration and stream.time_base:
        duration_s = stream.duration * float(stream.time_base)
    else:
        duration_s = (container.duration or 0) / av.time_base
    return max(0, round(duration_s * nominal_fps(container, stream))) or None


def creation_time_s(container: InputContainer) -> float | None:
    """The `creation_time` tag as Unix time, unless it comes from a clock that was never set."""
    tags = {key.lower(): value for key, value in container.metadata.items()}
    try:
        created = datetime.fromisoformat(tags.get("creation_time", ""))
    except ValueError:
        return None
    created_s = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
    return created_s if EARLIEST_START_S <= created_s <= time.time() + DAY_S else None

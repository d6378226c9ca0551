"""One connection to an RTSP camera."""

import socket
import ssl
import time
from collections.abc import Generator, Iterator
from functools import partial
from typing import cast

import av
from av.codec.context import Flags
from av.container import InputContainer

from reid_plugin.errors import UserError
from reid_plugin.video.address import Address
from reid_plugin.video.capture import MAX_CATCH_UP_S, STALE_AFTER_S, Capture
from reid_plugin.video.container import video_stream
from reid_plugin.video.conversion import Conversion
from reid_plugin.video.decoding import VideoPacket
from reid_plugin.video.footage import check_size
from reid_plugin.video.keyframes import KeyframeGate
from reid_plugin.video.live_clock import StreamClock
from reid_plugin.video.rtsp_errors import LoginError, why_broken, why_not_opened

TIMEOUT_S = 5.0
MAX_BLIND_S = 15.0
"""How long a camera may send without a usable picture. It must cover the wait for a keyframe."""


class Connection:
    def __init__(self, address: Address) -> None:
        self.codec = ""
        self._address = address
        self._clock = StreamClock()
        self._gate = KeyframeGate()

    def captures(self) -> Generator[Capture | None]:
        """Connects and yields every picture, or None for a packet that gave none. It always ends in a `UserError`."""
        with _connect(self._address) as container:
            try:
                yield from self._watched(self._decoded(container))
                failure = why_broken(None, self._address.origin)
            except av.FFmpegError as error:
                failure = why_broken(error, self._address.origin)
        raise failure  # Out here, it is not chained to FFmpeg's error, which holds the password.

    def _watched(self, captures: Iterator[Capture | None]) -> Iterator[Capture | None]:
        """Catches what a read timeout cannot: packets that keep coming, but are of no use or ever older."""
        origin = self._address.origin
        usable_s, stale_since_s = time.monotonic(), None
        for capture in captures:
            now_s = time.monotonic()
            if capture and now_s - capture.taken_s > STALE_AFTER_S:
                capture.is_usable = False
                stale_since_s = stale_since_s or now_s
                if now_s - stale_since_s > MAX_CATCH_UP_S:
                    raise UserError(
                        f"{origin} is read more slowly than it films. Lower its resolution or frame rate, "
                        "or give it a faster network or more CPU."
                    )
            elif capture and capture.is_usable:
                usable_s, stale_since_s = now_s, None
            elif now_s - usable_s > MAX_BLIND_S:
                raise UserError(
                    f"{origin} sent no picture that can be decoded in {MAX_BLIND_S:.0f} s. Set the camera to H.264 or "
                    "H.265 without encryption, with a keyframe every 1 to 2 s."
                )
            yield capture

    def _decoded(self, container: InputContainer) -> Iterator[Capture | None]:
        stream = video_stream(self._address.origin, container)
        decoder, tick_s = stream.codec_context, float(stream.time_base or 0)
        decoder.flags |= Flags.output_corrupt  # Or an H.265 camera that sends no keyframes gives nothing, ever.
        self.codec = decoder.codec.canonical_name
        conversion, packets, index = None, 0, -1
        idle_since_s = time.monotonic()
        for packet in container.demux():
            arrived_s = time.monotonic()
            if arrived_s - idle_since_s >= TIMEOUT_S:  # FFmpeg hides a first timeout behind the packet that it held.
                raise why_broken(TimeoutError(), self._address.origin)
            is_video = packet.stream_index == stream.index and packet.size > 0
            packets += is_video
            pictures = self._decode(decoder, cast("VideoPacket", packet)) if is_video else []
            for picture in pictures:
                if conversion is None or conversion.stored_wh != (picture.width, picture.height):
                    check_size(self._address.origin, picture.width, picture.height)
                    conversion = Conversion.of(picture)
                index = max(index + 1, packets - len(pictures) - decoder.reorder_depth)
                stamp_s = None if picture.pts is None else picture.pts * tick_s
                taken_s = self._clock.taken_s(stamp_s, arrived_s, arrived_s - idle_since_s)
                is_sound = self._gate.admits(picture, taken_s)
                yield Capture(index, taken_s, conversion.size_wh, partial(conversion.to_bgr, picture), is_sound)
            if not pictures:
                yield None
            idle_since_s = time.monotonic()

    def _decode(self, decoder: av.VideoCodecContext, packet: VideoPacket) -> list[av.VideoFrame]:
        try:
            return decoder.decode(packet)
        except av.FFmpegError:
            self._gate.note_error()
            return []


def _connect(address: Address) -> InputContainer:
    try:  # FFmpeg reports an unknown host as an input/output error.
        socket.getaddrinfo(address.host, None)
    except OSError, UnicodeError:
        raise UserError(f"{address.origin} is an unknown host. Check its spelling, or give its IP address.") from None
    for url in address.urls:
        deadline_s = time.monotonic() + TIMEOUT_S
        try:
            return _open(url)
        except av.FFmpegError as error:
            failure = why_not_opened(error, address.origin, timed_out=time.monotonic() >= deadline_s)
        if not isinstance(failure, LoginError):
            break
    raise failure


def _open(url: str) -> InputContainer:
    options = {
        "protocol_whitelist": "tcp,tls",
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        "timeout": str(round(TIMEOUT_S * 1e6)),  # PyAV's own timeout runs on the wall clock, which can be set back.
        "probesize": "32",
        "analyzeduration": "1",
        "tls_verify": "1",
    }
    if authorities := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = authorities
    return av.open(url, "r", format="rtsp", container_options=options, timeout=TIMEOUT_S)

"""Gets every picture that can be had out of a stream, and counts the faults on the way."""

from collections.abc import Iterator
from itertools import chain, pairwise

import av
from av.container import InputContainer

from reid_plugin.video.container import demuxer_name, nominal_fps

type VideoPacket = "av.Packet[av.VideoStream]"

MAX_READ_ERRORS_IN_A_ROW = 100


class Decoding:
    """One pass over a stream."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, truncated: bool) -> None:
        self.faults = 0
        self._container = container
        self._stream = stream
        self._truncated = truncated
        self._demuxer = demuxer_name(container)
        self._tick_s = float(stream.time_base or 0)
        self._begun = False

    def pictures(self) -> Iterator[tuple[av.VideoFrame, float | None]]:
        """Yields pictures in display order, each with the file's timestamp in seconds, if it has one."""
        stamp_s = None
        for packet in self._whole_packets() if self._truncated else self._packets():
            for picture in self._decode(packet):
                stamp_s = self._stamp_s(picture)
                yield picture, stamp_s
        max_step_s = 1.5 / nominal_fps(self._container, self._stream)
        for picture in self._decode(None):
            previous_s, stamp_s = stamp_s, self._stamp_s(picture)
            # The cut may have taken B-frames that belong before this picture, which would then get their number.
            if self._truncated and previous_s is not None and (stamp_s is None or stamp_s > previous_s + max_step_s):
                return
            yield picture, stamp_s

    def _packets(self) -> Iterator[VideoPacket]:
        count = errors = 0
        while errors < MAX_READ_ERRORS_IN_A_ROW:
            try:
                for packet in self._container.demux(self._stream):
                    if packet.size:  # An empty packet would tell the decoder that the stream is over.
                        count, errors = count + 1, 0
                        yield packet
                    elif packet.dts is None:  # PyAV's mark for the end.
                        break
                break
            except av.FFmpegError:
                errors += 1
                self.faults += 1
        if self._demuxer == "avi" and not self._truncated:  # Its demuxer skips broken chunks without a word.
            self.faults += count < len(self._stream.index_entries)

    def _whole_packets(self) -> Iterator[VideoPacket]:
        """Leaves out the packet that the cut went through. A transport stream does not mark it."""
        for packet, following in pairwise(chain(self._packets(), [None])):
            if packet is not None and (following is not None or not (packet.is_corrupt or self._demuxer == "mpegts")):
                yield packet

    def _decode(self, packet: VideoPacket | None) -> list[av.VideoFrame]:
        # A recording of a live stream may open between keyframes. What precedes the first one is not damage.
        self._begun = self._begun or packet is None or packet.is_keyframe
        try:
            pictures = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.faults += self._begun
            return []
        self._begun = self._begun or bool(pictures)
        self.faults += sum(picture.is_corrupt for picture in pictures)
        return pictures

    def _stamp_s(self, picture: av.VideoFrame) -> float | None:
        # AVI stores no display times, and with B-frames the ones that FFmpeg makes up are out of order.
        ticks = picture.dts if self._demuxer == "avi" else picture.best_effort_timestamp
        return None if ticks is None else ticks * self._tick_s

"""Finds damage in a container's own structure.

FFmpeg passes over most of it without an error, and stated durations are too loose to tell by.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

MATROSKA_SEGMENT = 0x18538067
MATROSKA_CLUSTER = 0x1F43B675
MATROSKA_IDS = {
    *(0x1A45DFA3, MATROSKA_SEGMENT),  # At the top level, and then in a segment.
    *(MATROSKA_CLUSTER, 0x114D9B74, 0x1549A966, 0x1654AE6B, 0x1C53BB6B, 0x1941A469, 0x1043A770, 0x1254C367),
    *(0xE7, 0x5854, 0xA7, 0xAB, 0xA3, 0xA0, 0xAF),  # In a cluster.
    *(0xEC, 0xBF),  # Padding and checksums, anywhere.
}
TS_SYNC = b"G"
TS_PACKET_BYTES = 188


def is_truncated(path: Path, demuxer: str) -> bool:
    """True only if the file certainly ends in the middle of something."""
    check = {"mov": _mp4_is_cut, "matroska": _matroska_is_cut, "avi": _avi_is_cut, "mpegts": _ts_is_cut}.get(demuxer)
    with path.open("rb") as file:
        return check is not None and check(file, path.stat().st_size)


def has_holes(path: Path, demuxer: str) -> bool:
    """True only if something was overwritten that the demuxer skips in silence. It reads through the file."""
    check = {"matroska": _matroska_has_holes, "mpegts": _ts_has_holes}.get(demuxer)
    with path.open("rb") as file:
        return check is not None and check(file, path.stat().st_size)


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)


def _mp4_is_cut(file: BinaryIO, size: int) -> bool:
    position, kind = 0, b""
    while position + 8 <= size:
        header = _read(file, position, 16)
        length, kind = int.from_bytes(header[:4]), header[4:8]
        if length == 1:
            length = int.from_bytes(header[8:])
        if length < 8:  # The box runs to the end of the file, wherever that is.
            return False
        position += length
    return position > size and kind in (b"mdat", b"moof")  # Cameras append trailers that are not boxes.


def _avi_is_cut(file: BinaryIO, size: int) -> bool:
    position = 0
    while (header := _read(file, position, 8)).startswith(b"RIFF"):  # One for each gigabyte.
        length = int.from_bytes(header[4:], "little")
        if length == 0xFFFFFFFF:  # Written to a pipe.
            return False
        if position + 8 + length > size:
            return True
        position += 8 + length + length % 2
    return False


def _matroska_elements(file: BinaryIO, size: int, enter: set[int]) -> Iterator[tuple[int, int]]:
    """Yields each element's id and end, going inside those in `enter` and those that a live recorder left open."""
    position, end = 0, size
    while position < end:
        header = _read(file, position, 18).ljust(18, b"\x80")
        id_bytes = 9 - header[0].bit_length()
        length_bytes = 9 - header[id_bytes].bit_length()
        unknown = (1 << 7 * length_bytes) - 1
        element = int.from_bytes(header[:id_bytes])
        length = int.from_bytes(header[id_bytes : id_bytes + length_bytes]) & unknown
        position += id_bytes + length_bytes
        if length == unknown and element in MATROSKA_IDS:
            continue
        yield element, position + length
        if element not in MATROSKA_IDS:
            return
        if element == MATROSKA_SEGMENT:
            end = min(size, position + length)
        if element not in enter:
            position += length


def _matroska_is_cut(file: BinaryIO, size: int) -> bool:
    return any(end > size and element in MATROSKA_IDS for element, end in _matroska_elements(file, size, enter=set()))


def _matroska_has_holes(file: BinaryIO, size: int) -> bool:
    elements = _matroska_elements(file, size, enter={MATROSKA_SEGMENT, MATROSKA_CLUSTER})
    return any(element not in MATROSKA_IDS for element, _ in elements)


def _ts_layout(file: BinaryIO) -> tuple[int, int] | None:
    """Where the first packet starts, and how far apart packets are: some variants add bytes to each."""
    head = _read(file, 0, 1024)
    layouts = ((0, 188), (4, 192), (0, 204))
    return next(((start, stride) for start, stride in layouts if not head[start::stride].strip(TS_SYNC)), None)


def _ts_is_cut(file: BinaryIO, size: int) -> bool:
    if (layout := _ts_layout(file)) is None:
        return False
    start, stride = layout
    rest = (size - start) % stride
    return 0 < rest < TS_PACKET_BYTES and _read(file, size - rest, 1) == TS_SYNC


def _ts_has_holes(file: BinaryIO, size: int) -> bool:
    if (layout := _ts_layout(file)) is None:
        return False
    start, stride = layout
    chunk = 4096 * stride
    syncs = (_read(file, position, chunk + 3 * stride)[::stride] for position in range(start, size, chunk))
    return any(re.search(b"[^G]GGG", run) for run in syncs)  # Packets resume after it, so it is not a trailer.

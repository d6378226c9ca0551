"""What every kind of recording offers."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from reid_plugin.errors import UserError
from reid_plugin.records import Image

DEFAULT_FPS = 25.0
MAX_PIXELS = 8192 * 8192


@dataclass(frozen=True, slots=True)
class Frame:
    """One picture of a recording, which costs little until its pixels are asked for.

    Attributes:
        index: 0-based, in display order, without gaps.
        time_s: 0 at the first frame, and strictly increasing.
        to_bgr: Makes a new contiguous, upright uint8 (height, width, 3) array of the footage's size.
            It may be called from any thread, also after the recording has been closed.
    """

    index: int
    time_s: float
    to_bgr: Callable[[], Image] = field(repr=False)


class Footage(Protocol):
    """A recording whose first frame is known to be readable."""

    @property
    def path(self) -> Path: ...

    @property
    def size_wh(self) -> tuple[int, int]:
        """The size of every frame, after rotation."""

    @property
    def fps(self) -> float:
        """The nominal rate. Frames carry their own times."""

    @property
    def frame_count(self) -> int | None:
        """An estimate, for a progress bar."""

    @property
    def start_time_s(self) -> float | None:
        """Unix time of the first frame, if the recording states a plausible one."""

    @property
    def digest(self) -> str:
        """A fingerprint of the content, whatever its name and modification time."""

    @property
    def damage(self) -> str | None:
        """Once `frames` is exhausted, a sentence for the user on what could not be read, if anything."""

    def frames(self) -> Generator[Frame]:
        """Reads from the beginning, on every call. Closing the generator closes the file."""


def check_size(path: Path | str, width: int, height: int) -> None:
    """Refuses frames so large that a queue of them would exhaust memory."""
    if width * height > MAX_PIXELS:
        raise UserError(
            f"{path} is {width}x{height}, over the limit of {MAX_PIXELS // 10**6} megapixels a frame. Scale it down."
        )

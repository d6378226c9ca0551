"""What a live source gives to its feed."""

from collections.abc import Callable
from dataclasses import dataclass

from reid_plugin.records import Image

STALE_AFTER_S = 1.0
MAX_CATCH_UP_S = 5.0


@dataclass(slots=True)
class Capture:
    """One decoded picture.

    Attributes:
        index: 0-based since the source was opened. It skips frames that could not be decoded.
        taken_s: When it was taken, on `time.monotonic()`. It never goes back.
        is_usable: False if it is stale, or may show a decoding error.
    """

    index: int
    taken_s: float
    size_wh: tuple[int, int]
    to_bgr: Callable[[], Image]
    is_usable: bool

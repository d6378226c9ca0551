"""Holds back the pictures between a decoding error and the next keyframe, which repeat the error."""

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

PATIENCE_S = 5.0
MID_GREY, GREY_TOLERANCE = 128, 4
MAX_GREY_SHARE = 0.4


class KeyframeGate:
    """Some cameras send no keyframes, or an error after each. So it gives way, except to grey pictures, once it has
    been shut for `PATIENCE_S` longer than it has been open."""

    def __init__(self) -> None:
        self._is_sound = False
        self._shut_s = 0.0
        self._taken_s: float | None = None
        self._reformatter = VideoReformatter()

    def note_error(self) -> None:
        self._is_sound = False

    def admits(self, picture: av.VideoFrame, taken_s: float) -> bool:
        step_s = 0.0 if self._taken_s is None else taken_s - self._taken_s
        self._shut_s = min(2 * PATIENCE_S, max(0.0, self._shut_s + (-step_s if self._is_sound else step_s)))
        self._taken_s = taken_s
        self._is_sound = (self._is_sound or picture.key_frame) and not picture.is_corrupt
        return self._is_sound or (self._shut_s > PATIENCE_S and not self._is_grey(picture))

    def _is_grey(self, picture: av.VideoFrame) -> bool:
        """A decoder puts mid-grey in the place of a picture that it lacks."""
        sample = self._reformatter.reformat(picture, 32, 32, "yuv444p", interpolation=Interpolation.POINT, threads=1)
        distances = np.abs(sample.to_ndarray().astype(np.int16) - MID_GREY).max(axis=0)
        return bool((distances <= GREY_TOLERANCE).mean() > MAX_GREY_SHARE)

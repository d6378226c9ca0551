"""From a user's path to footage."""

import math
from pathlib import Path

from reid_plugin.errors import UserError
from reid_plugin.video.file import VideoFile
from reid_plugin.video.folder import FrameFolder
from reid_plugin.video.footage import DEFAULT_FPS, Footage


def open_footage(path: Path, fps: float | None = None) -> Footage:
    """Opens a video file or a folder of frames, and decodes its first frame. No file is left open.

    Args:
        path: Always a local path, whatever it looks like.
        fps: The rate of a folder's frames (25 otherwise), or a rate that overrides a video's own timing.

    Raises:
        UserError: There is no readable footage at the path.
    """
    if fps is not None and not 0 < fps < math.inf:
        raise UserError(f"The frame rate of {path} must be a number above 0, not {fps}.")
    try:
        if path.is_dir():
            return FrameFolder(path, fps or DEFAULT_FPS)
        if path.is_file():
            if path.stat().st_size == 0:
                raise UserError(f"{path} is empty. Copy or record it again.")
            return VideoFile(path, fps)
        if path.exists():
            raise UserError(f"{path} is a pipe or a device. Record it to a file, and give that.")
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from error
    raise UserError(f"{path} does not exist. Give the path of a video file or of a folder of frames.")

"""Each camera's footage, annotated with the final identities."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from rich.progress import Progress

from reid_plugin.outputs.palette import identity_colour
from reid_plugin.outputs.results import CameraResult
from reid_plugin.video import Label, write_annotated

SUFFIX = ".annotated.mp4"
MAX_STEM_LENGTH = 50


class _StoppedError(Exception):
    pass


def write_videos(
    results: Sequence[CameraResult], folder: Path, progress: Progress, stop: threading.Event
) -> dict[str, Path]:
    """Write the videos until told to stop, and give the path of each that was begun."""
    if stop.is_set():
        return {}
    task = progress.add_task("Annotating", total=sum(len(result.recording.frame_times_s) for result in results))

    def on_frame() -> None:
        progress.advance(task)
        if stop.is_set():
            raise _StoppedError

    paths: dict[str, Path] = {}
    with suppress(_StoppedError):
        for result in results:
            taken = [*paths.values(), *(each.footage.path for each in results)]
            paths[result.camera] = _free_path(result.camera, folder, taken)
            write_annotated(result.footage, _labels(result), paths[result.camera], on_frame)
    return paths


def _free_path(camera: str, folder: Path, taken: Sequence[Path]) -> Path:
    """A file in the folder, whatever the camera is called, and never a source or another camera's video."""
    stem = re.sub(r"[^\w\- ]", "_", camera)[:MAX_STEM_LENGTH]
    paths = (folder / f"{stem}{'' if number == 1 else f'-{number}'}{SUFFIX}" for number in count(1))
    return next(path for path in paths if not (path.exists() and any(map(path.samefile, taken))))


def _labels(result: CameraResult) -> Iterator[Label]:
    for rows in result.rows():
        for frame, box_xyxy, identity in rows[["frame", "box_xyxy", "identity"]].tolist():
            yield Label(frame, tuple(box_xyxy.tolist()), str(identity), identity_colour(identity))

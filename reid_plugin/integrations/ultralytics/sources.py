"""Tells which camera each picture of a predictor's batch is from, and when it was taken."""

import math
import re
import secrets
import threading
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from reid_plugin.plugin.inputs import InputError
from reid_plugin.records import MAX_NAME_LENGTH, folded_name

FRAME_NUMBER = re.compile(r"video \d+/\d+ \(frame (\d+)/")
"""Ultralytics' own way to a frame's number, which counts from 1."""


class Names:
    """Names the sources that the caller has not, and no two alike. Any thread may call it."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._lock = threading.Lock()

    def of(self, source: Hashable) -> str:
        with self._lock:
            if source not in self._names:
                taken = {folded_name(name) for name in self._names.values()}
                self._names[source] = next(name for name in _candidates(source) if folded_name(name) not in taken)
            return self._names[source]


class Sources:
    """One model's."""

    def __init__(self, model: Any, camera: str | Iterable[str] | None, fps: float | None, unnamed: Names) -> None:
        if not (fps is None or (isinstance(fps, int | float) and 0 < fps < math.inf)):
            raise InputError("fps", "a number above 0", repr(fps))
        self.names = _checked_names(camera)
        self._model, self._fps, self._unnamed = id(model), fps, unnamed
        self._files: list[Path | None] = []
        self._frames: Counter[str] = Counter()

    def of_batch(self, predictor: Any) -> list[tuple[str, float | None]]:
        """A camera's name and a time for each picture. The time is None where only the clock can tell it."""
        paths, _, notes = predictor.batch
        names = self._names(predictor, paths)
        return [(name, self._time_s(predictor.dataset, slot, name, notes[slot])) for slot, name in enumerate(names)]

    def _names(self, predictor: Any, paths: list[str]) -> list[str]:
        dataset, is_stream = predictor.dataset, predictor.dataset.mode == "stream"
        if hasattr(dataset, "files"):
            notes = predictor.batch[2]
            return [self._file_name(Path(path), note) for path, note in zip(paths, notes, strict=True)]
        if not self.names:
            # Several pictures in one call are one camera's, as they are to Ultralytics' trackers.
            sources = enumerate(paths) if is_stream else [None] * len(paths)
            return [self._unnamed.of((self._model, source)) for source in sources]
        if len(self.names) == 1 and not is_stream:
            return self.names * len(paths)
        if len(self.names) != len(paths):
            expected = f"a name for each of {len(paths)} {'streams' if is_stream else 'pictures'}"
            raise InputError("camera", expected, self.names, "Give attach a list of them, in the same order.")
        return self.names

    def _file_name(self, path: Path, note: str) -> str:
        """A folder of pictures is one camera."""
        source = (path if FRAME_NUMBER.match(note) else path.parent).resolve()
        if len(self.names) < 2:
            return self.names[0] if self.names else self._unnamed.of(source)
        if source not in self._files:
            if len(self._files) == len(self.names):
                raise InputError("camera", f"a name for {source.name} too", self.names, "Add one to attach's list.")
            self._files.append(source)
        return self.names[self._files.index(source)]

    def _time_s(self, dataset: Any, slot: int, name: str, note: str) -> float | None:
        if numbered := FRAME_NUMBER.match(note):
            frame, fps = int(numbered[1]) * dataset.vid_stride - 1, self._fps or dataset.fps
        elif getattr(dataset, "buffer", False) and math.isfinite(dataset.frames[slot]):
            # A recording in a list of streams. Without the buffer, frames are dropped uncounted.
            frame, fps = dataset.count * dataset.vid_stride, self._fps or dataset.fps[slot]
        else:
            frame, fps = self._frames[name], self._fps or 0
            self._frames[name] += 1
        return float(frame / fps) if fps > 0 else None


def _checked_names(camera: str | Iterable[str] | None) -> list[str]:
    if camera is None:
        return []
    names = list(camera) if isinstance(camera, Iterable) and not isinstance(camera, str | set) else [camera]
    texts = [name for name in names if isinstance(name, str)]
    if not names or len({*map(folded_name, texts)}) < len(names):
        raise InputError("camera", "a name, or a list of different names", repr(camera)[:60])
    return texts


def _candidates(source: Hashable) -> Iterator[str]:
    if isinstance(source, Path):
        stem = "".join(filter(str.isprintable, source.name if source.is_dir() else source.stem))
        stem = stem[: MAX_NAME_LENGTH // 2] or "camera"
        yield stem
        yield from (f"{stem}-{number}" for number in count(2))
    # A stream's address may hold a password, and a count would be the same in another program on the same service.
    while True:
        yield f"camera-{secrets.token_hex(3)}"

"""A folder of images as footage."""

import re
from collections.abc import Generator
from functools import partial
from pathlib import Path

import numpy as np

from reid_plugin.errors import UserError
from reid_plugin.records import Image
from reid_plugin.video.digest import images_digest
from reid_plugin.video.footage import Frame, check_size
from reid_plugin.video.images import IMAGE_SUFFIXES, read_bgr, resized, seems_readable, stated_size_wh


class FrameFolder:
    """Implements `Footage`. An unreadable image keeps its number, and shows the last readable one before it."""

    def __init__(self, path: Path, fps: float) -> None:
        self._files = sorted(filter(_is_frame, path.iterdir()), key=lambda file: (natural_order(file.stem), file.name))
        if not self._files:
            raise UserError(
                f"{path} holds no images. Give the folder that has the frames (JPEG, PNG, BMP, TIFF, WebP or PPM) "
                "directly inside it, or give each video file by its own path."
            )
        self._unreadable: set[int] = set()
        self.path = path
        self.size_wh = self._first_size_wh()
        self.fps = fps
        self.frame_count = len(self._files)
        self.start_time_s = None
        self.digest = images_digest(self._files)

    @property
    def damage(self) -> str | None:
        if not self._unreadable:
            return None
        return (
            f"{self.path}: {len(self._unreadable)} of {self.frame_count} images could not be read, "
            f"the first being {self._files[min(self._unreadable)].name}; the frame before stands in for each."
        )

    def frames(self) -> Generator[Frame]:
        for index, file in enumerate(self._files):
            if not seems_readable(file):
                self._unreadable.add(index)
            yield Frame(index, index / self.fps, partial(self._to_bgr, index))

    def _to_bgr(self, index: int) -> Image:
        for shown in range(index, -1, -1):
            if shown not in self._unreadable and (image := read_bgr(self._files[shown])) is not None:
                return resized(image, self.size_wh)
            self._unreadable.add(shown)
        return np.zeros((self.size_wh[1], self.size_wh[0], 3), np.uint8)

    def _first_size_wh(self) -> tuple[int, int]:
        for file in self._files:
            check_size(file, *stated_size_wh(file) or (0, 0))
            if (image := read_bgr(file)) is not None:
                return image.shape[1], image.shape[0]
        raise UserError(
            f"None of the images in {self.path} can be read. Check their permissions, or export them again."
        )


def _is_frame(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".") and path.is_file()


def natural_order(name: str) -> list[str | int]:
    """Puts 2.jpg before 10.jpg. Text and numbers alternate in the key, so like is always compared with like."""
    parts = re.split(r"(\d{1,255})", name.casefold())  # `int` refuses thousands of digits.
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]

"""Reads single image files."""

import os
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL.BmpImagePlugin import BmpImageFile
from PIL.Image import DecompressionBombError
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.TiffImagePlugin import TiffImageFile
from PIL.WebPImagePlugin import WebPImageFile

from reid_plugin.records import Image
from reid_plugin.video.footage import MAX_PIXELS

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
JPEG_END = b"\xff\xd9"
PNG_END = b"IEND\xaeB`\x82"


def stated_size_wh(path: Path) -> tuple[int, int] | None:
    """The size in the image's header, or None if it has none that Pillow will read."""
    # Not `PIL.Image.open`: Ultralytics replaces it with one that tries to install a plugin when a file is unreadable.
    for reader in (JpegImageFile, PngImageFile, BmpImageFile, TiffImageFile, WebPImageFile, PpmImageFile):
        with suppress(OSError, SyntaxError, ValueError, DecompressionBombError), path.open("rb") as file:
            return reader(file).size
    return None


def read_bgr(path: Path) -> Image | None:
    """An upright uint8 (height, width, 3) image, or None if the file is unreadable or over the size limit."""
    if _has_usable_header(path):
        with suppress(OSError, cv2.error):
            image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
            return None if image is None else np.asarray(image, np.uint8)
    return None


def seems_readable(path: Path) -> bool:
    """Trusts a JPEG or PNG that begins and ends as it should, and decodes anything else to find out."""
    with suppress(OSError), path.open("rb") as file:
        file.seek(-len(PNG_END), os.SEEK_END)
        if file.read().endswith((JPEG_END, PNG_END)):
            return _has_usable_header(path)
    return read_bgr(path) is not None


def _has_usable_header(path: Path) -> bool:
    size_wh = stated_size_wh(path)
    return size_wh is not None and size_wh[0] * size_wh[1] <= MAX_PIXELS


def resized(image: Image, size_wh: tuple[int, int]) -> Image:
    """Stretches to the size. An image that has it already is returned itself."""
    if image.shape[1::-1] == size_wh:
        return image
    interpolation = cv2.INTER_AREA if image.shape[1] >= 2 * size_wh[0] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size_wh, interpolation=interpolation), np.uint8)

"""Decodes the images that callers send."""

from contextlib import suppress
from io import BytesIO

import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps
from PIL.BmpImagePlugin import BmpImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile

from reid_plugin.api.errors import RefusedError
from reid_plugin.records import Image

MAX_SIDE_PX = 8192
MAX_PHOTO_PIXELS = 25_000_000
MIN_PHOTO_SIDE_PX = 16


class Upload:
    """An image of which only the header has been read. Pillow fails on damaged files with errors of any type."""

    def __init__(self, name: str, data: bytes) -> None:
        self._name = name
        self._image = _opened(name, data)
        self.width, self.height = self._image.size
        if max(self.width, self.height) > MAX_SIDE_PX:
            raise RefusedError(
                413, f"{name} is {self.width}x{self.height}, over the limit of {MAX_SIDE_PX} a side. Scale it down."
            )

    def decode_bgr(self) -> Image:
        """Upright, as uint8 (height, width, 3)."""
        image = self._image
        try:
            image.load()
        except Exception:
            raise RefusedError(415, f"{self._name} is damaged or cut short. Use the whole file.") from None
        with suppress(Exception):
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "I;16":  # Pillow would clip it to white.
            image = Pillow.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB"))[..., ::-1].copy()


def photo_bgr(name: str, data: bytes) -> Image:
    """A picture to search by."""
    upload = Upload(name, data)
    check_pixels([upload], MAX_PHOTO_PIXELS, name)
    if min(upload.width, upload.height) < MIN_PHOTO_SIDE_PX:
        raise RefusedError(
            422,
            f"{name} is {upload.width}x{upload.height}. Use an image of at least {MIN_PHOTO_SIDE_PX} pixels a side.",
        )
    return upload.decode_bgr()


def check_pixels(uploads: list[Upload], max_pixels: int, name: str = "The request") -> None:
    pixels = sum(upload.width * upload.height for upload in uploads)
    if pixels > max_pixels:
        raise RefusedError(413, f"{name} holds {pixels:,} pixels, over the limit of {max_pixels:,}. Scale it down.")


def _opened(name: str, data: bytes) -> Pillow.Image:
    # Not `PIL.Image.open`: Ultralytics replaces it with one that tries to install a plugin when a file is unreadable.
    for reader in (JpegImageFile, PngImageFile, WebPImageFile, BmpImageFile):
        with suppress(Exception):
            return reader(BytesIO(data))
    raise RefusedError(415, f"{name} is not a JPEG, PNG, WebP or BMP image. Save it as one of those.")

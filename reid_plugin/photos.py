"""Reads the file of a photo to search by."""

from pathlib import Path

from reid_plugin.errors import UserError

MAX_PHOTO_BYTES = 16 * 2**20


def read_photo(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return within_limit(str(path), file.read(MAX_PHOTO_BYTES + 1))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. Name a JPEG, PNG, WebP or BMP file.") from None


def within_limit(name: str, data: bytes) -> bytes:
    if len(data) > MAX_PHOTO_BYTES:
        raise UserError(f"{name} is over the limit of {MAX_PHOTO_BYTES // 2**20} MiB. Scale it down.")
    return data

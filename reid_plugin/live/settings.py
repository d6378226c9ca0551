"""What a config must hold for a live site, beyond what makes it a valid one."""

from collections.abc import Mapping

from reid_plugin.config import MAX_NAME_LENGTH, CameraConfig
from reid_plugin.errors import UserError
from reid_plugin.video.feed import check_source

MAX_CAMERAS = 4096


def check_cameras(cameras: Mapping[str, CameraConfig]) -> None:
    """Refuse what can never work. It opens nothing, as a camera that is merely away must not stop the others."""
    if len(cameras) > MAX_CAMERAS:
        raise UserError(f"{len(cameras)} cameras are over the limit of {MAX_CAMERAS}. Split them among several sites.")
    for name, camera in cameras.items():
        if not name.isprintable() or len(name) > MAX_NAME_LENGTH:
            raise UserError(f"{name[:40]!r} cannot name a camera. Use up to {MAX_NAME_LENGTH} printable characters.")
        try:
            check_source(camera)
        except UserError as error:
            raise UserError(f"Camera {name}: {error}") from None

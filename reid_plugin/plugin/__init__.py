"""`ReID`: identities for the boxes of a tracker that the caller runs. Only `local` needs more than NumPy and OpenCV."""

from reid_plugin.errors import UserError
from reid_plugin.plugin.camera import Camera
from reid_plugin.plugin.reid import ReID
from reid_plugin.plugin.subscription import Subscription
from reid_plugin.plugin.told import Answer, Event, Found, Match, Track, Visit
from reid_plugin.site import UnavailableError

__all__ = [
    "Answer",
    "Camera",
    "Event",
    "Found",
    "Match",
    "ReID",
    "Subscription",
    "Track",
    "UnavailableError",
    "UserError",
    "Visit",
]

"""Tells who is the same person across many cameras."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reid_plugin.plugin.reid import ReID

# These libraries read their switches on import, so the switches are set before any module of ours can import them.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", OPENVINO_TELEMETRY_OPTOUT="1", RAY_USAGE_STATS_ENABLED="0")

__all__ = ["ReID"]


def __getattr__(name: str) -> object:
    """The command line starts quicker without it."""
    if name != "ReID":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from reid_plugin.plugin.reid import ReID

    return ReID

"""Adapters from other trackers' types to `Camera.update`. Each needs its own library only."""

from reid_plugin.integrations.people import label

__all__ = ["label"]

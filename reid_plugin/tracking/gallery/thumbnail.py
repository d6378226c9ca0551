"""Selects the tracklet whose thumbnail represents an identity."""

from collections.abc import Sequence

from reid_plugin.records import Span, Tracklet
from reid_plugin.stores.contract import Store

LATEST_SPAN_COUNT = 100
"""Number of an identity's latest tracklets that are considered."""
LONGEST_SPAN_COUNT = 8
"""Number of the longest among those that are read from the store."""


def select_thumbnail_tracklet(store: Store, spans: Sequence[Span]) -> Tracklet | None:
    """Return the tracklet with the highest crop weight among the longest, or None if none has a thumbnail.

    Args:
        store: Holds the tracklets.
        spans: One identity's, the latest first.
    """
    longest_first = sorted(spans[:LATEST_SPAN_COUNT], key=lambda span: span.start_s - span.end_s)
    keys = [span.key for span in longest_first[:LONGEST_SPAN_COUNT]]
    candidates = [tracklet for tracklet in store.read(keys) if tracklet.picture_jpeg]
    return max(candidates, key=lambda tracklet: tracklet.weight, default=None)

"""A site's latest tracklets with their present identities: the sample from which its model is estimated."""

from collections import Counter
from collections.abc import Mapping

from reid_plugin.records import Outline, TrackKey
from reid_plugin.tracking.gallery.node import Node

HISTORY_SIZE = 2000
"""In tracklets. Estimation compares all with all, so its cost is quadratic in this size."""


class TrackletHistory:
    """Holds a tracklet as its node while that is in a window, and as an outline after compaction."""

    def __init__(self) -> None:
        self._entries: dict[TrackKey, Node | Outline] = {}
        self.change_count = 0
        """Number of tracklets that were ever added as nodes, plus those with an identity that were deleted."""
        self.view_counts: Counter[tuple[str, bool]] = Counter()
        """Number of tracklets that were ever added as nodes, for each camera and color mode."""

    def __len__(self) -> int:
        return len(self._entries)

    def list_outlines(self) -> list[Outline]:
        """Return the tracklets that have an identity, in the order of their starts."""
        outlines = (_to_outline(entry) for entry in self._entries.values() if entry.identity is not None)
        return sorted(outlines, key=lambda outline: (outline.start_s, outline.key.camera, outline.key.number))

    def add_node(self, node: Node) -> None:
        """Add a tracklet unless it is present. Beyond `HISTORY_SIZE`, the one that was added first is dropped."""
        assert node.tracklet
        key = node.tracklet.key
        if key not in self._entries:
            self.change_count += 1
            self.view_counts[key.camera, node.tracklet.is_monochrome] += 1
        self._entries[key] = node
        if len(self._entries) > HISTORY_SIZE:
            del self._entries[next(iter(self._entries))]

    def add_outline(self, outline: Outline) -> None:
        self._entries[outline.key] = outline

    def detach_node(self, key: TrackKey) -> None:
        """Keep only the outline of a tracklet whose node is about to be compacted."""
        if key in self._entries:
            outline = _to_outline(self._entries[key])
            # A decoded vector is a view of the record's bytes.
            self._entries[key] = outline._replace(vector=outline.vector.copy())

    def apply_aliases(self, aliases: Mapping[int, int]) -> None:
        """Follow merges in the compacted tracklets. Nodes have their present identity already."""
        if aliases:
            for key, entry in self._entries.items():
                if isinstance(entry, Outline) and entry.identity and entry.identity in aliases:
                    self._entries[key] = entry._replace(identity=aliases[entry.identity])

    def remove_tracklet(self, key: TrackKey) -> None:
        entry = self._entries.pop(key, None)
        self.change_count += entry is not None and entry.identity is not None

    def remove_compacted(self, identity: int) -> None:
        """Remove the compacted tracklets of `identity`, after some or all have been deleted or moved."""
        for key, entry in list(self._entries.items()):
            if entry.identity == identity and isinstance(entry, Outline):
                self.remove_tracklet(key)


def _to_outline(entry: Node | Outline) -> Outline:
    if isinstance(entry, Outline):
        return entry
    assert entry.tracklet
    return entry.tracklet.outline._replace(identity=entry.identity)

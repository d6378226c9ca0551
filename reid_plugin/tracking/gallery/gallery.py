"""The identities in memory: each has its recent tracklets one by one, and a prototype for the rest."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from itertools import islice

from reid_plugin.records import TrackKey, Tracklet
from reid_plugin.tracking.gallery.history import TrackletHistory
from reid_plugin.tracking.gallery.node import MotionLink, Node
from reid_plugin.tracking.single_camera.motion import MOTION_PARAMS, compute_motion_llr, is_confident_detection

WINDOW_SIZE = 64
"""Number of each camera's latest tracklets that can still change their identity."""
MIN_PROTOTYPE_WEIGHT = 1.0
"""In clear crops. A prototype of fragments would keep an identity alive after its real tracklets had moved."""
OPEN_TRACKLET_TIMEOUT_S = 30.0
"""A tracklet that stays open this long after its last box belongs to a writer that has died."""


class Gallery:
    """A graph of nodes whose size follows the number of identities, not the length of the video."""

    def __init__(self) -> None:
        self._windows: dict[str, dict[TrackKey, Node]] = {}
        self._members: dict[int, list[Node]] = {}  # The identity that was seen last comes last.
        self._prototype_counts: Counter[str] = Counter()
        self.history = TrackletHistory()
        self.stale_positions: dict[Node, None] = {}
        """The reassignable nodes whose `position_llrs` are out of date."""
        self.unpublished: dict[Node, None] = {}
        """The nodes whose identity no event has announced yet."""

    def __len__(self) -> int:
        return len(self._members)

    def get_members(self, identity: int) -> list[Node]:
        """Return the nodes of `identity`, or an empty list if it is unknown."""
        return self._members.get(identity, [])

    def get_prototypes(self, identity: int) -> list[Node]:
        """Return the prototypes of `identity`. After a merge it can have several."""
        return [node for node in self.get_members(identity) if node.tracklet is None]

    def get_window(self, camera: str) -> Iterable[Node]:
        """Return the recent tracklets of `camera`, the oldest first."""
        return self._windows.get(camera, {}).values()

    def get_recent_nodes(self) -> dict[TrackKey, Node]:
        """Return the nodes of all windows."""
        return {key: node for window in self._windows.values() for key, node in window.items()}

    def find_node(self, key: TrackKey) -> Node | None:
        """Return a tracklet's node, or None if the tracklet is in no window."""
        return self._windows.get(key.camera, {}).get(key)

    def list_latest_identities(self, count: int | None = None) -> list[int]:
        """Return the `count` identities that were seen last, or all of them, the latest first."""
        return list(islice(reversed(self._members), count))

    def list_window_cameras(self) -> list[str]:
        """Return the cameras that have recent tracklets."""
        return list(self._windows)

    def list_cameras(self) -> set[str]:
        """Return the cameras that have seen any identity."""
        cameras = {camera for camera, count in self._prototype_counts.items() if count}
        cameras.update(camera for camera in self._windows if any(node.identity for node in self.get_window(camera)))
        return cameras

    def upsert(self, tracklet: Tracklet, *, is_reassignable: bool) -> Node:
        """Add or update a tracklet's node, and link it to its camera's other nodes. Its identity does not change."""
        updated = Node.from_outline(tracklet.outline)
        window = self._windows.setdefault(tracklet.key.camera, {})
        previous = window.get(tracklet.key)
        # The first boxes give the velocity, so motion links are computed again with each of the first crops.
        has_new_velocity = previous is None or (
            updated.weight != previous.weight and previous.end_s < updated.start_s + MOTION_PARAMS.velocity_span_s
        )
        node = window.setdefault(tracklet.key, updated)
        node.copy_statistics(updated)
        node.is_reassignable = is_reassignable
        node.can_create_identity = is_confident_detection(tracklet.points)
        self.set_tracklet(node, tracklet)
        self.history.add_node(node)
        if is_reassignable:
            self.stale_positions[node] = None
        if node.identity is not None:
            self._members[node.identity] = self._members.pop(node.identity)

        earliest_end_s = node.start_s - MOTION_PARAMS.max_gap_s
        for key, other in window.items():
            if other.end_s < earliest_end_s or other is node or key.run != tracklet.key.run:
                continue
            if other.start_s <= node.end_s and node.start_s <= other.end_s:
                node.add_cannot_link(other)
            elif is_reassignable and has_new_velocity and other.tracklet and other.end_s < node.start_s:
                llr = compute_motion_llr(other.tracklet.points, tracklet.points)
                other.add_motion_link(MotionLink(node, other.end_s, llr))
        return node

    def set_tracklet(self, node: Node, tracklet: Tracklet) -> None:
        """Replace a node's tracklet by one with the same boxes and embedding."""
        node.tracklet = tracklet
        if tracklet.is_published:
            self.unpublished.pop(node, None)
        else:
            self.unpublished[node] = None

    def assign(self, node: Node, identity: int | None) -> None:
        """Move `node` to `identity`. An identity that loses its last node is removed."""
        if node.identity is not None:
            self._members[node.identity].remove(node)
            if not self._members[node.identity]:
                del self._members[node.identity]
        node.identity = identity
        node.confidence = None
        if identity is not None:
            self._members[identity] = [*self._members.pop(identity, []), node]

    def merge(self, aliases: Mapping[int, int]) -> None:
        """Move the nodes of each key of `aliases` to the identity that it maps to."""
        for merged, canonical in aliases.items():
            for node in list(self.get_members(merged)):
                self.assign(node, canonical)
        self.history.apply_aliases(aliases)

    def remove(self, node: Node) -> None:
        """Remove a node with its links, and all that the history holds of it."""
        if node.tracklet:
            self.history.remove_tracklet(node.tracklet.key)
        elif node.identity is not None:
            self.history.remove_compacted(node.identity)
        self._unlink(node)

    def clear_position_llrs(self) -> None:
        """Mark all position evidence as out of date. Two prototypes never have any, so none is left."""
        for node in self.get_recent_nodes().values():
            _clear_position_llrs(node)
            if node.is_reassignable:
                self.stale_positions[node] = None

    def sort_latest(self, count: int) -> None:
        """Order the last `count` identities by the time of their last sighting, after updates out of order."""
        identities = self.list_latest_identities(count)[::-1]
        for identity in sorted(identities, key=lambda identity: max(node.end_s for node in self._members[identity])):
            self._members[identity] = self._members.pop(identity)

    def list_compactable_nodes(self, camera: str) -> list[Node]:
        """Return the finished tracklets that are older than the camera's latest `WINDOW_SIZE`."""
        window = list(self.get_window(camera))
        return [node for node in window[:-WINDOW_SIZE] if _is_finished(node, window[-1])]

    def compact(self, camera: str, unsaved: Container[Node] = ()) -> None:
        """Sum a camera's compactable tracklets into prototypes, except those that are unpublished or in `unsaved`."""
        is_overfull = len(self._windows.get(camera, ())) > 2 * WINDOW_SIZE
        expired: dict[int | None, list[Node]] = {}
        for node in self.list_compactable_nodes(camera):
            if node not in unsaved and node not in self.unpublished:
                expired.setdefault(node.identity, []).append(node)
        for identity, nodes in expired.items():
            if identity is None:
                for node in nodes:
                    self.remove(node)
                continue
            parts = self.get_prototypes(identity) + nodes
            has_min_weight = sum(node.weight for node in parts) >= MIN_PROTOTYPE_WEIGHT
            if has_min_weight or len(parts) == len(self._members[identity]) or is_overfull:
                self._replace_nodes(identity, parts, Node.combine(parts))

    def add_prototype(self, identity: int, prototype: Node) -> None:
        prototype.identity = identity
        self._members.setdefault(identity, []).insert(0, prototype)
        self._prototype_counts.update(prototype.last_seen_s.keys())

    def replace_prototypes(self, identity: int, prototype: Node | None) -> None:
        """Replace an identity's prototypes by one that was summed from the store, which takes over their links."""
        self.history.remove_compacted(identity)
        if prototype:
            self._replace_nodes(identity, self.get_prototypes(identity), prototype)
        else:
            for node in self.get_prototypes(identity):
                self._unlink(node)

    def _replace_nodes(self, identity: int, parts: list[Node], prototype: Node) -> None:
        self.add_prototype(identity, prototype)
        links = [link for part in parts for link in part.motion_links.values() if link.successor not in parts]
        for link in sorted(links, key=lambda link: link.predecessor_end_s):
            prototype.add_motion_link(link)
        for part in parts:
            for other in part.cannot_link:
                if other is not prototype:  # It is the prototype if two of the parts had a cannot-link.
                    prototype.add_cannot_link(other)
            for other, llr in part.position_llrs.items():
                if other.tracklet:
                    prototype.set_position_llr(other, prototype.position_llrs.get(other, 0) + llr)
            if part.tracklet:
                self.history.detach_node(part.tracklet.key)
            self._unlink(part)

    def _unlink(self, node: Node) -> None:
        self.assign(node, None)
        for other in node.cannot_link:
            del other.cannot_link[node]
        for other in node.motion_links:
            del other.motion_links[node]
        node.motion_links.clear()  # They refer to the node itself, and would keep its thumbnail until a full GC.
        _clear_position_llrs(node)
        self.stale_positions.pop(node, None)
        self.unpublished.pop(node, None)
        if node.tracklet:
            key = node.tracklet.key
            del self._windows[key.camera][key]
            if not self._windows[key.camera]:
                del self._windows[key.camera]
        else:
            self._prototype_counts.subtract(node.last_seen_s.keys())


def _clear_position_llrs(node: Node) -> None:
    for other in node.position_llrs:
        del other.position_llrs[node]
    node.position_llrs.clear()


def _is_finished(node: Node, newest: Node) -> bool:
    """Whether `node` can neither grow nor be linked to the tracklets that its camera starts from now on."""
    assert node.tracklet
    assert newest.tracklet
    if node.tracklet.key.run != newest.tracklet.key.run and (node.tracklet.ended or not node.is_reassignable):
        return True
    timeout_s = MOTION_PARAMS.max_gap_s if node.tracklet.ended else OPEN_TRACKLET_TIMEOUT_S
    return newest.start_s - node.end_s > timeout_s

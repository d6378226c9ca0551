"""Finds what a gallery still holds of tracklets that were erased from the store or have expired there."""

import math
from bisect import bisect
from collections.abc import Container
from itertools import count

from reid_plugin.records import Presence
from reid_plugin.stores.contract import PAGE, Store, erased_since, resolve
from reid_plugin.tracking.gallery.gallery import Gallery
from reid_plugin.tracking.gallery.node import Node

MAX_EXPIRED_SHARE = 0.25
"""Of a prototype's time span. Rebuilding it at every expiry would read a frequent visitor's tracklets repeatedly."""
MAX_OVERLAP_S = 30.0
"""The tracklet that ended first may have started this long after one in another camera."""


class Evictor:
    """An erasure is applied at once. Expiry can affect every identity, so they are scanned one page per call."""

    def __init__(self, store: Store, ignored_runs: Container[str]) -> None:
        self._store = store
        self._ignored_runs = ignored_runs
        self._audit_cursor = 0
        self._scanned_deleted_at = store.head().deleted_at
        """The store's `deleted_at` when the latest scan began."""
        self._scan_cursor = 0
        """The last identity of the previous page, or 0 between scans."""
        self._scan_identities: list[int] = []
        """The identities that the gallery had when the scan began, in ascending order."""

    def find_erased(self, gallery: Gallery) -> tuple[set[int], list[Node]]:
        """Return the identities that the audit log shows as erased since the last call, and the nodes to remove."""
        identities, audit_cursor = erased_since(self._store, self._audit_cursor)
        nodes = []
        for identity in identities:
            # A restored backup brings back identities that the log still shows as erased.
            if gallery.get_members(identity) and not self._store.spans(identity, 0, 1):
                nodes += gallery.get_prototypes(identity)
        if identities:
            nodes += self._find_deleted_tracklets(gallery)
        self._audit_cursor = audit_cursor
        return identities, nodes

    def scan_expired_page(self, gallery: Gallery, deleted_at: int) -> tuple[set[int], list[Node]]:
        """Compare the next page of identities with the store. A new `deleted_at` starts a new scan.

        Returns:
            The identities whose prototypes were rebuilt, and the nodes that the caller must remove.
        """
        is_first_page = self._scan_cursor == 0
        if is_first_page and deleted_at == self._scanned_deleted_at:
            return set(), []
        expired_nodes = []
        if is_first_page:
            expired_nodes = self._find_deleted_tracklets(gallery)
            self._scan_identities = sorted(gallery.list_latest_identities())
        page = {summary.identity: summary for summary in self._store.identities(self._scan_cursor)}
        is_last_page = len(page) != PAGE
        start = bisect(self._scan_identities, self._scan_cursor)
        stop = bisect(self._scan_identities, math.inf if is_last_page else max(page))
        identities = self._scan_identities[start:stop]
        # Read after the page, so that an identity that was merged in between does not count as expired.
        aliases = self._store.aliases(identities)

        rebuilt_identities = set()
        for identity in identities:
            prototypes = gallery.get_prototypes(identity)
            if identity not in page:
                if resolve(identity, aliases) == identity:
                    expired_nodes += prototypes
            elif any(_is_partly_expired(prototype, page[identity]) for prototype in prototypes):
                rebuilt_identities.add(identity)
                self.rebuild_prototype(identity, gallery)
        if is_first_page:
            self._scanned_deleted_at = deleted_at
        self._scan_cursor = 0 if is_last_page else max(page)
        return rebuilt_identities, expired_nodes

    def rebuild_prototype(self, identity: int, gallery: Gallery) -> None:
        """Make the prototype of `identity` the sum of its stored tracklets that are in no window."""
        prototype = Node()
        for offset in count(0, PAGE):
            spans = self._store.spans(identity, offset)
            keys = [key for key, _, _ in spans if key.run not in self._ignored_runs and not gallery.find_node(key)]
            for tracklet in self._store.read(keys):
                prototype.add_outline(tracklet.outline)
            if len(spans) < PAGE:
                break
        gallery.replace_prototypes(identity, prototype if prototype.embeddings else None)

    def _find_deleted_tracklets(self, gallery: Gallery) -> list[Node]:
        """Return the nodes of the recent tracklets that were stored, and are no longer in the store."""
        nodes = gallery.get_recent_nodes()
        stored_keys = [key for key, node in nodes.items() if node.tracklet and node.tracklet.answers]
        return [nodes[key] for key in self._store.absent(stored_keys)]


def _is_partly_expired(prototype: Node, summary: Presence) -> bool:
    """Whether enough of the prototype's time span precedes the identity's first stored tracklet to rebuild it."""
    expired_s = summary.first.start_s - prototype.start_s
    return expired_s > max(MAX_EXPIRED_SHARE * (prototype.end_s - prototype.start_s), MAX_OVERLAP_S)

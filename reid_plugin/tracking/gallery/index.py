"""Proposes the candidate identities of a cluster by appearance."""

import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import batched, islice

import numpy as np

from reid_plugin.metric.descriptions import PARTS, Part
from reid_plugin.metric.space import OTHER_CAMERA
from reid_plugin.records import Floats
from reid_plugin.tracking.association.features import ViewSums
from reid_plugin.tracking.association.scorers import AppearanceScorer
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.gallery import Gallery
from reid_plugin.tracking.gallery.lsh import LshIndex
from reid_plugin.tracking.gallery.node import Cluster, collect_embeddings, list_merged_groups

OLDEST_REFRESH_COUNT = 16
"""Number of unchanged identities that each refresh encodes again, because the cameras' bias drifts."""
ENCODING_BATCH_SIZE = 128
MAX_CAMERA_ENTRY_COUNT = 100_000
"""In the partitions of all single cameras together."""


class IdentityIndex:
    """A cache of each identity's body and head embeddings. It only proposes candidates: decisions use the gallery.

    A camera with its own pair metrics has its own partition, which holds every identity in that camera's metric and is
    updated at its next query. If those would exceed `MAX_CAMERA_ENTRY_COUNT`, all cameras share the site's partition.
    """

    def __init__(self, gallery: Gallery) -> None:
        self._gallery = gallery
        self._partitions = {(part, OTHER_CAMERA): _Partition(part, OTHER_CAMERA, ()) for part in PARTS}
        self._identities: dict[int, None] = {}
        """The indexed identities, the least recently refreshed first."""

    def refresh(self, changed_identities: Iterable[int], model: SiteModel) -> None:
        """Update the entries of identities that are new, changed or removed, and the oldest other entries."""
        stale_identities = sorted({*changed_identities, *islice(self._identities, OLDEST_REFRESH_COUNT)})
        for identity in stale_identities:
            self._identities.pop(identity, None)
            if self._gallery.get_members(identity):
                self._identities[identity] = None
        for partition in self._partitions.values():
            partition.invalidate(stale_identities, self._identities)
        for part, scorer in model.scorers.items():
            self._partitions[part, OTHER_CAMERA].encode_stale(self._gallery, scorer)

    def find_nearest(self, clusters: Sequence[Cluster], count: int, model: SiteModel) -> set[int]:
        """Return the identities that are among the `count` nearest to any of `clusters`, by body or by head."""
        return set(self.rank_nearest(clusters, count, model))

    def rank_nearest(self, clusters: Sequence[Cluster], count: int, model: SiteModel) -> list[int]:
        """Return the identities of `find_nearest`. For one cluster they are in order, the nearest body first."""
        queries = self._encode_queries(clusters, model)
        # A merged identity has several entries, so there can be more entries than identities.
        entry_count = sys.maxsize if count >= len(self._gallery) else count
        identities = []
        for (part, viewpoint), vectors in queries.items():
            if (part, viewpoint) not in self._partitions:
                self._partitions[part, viewpoint] = _Partition(part, viewpoint, self._identities)
            partition = self._partitions[part, viewpoint]
            partition.encode_stale(self._gallery, model.scorers[part])
            identities += partition.search(np.array(vectors, np.float32), entry_count)
        return list(dict.fromkeys(identities))

    def _encode_queries(self, clusters: Sequence[Cluster], model: SiteModel) -> dict[tuple[Part, int], list[Floats]]:
        """Return the (d,) query vectors by partition, and drop the cameras' partitions if they are too large."""
        queries: dict[tuple[Part, int], list[Floats]] = defaultdict(list)
        for part, scorer in model.scorers.items():
            has_own_index = scorer.viewpoint_count * len(self._gallery) <= MAX_CAMERA_ENTRY_COUNT
            if not has_own_index:
                self._partitions = {key: value for key, value in self._partitions.items() if key[1] == OTHER_CAMERA}
            embeddings = [sums for cluster in clusters if (sums := collect_embeddings(cluster, part))]
            if embeddings:
                for viewpoint, vector in scorer.encode_queries(ViewSums.stack(embeddings), has_own_index=has_own_index):
                    queries[part, viewpoint].append(vector)
        return queries


class _Partition:
    """One body part of every identity, in the metric of one viewpoint."""

    def __init__(self, part: Part, viewpoint: int, identities: Iterable[int]) -> None:
        self._part = part
        self._viewpoint = viewpoint
        self._stale_identities = set(identities)
        self._lsh: LshIndex | None = None

    def invalidate(self, identities: Sequence[int], existing_identities: Container[int]) -> None:
        """Remove entries at once, as nothing of an erased person may stay. `encode_stale` restores the existing."""
        if self._lsh:
            self._lsh.remove(identities)
        self._stale_identities.difference_update(identities)
        self._stale_identities.update(identity for identity in identities if identity in existing_identities)

    def encode_stale(self, gallery: Gallery, scorer: AppearanceScorer) -> None:
        """Add one entry for each stale identity, and one for each group that an operator has merged into it."""
        stale_identities = sorted(self._stale_identities)
        self._stale_identities.clear()
        for batch in batched(stale_identities, ENCODING_BATCH_SIZE, strict=False):
            entry_identities = []
            entry_embeddings = []
            for identity in batch:
                members = gallery.get_members(identity)
                for cluster in (members, *list_merged_groups(members)):
                    if embeddings := collect_embeddings(cluster, self._part):
                        entry_identities.append(identity)
                        entry_embeddings.append(embeddings)
            if entry_identities:
                vectors = scorer.encode_entries(ViewSums.stack(entry_embeddings), self._viewpoint)
                dimension = vectors.shape[1]
                self._lsh = self._lsh or LshIndex(dimension, dimension - scorer.index_term_count)
                self._lsh.add(entry_identities, vectors)

    def search(self, queries: Floats, count: int) -> list[int]:
        """Return the identities of the `count` best entries for each row of the (n, d) `queries`."""
        return self._lsh.search(queries, count) if self._lsh and count else []

"""The tracking metrics, computed from overlapping pairs of boxes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching, min_weight_full_bipartite_matching

from reid_plugin.evaluation.boxes import Boxes
from reid_plugin.evaluation.overlaps import Overlaps

HOTA_THRESHOLDS = np.arange(0.05, 0.99, 0.05) - np.finfo(float).eps
MIN_LINK_BOXES = 10
MIN_LINK_SHARE = 0.05


@dataclass(frozen=True)
class Links:
    """Each person and identity that share an overlapping pair of boxes."""

    people: NDArray[np.int64]  # (L,)
    identities: NDArray[np.int64]  # (L,)
    of_pair: NDArray[np.int64]  # (P,), each pair's link

    @classmethod
    def of(cls, truth: Boxes, tracks: Boxes, pairs: Overlaps) -> Links:
        base = tracks.identities.max(initial=0) + 1
        keys = truth.identities[pairs.truth_rows] * base + tracks.identities[pairs.track_rows]
        keys, of_pair = np.unique(keys, return_inverse=True)
        return cls(keys // base, keys % base, of_pair)


def matchable(pairs: Overlaps) -> int:
    """The most pairs that can be chosen with no box used twice."""
    if not len(pairs.iou):
        return 0
    graph = sparse.csr_array((pairs.iou, (pairs.truth_rows, pairs.track_rows)))
    return int((maximum_bipartite_matching(graph) >= 0).sum())


def identity_hits(truth: Boxes, tracks: Boxes, pairs: Overlaps) -> int:
    """IDTP (Ristani et al., 2016): the boxes that are right under the best one-to-one map of people to identities."""
    if not len(pairs.iou):
        return 0
    links = Links.of(truth, tracks, pairs)
    # An identity that is on a person twice in one frame earns one hit.
    frames = np.unique(pairs.views, return_inverse=True)[1]
    keys = np.sort(frames * len(links.people) + links.of_pair)
    hits = np.bincount(keys[np.diff(keys, prepend=-1) > 0] % len(links.people))
    # The solver must match every person, so each gets a spare identity worth 1, and real links are worth 1 more.
    graph = sparse.csr_array((hits + 1.0, (links.people, links.identities)))
    graph = sparse.hstack([graph, sparse.eye_array(graph.shape[0])], format="csr")
    return int(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum() - graph.shape[0])


def hota(truth: Boxes, tracks: Boxes, pairs: Overlaps) -> tuple[float, float, float]:
    """HOTA, DetA and AssA (Luiten et al., 2021) as fractions, each averaged over the IoU thresholds."""

    def sizes(links: Links) -> NDArray[np.int64]:
        return np.bincount(truth.identities)[links.people] + np.bincount(tracks.identities)[links.identities]

    # Before any matching, a pair counts toward its link by its share of all that its two boxes overlap.
    links = Links.of(truth, tracks, pairs)
    rivalry = sum(np.bincount(rows, pairs.iou)[rows] for rows in (pairs.truth_rows, pairs.track_rows))
    together = np.bincount(links.of_pair, pairs.iou / (rivalry - pairs.iou))
    alignment = together / (sizes(links) - together)

    matches = pairs.matched(alignment[links.of_pair] * pairs.iou)
    links = Links.of(truth, tracks, matches)
    size = sizes(links)
    scores = []
    for threshold in HOTA_THRESHOLDS:
        hits = np.bincount(links.of_pair[matches.iou >= threshold], minlength=len(size))
        detection = hits.sum() / (len(truth) + len(tracks) - hits.sum())
        association = (hits * hits / (size - hits)).sum() / max(hits.sum(), 1)
        scores.append((np.sqrt(detection * association), detection, association))
    overall, detection, association = np.mean(scores, axis=0).tolist()
    return overall, detection, association


def mixed(links: Links) -> float:
    """The fraction of matched boxes that are not of their identity's main person."""
    main = np.zeros(links.identities.max(initial=0) + 1, np.int64)
    np.maximum.at(main, links.identities, np.bincount(links.of_pair))
    return (len(links.of_pair) - int(main.sum())) / max(len(links.of_pair), 1)


def merges_and_splits(links: Links) -> tuple[int, int]:
    """People beyond the first under each identity, and identities beyond the first on each person.

    A link counts only if it is more than stray boxes: long enough, and a real part of its person or of its identity.
    """
    boxes = np.bincount(links.of_pair)
    smaller = np.minimum(*(np.bincount(side, boxes)[side] for side in (links.people, links.identities)))
    firm = (boxes >= MIN_LINK_BOXES) & (boxes / smaller >= MIN_LINK_SHARE)
    merges, splits = (len(side[firm]) - len(np.unique(side[firm])) for side in (links.identities, links.people))
    return merges, splits

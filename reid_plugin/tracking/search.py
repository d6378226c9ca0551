"""Ranks the known identities for one query crop, each with its posterior probability."""

import math
from collections.abc import Iterator
from itertools import filterfalse, islice

import numpy as np
from scipy.special import softmax

from reid_plugin.records import ANYWHERE, Filter, Floats, Outline, TrackKey
from reid_plugin.tracking.association.appearance import AppearanceAffinity
from reid_plugin.tracking.gallery.node import Cluster, Node
from reid_plugin.tracking.replica import GalleryReplica

SHORTLIST_SIZE = 100
FIRST_FILTERED_COUNT = 4000
"""Most filters let enough of the nearest few thousand identities pass, and those are found faster than all."""


def rank_identities(
    embedding: Floats, limit: int, camera: str, sighting_filter: Filter, replica: GalleryReplica
) -> list[tuple[int, float]]:
    """Return identities that may pass a filter, the likeliest first, with their probabilities.

    A query has no time, so all identities have the same prior. Those that fail the filter still compete, or a
    look-alike would replace a person who was elsewhere.

    Args:
        embedding: The query crop's.
        limit: Number of identities to return. The gallery cannot tell who was seen between two times, so for a filter
            with an end, all who may have been are returned.
        camera: The camera that took the query, or an empty string.
        sighting_filter: Where and when an identity must have been seen.
        replica: The site's identities.
    """
    gallery, model = replica.gallery, replica.model
    query = Node.from_outline(Outline(TrackKey(camera, "", 0), 0, 0, embedding, 1.0, None, True, None))
    nearest = replica.index.rank_nearest([[query]], SHORTLIST_SIZE, model)
    ranking = nearest if sighting_filter == ANYWHERE else _iterate_by_similarity(query, replica)
    passing = (identity for identity in ranking if _may_pass(gallery.get_members(identity), sighting_filter))
    shortlist = list(islice(passing, max(SHORTLIST_SIZE, limit)))

    candidates = sorted({*nearest, *shortlist})
    affinity = AppearanceAffinity([[query], *map(gallery.get_members, candidates)], model)
    log_prior = math.log(model.params.search_odds / (len(gallery) + 1))
    log_odds = affinity.compute_llrs(np.arange(1))[0].astype(np.float64) + log_prior
    log_odds[0] = 0  # The query's own column stands for an unknown person.
    probabilities = dict(zip(candidates, softmax(log_odds)[1:].tolist(), strict=True))

    hits = [(identity, probabilities[identity]) for identity in shortlist]
    hits.sort(key=lambda hit: (-hit[1], hit[0]))
    if sighting_filter.until_s == math.inf:
        return hits[:limit]
    return [*hits, *((identity, 0.0) for identity in passing)]


def _iterate_by_similarity(query: Node, replica: GalleryReplica) -> Iterator[int]:
    first = replica.index.rank_nearest([[query]], FIRST_FILTERED_COUNT, replica.model)
    yield from first
    yield from filterfalse(
        set(first).__contains__, replica.index.rank_nearest([[query]], len(replica.gallery), replica.model)
    )


def _may_pass(members: Cluster, sighting_filter: Filter) -> bool:
    return any(
        sighting_filter.passes(camera, node.start_s, end_s)
        for node in members
        for camera, end_s in node.last_seen_s.items()
    )

"""Groups traces into people, by links that are mutual, confident and consistent."""

from collections.abc import Iterator

import numpy as np

from reid_plugin.mining.traces import Traces
from reid_plugin.records import Bools, Floats, Ints

NEIGHBOURS = 10, 20
"""The ranks whose scores tell how ordinary somebody looks. Those before them may be that person."""
NEVER = -1e6


def mine_people(traces: Traces, likeness: Floats, caution: float, among: Bools | None = None) -> Ints:
    """Each trace's person, as the number of one of that person's traces.

    Args:
        traces: What is known.
        likeness: (n, n) for the traces.
        caution: A link must be better than this share of all second-best matches, which are mostly strangers.
        among: The traces to link. The rest stay alone.
    """
    people = np.arange(len(traces))
    rows = people.copy() if among is None else np.flatnonzero(among)
    cameras, scores = traces.trace_cameras[rows], _beyond_ordinary(likeness[np.ix_(rows, rows)])
    links, seconds = _mutual_links(scores, cameras)
    least = float(np.quantile(seconds, caution)) if len(seconds) else -np.inf
    strangers = traces.strangers[np.ix_(rows, rows)]
    groups, owners = {row: [row] for row in range(len(rows))}, np.arange(len(rows))

    def join(kept: int, gone: int) -> None:
        owners[groups[gone]] = kept
        groups[kept] += groups.pop(gone)

    for first, second in _vouched_links(traces.vouched[rows]):
        join(first, second)
    for first, second in map(owners.__getitem__, _confident(links, scores, cameras, least)):
        # Links from A to B and from B to C claim that A is C, so that has to hold too.
        across = np.ix_(groups[first], groups[second])
        if first != second and scores[across].mean() > least and not strangers[across].any():
            join(first, second)
    people[rows] = rows[owners]
    return people


def _beyond_ordinary(likeness: Floats) -> Floats:
    """Somebody in grey is near to everybody, so a score counts by how far it passes both sides' usual best.

    That is cross-domain similarity local scaling (Conneau et al., 2018), without the nearest ranks.
    """
    np.fill_diagonal(likeness, NEVER)
    first, last = (min(rank, max(len(likeness) - 1, 1) * rank // NEIGHBOURS[1]) for rank in NEIGHBOURS)
    usual = -np.sort(np.partition(-likeness, last - 1)[:, :last])[:, first:].mean(axis=1)
    scores: Floats = likeness - (usual[:, None] + usual) / 2
    return scores


def _mutual_links(scores: Floats, cameras: Ints) -> tuple[Ints, Floats]:
    """(m, 2) traces that are each other's best in their cameras, the likest first. And all second-best scores."""
    names, places = np.unique(cameras, return_inverse=True)
    columns = [np.flatnonzero(cameras == name) for name in names]
    best = np.column_stack([each[scores[:, each].argmax(axis=1)] for each in columns])
    seconds = [np.partition(scores[:, each], -2)[:, -2] for each in columns if len(each) > 2]
    rows = np.arange(len(scores))[:, None]
    firsts, where = np.nonzero((best[best, places[:, None]] == rows) & (rows < best))
    links = np.column_stack([firsts, best[firsts, where]])
    return links[np.argsort(-scores[tuple(links.T)], kind="stable")], np.concatenate([[], *seconds])


def _confident(links: Ints, scores: Floats, cameras: Ints, least: float) -> Ints:
    """Most people have no second trace in a camera, so a link within one must be as good as a usual one across two."""
    links = links[scores[tuple(links.T)] > least]
    found, crosses = scores[tuple(links.T)], cameras[links[:, 0]] != cameras[links[:, 1]]
    kept: Ints = links[crosses | (found >= np.median(found[crosses]))] if crosses.any() else links[:0]
    return kept


def _vouched_links(identities: Ints) -> Iterator[tuple[int, int]]:
    firsts: dict[int, int] = {}
    for row in np.flatnonzero(identities).tolist():
        if (first := firsts.setdefault(identities[row], row)) != row:
            yield first, row

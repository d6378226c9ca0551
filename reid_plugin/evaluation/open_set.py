"""Sends a data set's tracklets through the engine, which knows nobody at first, and scores whom it joins."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple, dataclass
from math import comb
from statistics import fmean

import numpy as np

from reid_plugin.datasets.dataset import Pictures
from reid_plugin.datasets.tracklets import tracklets_in_order
from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.records import POINT, Ints, TrackKey, Tracklet
from reid_plugin.stores.contract import resolve
from reid_plugin.stores.sqlite.store import SqliteStore
from reid_plugin.tracking.engine import Engine

INTERVAL_S = 60.0
"""Between tracklets. The cameras' clocks are not known to agree, so nothing but the order may count as evidence."""
BOX_XYXY = (0, 0, 64, 128)
ONLY_CAMERA = "unnamed"


@dataclass(frozen=True)
class PairScores:
    """Over all pairs of tracklets, in percent."""

    precision: float
    """Of the pairs that got one identity, those that are one person."""
    recall: float
    f1: float
    identities: int
    pending: int
    """Tracklets without an identity. Each is paired with no other."""


@dataclass(frozen=True)
class OpenSetScores:
    final: PairScores
    """After all corrections."""
    live: PairScores
    """By each tracklet's answer on arrival."""
    people: int
    tracklets: int


def score_open_set(
    pictures: Pictures,
    rows: Ints,
    descriptions: Descriptions,
    head_weight: float = 0,
    metrics: PairMetrics | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> OpenSetScores:
    """`descriptions` are centred, with one for each row of the table. `progress` counts tracklets."""
    groups = tracklets_in_order(pictures, rows)
    people = [int(pictures.identities[group[0]]) for group in groups]
    if not _pairs(people):
        raise UserError(
            "No test person has two tracklets, so there is nobody to find again. "
            "Add pictures of the same people from another camera or sequence."
        )
    live: dict[TrackKey, int | None] = {}
    with closing(SqliteStore()) as store:
        engine = Engine(store, head_weight=head_weight, metrics=metrics)
        for tracklet in arriving(pictures, groups, descriptions):
            engine.update(tracklet.end_s, [tracklet])
            live[tracklet.key] = engine.get_identity(tracklet.key)
            progress(len(live), len(groups))
        engine.flush(len(groups) * INTERVAL_S)
        aliases = store.aliases()
        final = {each.key: each.identity and resolve(each.identity, aliases) for each in store.read(list(live))}
    return OpenSetScores(
        pair_scores(people, [final.get(key) for key in live]),
        pair_scores(people, list(live.values())),
        len(set(people)),
        len(groups),
    )


def pair_scores(people: Sequence[int], identities: Sequence[int | None]) -> PairScores:
    """From each tracklet's person and answer."""
    answered = [each for each in zip(people, identities, strict=True) if each[1] is not None]
    given = [identity for _, identity in answered]
    right, joined, true = _pairs(answered), _pairs(given), _pairs(people)
    precision, recall, f1 = (100 * right / total if right else 0.0 for total in (joined, true, (joined + true) / 2))
    return PairScores(precision, recall, f1, len(set(given)), len(people) - len(given))


def mean_scores(folds: Sequence[OpenSetScores]) -> OpenSetScores:
    """Percentages are means of the folds', and counts are sums."""

    def mean(many: Iterable[PairScores]) -> PairScores:
        precisions, recalls, f1s, identities, pending = zip(*map(astuple, many), strict=True)
        return PairScores(fmean(precisions), fmean(recalls), fmean(f1s), sum(identities), sum(pending))

    final, live, people, tracklets = zip(*(vars(each).values() for each in folds), strict=True)
    return OpenSetScores(mean(final), mean(live), sum(people), sum(tracklets))


def _pairs(labels: Iterable[Hashable]) -> int:
    return sum(comb(count, 2) for count in Counter(labels).values())


def arriving(pictures: Pictures, groups: Sequence[Ints], descriptions: Descriptions) -> Iterator[Tracklet]:
    counts: Counter[str] = Counter()
    for place, rows in enumerate(groups):
        camera = ONLY_CAMERA if pictures.cameras is None else pictures.camera_names[pictures.cameras[rows[0]]]
        counts[camera] += 1
        points = np.array([(place, place * INTERVAL_S, BOX_XYXY, 1)], POINT)
        vector = descriptions[rows].packed().mean(axis=0, dtype=np.float32)
        yield Tracklet(TrackKey(camera, camera, counts[camera]), points, vector, float(len(rows)), ended=True)

"""CMC and mAP (Zheng et al., 2015), for any similarity."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from reid_plugin.datasets.dataset import Protocol, Trial
from reid_plugin.errors import UserError
from reid_plugin.records import Bools, Floats, Ints

Similarity = Callable[[Ints, Ints], Floats]
"""Takes query rows and gallery rows of a data set's table, and gives (queries, gallery). Higher is more alike."""

QUERIES_AT_ONCE = 512
GALLERY_AT_ONCE = 4096


@dataclass(frozen=True)
class Scores:
    """Percentages are means of the trials', and counts are sums."""

    rank1: float
    rank5: float
    rank10: float
    map: float
    queries: int
    """Those that were scored."""
    skipped: int
    """Those with no match in the gallery."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """How each of a trial's queries fared."""

    trial: Trial
    ranks: Ints
    """Of the first match, from 1. It is 0 where the gallery has none."""
    average_precisions: Floats


def score_protocol(protocol: Protocol, identities: Ints, similarity: Similarity) -> Scores:
    return scores_of(rank_protocol(protocol, identities, similarity))


def rank_protocol(protocol: Protocol, identities: Ints, similarity: Similarity) -> list[Ranking]:
    rankings = [_rank_trial(trial, protocol, identities, similarity) for trial in protocol.trials]
    if not any(ranking.ranks.any() for ranking in rankings):
        raise UserError(
            f"No query has a match in the gallery under the protocol {protocol.name}. "
            "Add gallery pictures of the same people from other cameras."
        )
    return rankings


def scores_of(rankings: Sequence[Ranking]) -> Scores:
    rank1, rank5, rank10 = cmc(rankings, 10)[[0, 4, 9]].tolist()
    means = [ranking.average_precisions[ranking.ranks > 0].mean() for ranking in rankings if ranking.ranks.any()]
    ranks = np.concatenate([ranking.ranks for ranking in rankings])
    return Scores(rank1, rank5, rank10, 100 * float(np.mean(means)), int((ranks > 0).sum()), int((ranks == 0).sum()))


def cmc(rankings: Sequence[Ranking], length: int) -> Floats:
    """(length,) percentages of the queries that have a match by rank 1, 2 and so on."""
    trials = [ranking.ranks[ranking.ranks > 0] for ranking in rankings if ranking.ranks.any()]
    curve: Floats = np.mean([(ranks[:, None] <= np.arange(1, length + 1)).mean(axis=0) for ranks in trials], axis=0)
    return 100 * curve


def compare(query: Ints, gallery: Ints, similarity: Similarity) -> Floats:
    """`similarity`, asked in blocks so that it never has to copy a whole gallery's vectors. NaN becomes the lowest."""
    starts = range(0, len(gallery), GALLERY_AT_ONCE)
    alike = np.hstack([similarity(query, gallery[start : start + GALLERY_AT_ONCE]) for start in starts])
    alike[np.isnan(alike)] = -np.inf
    return alike


def matches_and_strangers(query: int, gallery: Ints, protocol: Protocol, identities: Ints) -> tuple[Bools, Bools]:
    """Which gallery pictures are right answers, and which are wrong. The rest are left out of the ranking."""
    matches = identities[gallery] == identities[query]
    strangers, own = ~matches, gallery[matches]
    matches[matches] = np.all([own != query, *(column[own] != column[query] for column in protocol.ignored)], axis=0)
    return matches, strangers


def _rank_trial(trial: Trial, protocol: Protocol, identities: Ints, similarity: Similarity) -> Ranking:
    ranks, precisions = np.zeros(len(trial.query), np.int64), np.zeros(len(trial.query))
    for start in range(0, len(trial.query) if len(trial.gallery) else 0, QUERIES_AT_ONCE):
        block = compare(trial.query[start : start + QUERIES_AT_ONCE], trial.gallery, similarity)
        for index, alike in enumerate(block, start):
            matches, strangers = matches_and_strangers(trial.query[index], trial.gallery, protocol, identities)
            if matches.any():
                found = np.arange(1, matches.sum() + 1)
                # A stranger who ties with a match goes before it, so a model that tells nobody apart scores nothing.
                places = found + np.searchsorted(np.sort(-alike[strangers]), np.sort(-alike[matches]), side="right")
                ranks[index], precisions[index] = places[0], np.mean(found / places)
    return Ranking(trial, ranks, precisions)

import numpy as np
import pytest

from reid_plugin.datasets.dataset import Protocol, Trial
from reid_plugin.errors import UserError
from reid_plugin.evaluation import ranking
from reid_plugin.evaluation.ranking import Scores, cmc, rank_protocol, score_protocol

QUERY, GALLERY = np.arange(40), np.arange(40, 160)


def table(seed):
    """Identities, cameras, outfits and all similarities. People look somewhat like themselves."""
    random = np.random.default_rng(seed)
    identities, cameras, outfits = (random.integers(count, size=160) for count in (30, 3, 2))
    return identities, cameras, outfits, random.normal(size=(160, 160)) + (identities[:, None] == identities)


def looking_up(alike):
    return lambda query, gallery: alike[np.ix_(query, gallery)]


def literally(identities, ignored, alike):
    firsts, precisions = [], []
    for query in QUERY:
        right = [
            identities[row] == identities[query]
            for row in sorted(GALLERY, key=lambda row: (-alike[query, row], identities[row] == identities[query]))
            if identities[row] != identities[query] or all(column[row] != column[query] for column in ignored)
        ]
        places = [place for place, is_right in enumerate(right, 1) if is_right]
        if places:
            firsts.append(places[0])
            precisions.append(np.mean([sum(right[:place]) / place for place in places]))
    ranks = (100 * np.mean([first <= rank for first in firsts]) for rank in (1, 5, 10))
    return Scores(*ranks, 100 * np.mean(precisions), len(firsts), len(QUERY) - len(firsts))


@pytest.mark.parametrize("columns", [0, 1, 2])
@pytest.mark.parametrize("decimals", [0, 9], ids=["ties", "no ties"])
def test_scores_equal_the_definition_in_blocks_of_any_size(columns, decimals, monkeypatch):
    monkeypatch.setattr(ranking, "QUERIES_AT_ONCE", 7)
    monkeypatch.setattr(ranking, "GALLERY_AT_ONCE", 50)
    identities, *ignored, alike = table(columns)
    ignored, alike = tuple(ignored[:columns]), alike.round(decimals)
    scores = score_protocol(Protocol("any", (Trial(QUERY, GALLERY),), ignored), identities, looking_up(alike))
    assert vars(scores) == pytest.approx(vars(literally(identities, ignored, alike)))


def test_scores_equal_torchreids():
    oracle = pytest.importorskip("torchreid.metrics.rank", reason="needs KaiyangZhou/deep-person-reid on the path")
    identities, cameras, _, alike = table(0)
    protocol = Protocol("standard", (Trial(QUERY, GALLERY),), (cameras,))
    sides = (column[rows] for column in (identities, cameras) for rows in (QUERY, GALLERY))
    curve, mean_precision = oracle.evaluate_rank(-alike[np.ix_(QUERY, GALLERY)], *sides, use_cython=False)
    assert cmc(rank_protocol(protocol, identities, looking_up(alike)), 50) == pytest.approx(100 * curve)
    assert score_protocol(protocol, identities, looking_up(alike)).map == pytest.approx(100 * mean_precision)


@pytest.mark.parametrize("value", [0.5, np.nan])
def test_a_model_that_tells_nobody_apart_scores_nothing(value):
    protocol = Protocol("any", (Trial(QUERY, GALLERY),))
    assert score_protocol(protocol, table(0)[0], looking_up(np.full((160, 160), value))).rank10 == 0


def test_a_picture_is_not_its_own_match():
    rows, alike = np.arange(3), np.array([[1, 0.1, 0.5], [0.1, 1, 0.5], [0.5, 0.5, 1]])
    scores = score_protocol(Protocol("any", (Trial(rows, rows),)), np.array([0, 0, 1]), looking_up(alike))
    assert scores == Scores(0, 100, 100, 50, queries=2, skipped=1)


def test_trials_weigh_the_same_whatever_their_size():
    identities, alike = np.array([0, 1, 1, 1, 0, 1]), np.tile([0, 0, 0, 0, 1.0, 0], (6, 1))
    trials = tuple(Trial(np.array(query), np.array([4, 5])) for query in ([0], [1, 2, 3]))
    assert score_protocol(Protocol("any", trials), identities, looking_up(alike)) == Scores(50, 100, 100, 75, 4, 0)


@pytest.mark.parametrize("gallery", [GALLERY, GALLERY[:0]])
def test_a_protocol_without_any_match_is_refused(gallery):
    with pytest.raises(UserError, match=r"No query has a match .* lonely"):
        score_protocol(Protocol("lonely", (Trial(QUERY, gallery),)), np.arange(160), looking_up(table(0)[3]))

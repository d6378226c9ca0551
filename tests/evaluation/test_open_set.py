from dataclasses import astuple, replace
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest

from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.errors import UserError
from reid_plugin.evaluation.open_set import pair_scores, score_open_set
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.vectors import unit
from reid_plugin.tracking.association.params import DEFAULT_PARAMS
from reid_plugin.tracking.engine import Engine

PEOPLE, CAMERAS, SHOTS = 12, 3, 3


@pytest.mark.parametrize("seed", range(5))
def test_scores_equal_a_literal_count_over_pairs(seed):
    random = np.random.default_rng(seed)
    people = random.integers(8, size=60).tolist()
    answers = [[person + 1, int(random.integers(1, 12)), None][random.integers(3)] for person in people]
    pairs = [
        (people[a] == people[b], answers[a] is not None and answers[a] == answers[b])
        for a, b in combinations(range(60), 2)
    ]
    precision = np.mean([is_true for is_true, is_joined in pairs if is_joined])
    recall = np.mean([is_joined for is_true, is_joined in pairs if is_true])
    percents = 100 * np.array([precision, recall, 2 * precision * recall / (precision + recall)])
    expected = (*percents, len(set(answers) - {None}), answers.count(None))
    assert astuple(pair_scores(people, answers)) == pytest.approx(expected)


def test_pending_tracklets_are_not_one_identity():
    assert astuple(pair_scores([5, 5], [None, None])) == (0, 0, 0, 0, 2)


def crowd(noise=0.3):
    entries = [
        Entry(Path(f"/{person}_{camera}_{shot}.jpg"), f"{person:02}", f"c{camera}")
        for person in range(PEOPLE)
        for camera in range(CAMERAS)
        for shot in range(SHOTS)
    ]
    pictures, random = Listing(Path("/"), entries).pictures, np.random.default_rng(0)
    vectors = random.normal(size=(PEOPLE, 128))[pictures.identities] + noise * random.normal(size=(len(entries), 128))
    return pictures, np.arange(len(entries)), Descriptions(unit(vectors).astype(np.float32))


@pytest.fixture
def sent(monkeypatch):
    """The tracklets that reach the real engine."""
    sent, update = [], Engine.update

    def watched(engine, time_s, tracklets):
        sent.extend(tracklets)
        update(engine, time_s, tracklets)

    monkeypatch.setattr(Engine, "update", watched)
    return sent


def test_distinct_people_are_found_again():
    steps = []
    scores = score_open_set(*crowd(), progress=lambda *step: steps.append(step))
    assert (scores.people, scores.tracklets, scores.final.identities) == (PEOPLE, PEOPLE * CAMERAS, PEOPLE)
    assert scores.final.f1 == 100
    assert steps[-1] == (PEOPLE * CAMERAS,) * 2


def test_without_looks_nothing_tells_who_is_who():
    assert score_open_set(*crowd(noise=1000)).final.f1 < 15


def test_only_looks_camera_and_order_reach_the_engine(sent):
    pictures, rows, descriptions = crowd()
    score_open_set(pictures, rows, descriptions)
    assert all(later.start_s - earlier.end_s > DEFAULT_PARAMS.prior.recent_span_s for earlier, later in pairwise(sent))
    assert [each.key.number for each in sent if each.key.camera == "c1"] == list(range(1, PEOPLE + 1))
    assert {(each.weight, each.identity, each.points["box_xyxy"].tobytes()) for each in sent} == {
        (SHOTS, None, sent[0].points["box_xyxy"].tobytes())
    }
    means = descriptions.body.reshape(-1, SHOTS, 128).mean(axis=1)
    assert np.sort([each.vector for each in sent], axis=0) == pytest.approx(np.sort(means, axis=0), abs=1e-6)


def test_corrections_count_in_the_final_answers_alone():
    """A single picture founds no identity, so everybody's first waits for their second."""
    pictures, rows, descriptions = crowd(noise=0.1)
    scores = score_open_set(replace(pictures, cameras=None), rows[rows < 4 * CAMERAS * SHOTS], descriptions)
    assert (scores.final.f1, scores.final.pending) == (100, 0)
    assert scores.live.pending >= 4
    assert scores.live.recall < 80


def test_with_nobody_to_find_again_it_refuses():
    pictures, rows, descriptions = crowd()
    with pytest.raises(UserError, match="No test person has two tracklets"):
        score_open_set(pictures, rows[pictures.cameras == pictures.identities % CAMERAS], descriptions)

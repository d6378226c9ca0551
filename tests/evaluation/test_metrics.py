import json
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import motmetrics
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from reid_plugin.evaluation.tracks import score_tracks


def crowd(seed):
    """Two cameras of people who jostle, and a tracker that misses, invents, swaps and hesitates."""
    random = np.random.default_rng(seed)
    truth, tracks = [], []
    for camera in "ab":
        corners, labels = random.uniform(0, 60, (6, 2)), random.permutation(9)
        for frame in range(40):
            corners += random.normal(0, 2, corners.shape)
            if random.random() < 0.1:
                labels = random.permutation(9)
            for person, corner in enumerate(corners):
                box = np.r_[corner, corner + np.array([30, 60])]
                if random.random() < 0.9:
                    truth.append((camera, frame, f"p{person}", *box))
                if random.random() < 0.85:
                    label = f"i{labels[person]}" if random.random() < 0.9 else ""
                    tracks.append((camera, frame, label, *(box + random.normal(0, 3, 4))))
    return truth, [tracks[row] for row in random.permutation(len(tracks))]


def iou(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def frames_of(truth, tracks):
    """Each frame's people, identities and IoU matrix. A box with no identity overlaps nobody."""
    frames = defaultdict(lambda: ([], []))
    for side, rows in enumerate((truth, tracks)):
        for camera, frame, label, *box in rows:
            frames[camera, frame][side].append((label, box))
    for true, given in frames.values():
        matrix = np.array([[iou(a, b) if label else 0 for label, b in given] for _, a in true])
        yield [label for label, _ in true], [label for label, _ in given], matrix.reshape(len(true), len(given))


def literal_hota(truth, tracks):
    frames = list(frames_of(truth, tracks))
    size = Counter(row[2] for row in truth + tracks)
    together = Counter()
    for people, identities, matrix in frames:
        for i, j in np.argwhere(matrix):
            together[people[i], identities[j]] += matrix[i, j] / (matrix[i].sum() + matrix[:, j].sum() - matrix[i, j])
    matches = []
    for people, identities, matrix in frames:
        weights = matrix.copy()
        for i, j in np.argwhere(matrix):
            both = together[people[i], identities[j]]
            weights[i, j] *= both / (size[people[i]] + size[identities[j]] - both)
        chosen = zip(*linear_sum_assignment(-weights), strict=True)
        matches += [(people[i], identities[j], matrix[i, j]) for i, j in chosen]
    scores = []
    for step in range(1, 20):
        hits = [(person, identity) for person, identity, overlap in matches if overlap >= step / 20]
        count = Counter(hits)
        association = sum(count[hit] / (size[hit[0]] + size[hit[1]] - count[hit]) for hit in hits)
        events = len(truth) + len(tracks) - len(hits)
        scores.append((np.sqrt(association / events), len(hits) / events, association / max(len(hits), 1)))
    return 100 * np.mean(scores, axis=0)


def stay(identity, frames, place=0, camera="a"):
    return [(camera, frame, identity, 100 * place, 0, 100 * place + 50, 100) for frame in frames]


@pytest.fixture
def score(write_rows):
    return lambda truth, tracks: score_tracks(write_rows("truth.csv", truth), write_rows("tracks.csv", tracks))


@pytest.mark.parametrize("seed", range(3))
def test_identity_scores_agree_with_motmetrics(score, seed):
    truth, tracks = crowd(seed)
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for people, identities, matrix in frames_of(truth, tracks):
        numbers = [int(label[1:]) if label else 100 + place for place, label in enumerate(identities)]
        accumulator.update([int(label[1:]) for label in people], numbers, np.where(matrix >= 0.5, 1 - matrix, np.nan))
    expected = motmetrics.metrics.create().compute(accumulator, metrics=["idf1", "idp", "idr"]).iloc[0]
    scores = score(truth, tracks)
    assert [scores.idf1, scores.idp, scores.idr] == pytest.approx(list(100 * expected))


@pytest.mark.parametrize("seed", range(3))
def test_hota_agrees_with_the_literal_formula(score, seed):
    scores = score(*crowd(seed))
    assert [scores.hota, scores.deta, scores.assa] == pytest.approx(literal_hota(*crowd(seed)))


@pytest.mark.parametrize(
    ("sequence", "expected"),
    [("TUD-Campus", [55.7659, 39.1397, 41.8047, 36.9121]), ("TUD-Stadtmitte", [64.4619, 39.7849, 39.2268, 40.8841])],
)
def test_real_mot15_results_score_as_in_trackeval(sequence, expected):
    """The expected IDF1, HOTA, DetA and AssA are TrackEval 1.3.0's."""
    folder = Path(motmetrics.__file__).parent / "data" / sequence
    scores = score_tracks(folder / "gt.txt", folder / "test.txt")
    assert [scores.idf1, scores.hota, scores.deta, scores.assa] == pytest.approx(expected, abs=1e-4)


def test_agrees_with_the_scene_scorer_on_repeated_boxes_and_identities(shared, write_rows):
    truth, tracks = crowd(0)
    tracks += tracks[:40] + [(*row[:2], "twin", *row[3:]) for row in tracks[40:120]]
    paths = write_rows("truth.csv", truth), write_rows("tracks.csv", tracks)
    expected = json.loads(subprocess.check_output([sys.executable, shared("tools/score_scene.py"), *paths]))
    scores = score_tracks(*paths)
    assert {name: round(getattr(scores, name), 1) for name in expected} == expected


def test_one_identity_map_holds_for_all_cameras(score):
    truth = stay("ann", range(30)) + stay("ann", range(10), camera="b")
    scores = score(truth, stay("1", range(30)) + stay("2", range(10), camera="b"))
    assert (scores.idf1, scores.ceiling, scores.deta, scores.splits, scores.false_merges) == (75, 100, 100, 1, 0)
    assert (scores.people, scores.identities) == (1, 2)


def test_an_empty_identity_is_a_wrong_answer_but_not_an_identity(score):
    scores = score(stay("ann", range(40)), stay("", range(30)) + stay("1", range(30, 40)))
    assert (scores.idf1, scores.ceiling, scores.mixed, scores.splits, scores.identities) == (25, 100, 0, 0, 1)
    assert scores.deta == pytest.approx(100 * 10 / 70)


def test_an_identity_twice_on_a_person_earns_one_hit(score):
    scores = score(stay("ann", range(10)), 2 * stay("1", range(10)))
    assert (scores.idp, scores.idr, scores.deta) == (50, 100, 50)


@pytest.mark.parametrize(
    ("length", "taken", "errors"),
    [(20, 2, 0), (20, 9, 0), (20, 10, 1), (1000, 49, 0), (1000, 51, 1)],
)
def test_stray_boxes_are_neither_a_merge_nor_a_split(score, length, taken, errors):
    truth = stay("ann", range(length)) + stay("bob", range(length), camera="b")
    tracks = (
        stay("1", range(length)) + stay("1", range(taken), camera="b") + stay("2", range(taken, length), camera="b")
    )
    scores = score(truth, tracks)
    assert (scores.false_merges, scores.splits) == (errors, errors)
    assert scores.mixed == pytest.approx(100 * taken / (2 * length))


def test_a_passer_by_lost_in_a_long_identity_is_a_merge(score):
    truth = stay("ann", range(1000)) + stay("bob", range(1000, 1012)) + stay("cy", range(1012, 1024))
    scores = score(truth, stay("1", range(1024)))
    assert (scores.false_merges, scores.splits) == (2, 0)


@pytest.mark.parametrize("tracks", [[], stay("1", range(5), place=3), stay("", range(5)), [("a", 0, "1", 9, 9, 9, 9)]])
def test_tracks_that_find_nobody_score_zero(score, tracks):
    scores = score(stay("ann", range(5)), tracks)
    assert (scores.idf1, scores.idp, scores.hota, scores.mixed, scores.splits, scores.people) == (0, 0, 0, 0, 0, 1)

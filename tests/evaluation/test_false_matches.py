from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from reid_plugin.datasets.listing import Entry, Listing
from reid_plugin.evaluation import false_matches as module
from reid_plugin.evaluation.false_matches import FalseMatches, false_matches, pooled


@pytest.mark.parametrize("cameras", ["abc", "a", [""]])
def test_counts_equal_a_literal_one(cameras, monkeypatch):
    monkeypatch.setattr(module, "ROWS_AT_ONCE", 7)
    random = np.random.default_rng(0)
    entries = [Entry(Path(f"/{row}"), str(random.integers(6)), cameras[row % len(cameras)]) for row in range(60)]
    vectors, rows = random.integers(3, size=(60, 4)).astype(float), np.arange(5, 55)
    comparisons, matches = Counter(), Counter()
    for a, b in combinations(rows, 2):
        pair = tuple(sorted({entries[a].camera, entries[b].camera})) if len(cameras) > 1 else None
        if entries[a].identity != entries[b].identity and (pair is None or len(pair) == 2):
            comparisons[pair] += 1
            matches[pair] += vectors[a] @ vectors[b] >= 6
    found = false_matches(Listing(Path("/"), entries).pictures, rows, lambda a, b: vectors[a] @ vectors[b].T, 6)
    assert set(found) == {FalseMatches(pair, comparisons[pair], matches[pair]) for pair in comparisons}


def test_folds_are_pooled_by_pair():
    found = pooled(
        [FalseMatches(("a", "b"), 100, 4), FalseMatches(("a", "c"), 50, 0), FalseMatches(("a", "b"), 300, 0)]
    )
    assert [(each.cameras, each.percent) for each in found] == [(("a", "b"), 1), (("a", "c"), 0)]

"""How often strangers reach a threshold, for each pair of cameras."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reid_plugin.datasets.dataset import Pictures
from reid_plugin.evaluation.ranking import Similarity, compare
from reid_plugin.records import Ints

ROWS_AT_ONCE = 2048

Cameras = tuple[str, str] | None


@dataclass(frozen=True)
class FalseMatches:
    cameras: Cameras
    """None where the pictures are not from several cameras, and all are compared with all."""
    comparisons: int
    """Of two pictures of different people."""
    matches: int

    @property
    def percent(self) -> float:
        return 100 * self.matches / self.comparisons


def false_matches(pictures: Pictures, rows: Ints, similarity: Similarity, threshold: float) -> Iterator[FalseMatches]:
    """Counts every comparison of strangers among `rows` once. A pair of cameras that has none is left out."""
    for cameras, first, second in _sides(pictures, rows):
        comparisons = matches = 0
        for start in range(0, len(first), ROWS_AT_ONCE):
            block = first[start : start + ROWS_AT_ONCE]
            strangers = pictures.identities[block, None] != pictures.identities[second]
            if cameras is None:
                strangers &= block[:, None] < second
            comparisons += int(strangers.sum())
            matches += int((strangers & (compare(block, second, similarity) >= threshold)).sum())
        if comparisons:
            yield FalseMatches(cameras, comparisons, matches)


def pooled(counts: Iterable[FalseMatches]) -> tuple[FalseMatches, ...]:
    """One for each pair of cameras, from those of several folds."""
    comparisons, matches = Counter[Cameras](), Counter[Cameras]()
    for each in counts:
        comparisons[each.cameras] += each.comparisons
        matches[each.cameras] += each.matches
    return tuple(FalseMatches(cameras, count, matches[cameras]) for cameras, count in comparisons.items())


def _sides(pictures: Pictures, rows: Ints) -> Iterator[tuple[Cameras, Ints, Ints]]:
    if pictures.cameras is None or len(used := np.unique(cameras := pictures.cameras[rows])) < 2:
        yield None, rows, rows
        return
    for a, b in combinations(used, 2):
        yield (pictures.camera_names[a], pictures.camera_names[b]), rows[cameras == a], rows[cameras == b]

"""Maximum inner product search, with insertion and removal, by locality-sensitive hashing."""

from collections.abc import Iterable, Sequence

import faiss
import numpy as np
from numpy.typing import NDArray

from reid_plugin.records import Floats, Ints

MAX_EXACT_SIZE = 8192
"""With more rows, only those whose binary codes are nearest to the query's are compared exactly."""
CODE_BITS = 512
MIN_SHORTLIST_SIZE = 384
MAX_SHORTLIST_SIZE = 16_384
SHORTLIST_SIZE_PER_RESULT = 40


class LshIndex:
    """A vector keeps its row until it is removed, so the cost of a removal does not depend on the index's size.

    A binary code is the signs of random projections, and the Hamming distance of two estimates the angle between their
    vectors (Charikar, 2002). It needs no training, so it stays valid when the vectors change.
    """

    def __init__(self, dimension: int, hashed_dimension: int) -> None:
        """The first `hashed_dimension` coordinates are a direction. The others count only in the exact product."""
        self._projection = np.random.default_rng(0).standard_normal((hashed_dimension, CODE_BITS), np.float32)
        self._vectors = np.zeros((0, dimension), np.float32)
        self._codes = np.zeros((0, CODE_BITS // 8), np.uint8)
        self._labels = np.zeros(0, np.int64)
        """For each row, or 0 if it is free."""
        self._label_rows: dict[int, list[int]] = {}
        self._free_rows: list[int] = []
        self._row_count = 0
        """Number of rows that were ever used. The arrays can have spare capacity beyond them."""

    def add(self, labels: Sequence[int], vectors: Floats) -> None:
        """Add the (n, dimension) `vectors` under n positive `labels`. Several vectors may have one label."""
        reused_count = min(len(labels), len(self._free_rows))
        rows = [self._free_rows.pop() for _ in range(reused_count)]
        first_new_row = self._row_count
        self._row_count += len(labels) - reused_count
        rows += range(first_new_row, self._row_count)
        if self._row_count > len(self._labels):
            for array in (self._vectors, self._codes, self._labels):
                array.resize((self._row_count * 5 // 4, *array.shape[1:]), refcheck=False)
        self._vectors[rows] = vectors
        self._codes[rows] = self._compute_codes(vectors)
        self._labels[rows] = labels
        for label, row in zip(labels, rows, strict=True):
            self._label_rows.setdefault(label, []).append(row)

    def remove(self, labels: Iterable[int]) -> None:
        """Remove all vectors of `labels`, and overwrite them in memory. Unknown labels are ignored."""
        rows = [row for label in labels for row in self._label_rows.pop(label, ())]
        if rows:
            self._vectors[rows] = 0
            self._codes[rows] = 0
            self._labels[rows] = 0
            self._free_rows += rows

    def search(self, queries: Floats, count: int) -> list[int]:
        """Return the labels of the `count` best vectors, the best first, for each of the (n, dimension) `queries`.

        The results of all queries are concatenated, and a label occurs once for each of its vectors.
        """
        labels = []
        if self._row_count <= MAX_EXACT_SIZE or count > MAX_SHORTLIST_SIZE // 4:
            all_rows = np.arange(self._row_count)
            for scores in queries @ self._vectors[: self._row_count].T:
                labels += self._select_top_labels(all_rows, scores, count)
            return labels
        shortlist_size = max(SHORTLIST_SIZE_PER_RESULT * count, MIN_SHORTLIST_SIZE)
        shortlist_size = min(shortlist_size, MAX_SHORTLIST_SIZE, self._row_count)
        codes = self._codes[: self._row_count]
        _, shortlists = faiss.knn_hamming(self._compute_codes(queries), codes, shortlist_size, "mc")
        for rows, query in zip(shortlists, queries, strict=True):
            labels += self._select_top_labels(rows, self._vectors[rows] @ query, count)
        return labels

    def _select_top_labels(self, rows: Ints, scores: Floats, count: int) -> list[int]:
        """Return the labels of the `count` used `rows` with the highest `scores`. Ties go to the lower label."""
        labels = self._labels[rows]
        is_used = labels > 0
        labels = labels[is_used]
        scores = scores[is_used]
        top = np.argpartition(-scores, count)[:count] if count < len(scores) else np.arange(len(scores))
        order = np.lexsort([labels[top], -scores[top]])
        return list(labels[top[order]].tolist())

    def _compute_codes(self, vectors: Floats) -> NDArray[np.uint8]:
        """Return the (n, CODE_BITS / 8) packed binary codes of (n, dimension) `vectors`."""
        return np.packbits(vectors[:, : len(self._projection)] @ self._projection > 0, axis=1)

"""Vector arithmetic."""

import numpy as np
from scipy import sparse

from reid_plugin.records import Floats, Ints


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to length 1. Zero stays zero."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def sum_groups(vectors: Floats, groups: Ints, weights: Floats) -> Floats:
    """Return the (groups.max() + 1, d) weighted sums of the (n, d) `vectors` that share a group index."""
    columns = np.arange(len(groups) + 1)
    matrix = sparse.csc_array((weights.astype(vectors.dtype), groups, columns), (groups.max() + 1, len(groups)))
    sums: Floats = matrix @ vectors
    return sums

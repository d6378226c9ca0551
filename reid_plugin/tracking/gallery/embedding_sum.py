"""The sufficient statistics of a set of embeddings, which add up over tracklets."""

from collections.abc import Iterable

from reid_plugin.metric.bias import CameraView
from reid_plugin.records import Floats


class EmbeddingSum:
    """The weighted sum of one body part's embeddings in each camera view, with the view's bias still in it."""

    __slots__ = ("view_sums", "weight")

    def __init__(self) -> None:
        self.view_sums: dict[CameraView, tuple[Floats, float]] = {}
        """For each view, the (d,) weighted sum and the sum of the weights."""
        self.weight = 0.0

    @classmethod
    def combine(cls, parts: Iterable[EmbeddingSum]) -> EmbeddingSum:
        """Return the sum of `parts`, which stay unchanged."""
        total = cls()
        for part in parts:
            for view, (weighted_sum, weight) in part.view_sums.items():
                total.add(view, weighted_sum, weight)
        return total

    def add(self, view: CameraView, weighted_sum: Floats, weight: float) -> None:
        """Add embeddings of one view. No array is changed in place, so instances can share arrays."""
        self.weight += weight
        if view in self.view_sums:
            previous_sum, previous_weight = self.view_sums[view]
            weighted_sum = previous_sum + weighted_sum
            weight += previous_weight
        self.view_sums[view] = weighted_sum, weight

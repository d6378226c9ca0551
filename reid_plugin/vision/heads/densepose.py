"""Heads from DensePose, as in the paper, on the fast runtimes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from reid_plugin.config import Device, Precision
from reid_plugin.records import Floats, Image
from reid_plugin.vision.heads.parts import FRAMING, HEAD_PARTS, heads_from_parts
from reid_plugin.vision.runtime import Recipe, load_network
from reid_plugin.vision.weights import weights_digest


class DensePoseHeads:
    def __init__(self, weights: Path, device: Device, precision: Precision) -> None:
        digest = weights_digest(weights)
        recipe = Recipe("densepose", weights, digest, FRAMING.size_wh, False, FRAMING.samples, _agreement, 0.9)
        self._network, self.runtime = load_network(recipe, device, precision)

    def __call__(self, crops_bgr: Sequence[Image]) -> Floats:
        """(n, 4) boxes in each crop's pixels, or NaN."""
        return heads_from_parts(self._network(np.stack([*map(FRAMING, crops_bgr)])), crops_bgr)


def _agreement(exact: Floats, approximate: Floats) -> float:
    """The IoU of the two outputs' head pixels."""
    truth, guess = np.isin(exact, HEAD_PARTS), np.isin(approximate, HEAD_PARTS)
    return float((truth & guess).sum() / (truth | guess).sum()) if truth.any() else float(not guess.any())

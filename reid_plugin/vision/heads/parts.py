"""From DensePose's body parts to the head's box: IRANet's equations 2 and 3."""

from collections.abc import Sequence

import numpy as np

from reid_plugin.records import Floats, Image
from reid_plugin.vision.heads.framing import Stretching

FRAMING = Stretching(size_wh=(160, 288), room_wh=(112, 256))
"""One place for all crops makes the person's box a constant of the network."""
HEAD_PARTS = (23, 24)
CONSTANTS = (FRAMING, HEAD_PARTS)


def heads_from_parts(parts: Floats, crops_bgr: Sequence[Image]) -> Floats:
    """(n, 4) boxes in each crop's pixels, or NaN, for (n, rows, columns) maps of parts that cover the crops."""
    boxes = np.full((len(parts), 4), np.nan, np.float32)
    for box, part_map, crop in zip(boxes, parts, crops_bgr, strict=True):
        ys, xs = np.nonzero(np.isin(part_map, HEAD_PARTS))
        if len(xs):
            cell_wh = np.divide(crop.shape[1::-1], part_map.shape[::-1])
            box[:] = np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]) * np.tile(cell_wh, 2)
    return boxes

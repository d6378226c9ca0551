"""Measures whether IRANet's attention (equation 8) lies on the head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from reid_plugin.boxes import intersection
from reid_plugin.bundle import Bundle
from reid_plugin.datasets.checks import read_picture
from reid_plugin.evaluation.retrieval.describing import BATCH
from reid_plugin.records import Floats, Ints

SAMPLE = 500


@dataclass(frozen=True)
class HeadShares:
    """What lies inside the located head boxes, as means over pictures, in percent."""

    attention: float
    area: float
    """What an even mask would get."""
    fixed: float
    """What the mean mask gets. Attention that follows each head, and not just the top of the picture, gets more."""
    pictures: int


@dataclass(frozen=True, eq=False)
class Attention:
    """The (n, height, width) masks of some rows, in random order."""

    rows: Ints
    masks: Floats
    shares: HeadShares


def measure_attention(
    bundle: Bundle, paths: Sequence[Path], head_boxes: Floats, rows: Ints, advance: Callable[[int], None]
) -> Attention:
    """All of `rows` must have a head."""
    import torch

    from reid_plugin.vision.heads.locator import cut_head
    from reid_plugin.vision.iranet.saving import load_iranet
    from reid_plugin.vision.networks import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB, FromBgr

    model, architecture = load_iranet(bundle), bundle.manifest.architecture
    prepare = FromBgr(IMAGENET_MEAN_RGB, IMAGENET_STD_RGB)
    batches = []
    for start in range(0, len(rows), BATCH):
        crops = {row: read_picture(paths[row]) for row in rows[start : start + BATCH]}
        bodies = [cv2.resize(crop, architecture.body_size_wh) for crop in crops.values()]
        heads = [cut_head(crop, head_boxes[row], architecture.head_px) for row, crop in crops.items()]
        with torch.inference_mode():
            batches.append(model.mask(*(prepare(torch.from_numpy(np.array(each))) for each in (bodies, heads))).numpy())
        advance(len(crops))
    masks = np.concatenate(batches)
    return Attention(rows, masks, head_shares(masks, head_boxes[rows]))


def sampled(rows: Ints) -> Ints:
    return np.random.default_rng(0).permutation(rows)[:SAMPLE]


def head_shares(masks: Floats, head_boxes: Floats) -> HeadShares:
    """Boxes are fractions of the picture. A mask's cell counts by how much of it is inside the box."""
    count, height, width = masks.shape
    y, x = np.mgrid[:height, :width].reshape(2, -1)
    inside = intersection(head_boxes * (width, height, width, height), np.stack([x, y, x + 1.0, y + 1.0], axis=1))
    mass = masks.reshape(count, -1) / masks.sum(axis=(1, 2))[:, None]
    weights = mass, 1 / (height * width), mass.mean(axis=0)
    attention, area, fixed = (100 * float((inside * weight).sum()) / count for weight in weights)
    return HeadShares(attention, area, fixed, count)

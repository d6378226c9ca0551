"""The terms of IRANet's loss."""

import torch
from torch import Tensor, nn

SMOOTHING = 0.1
POSITIVE_SCALE, NEGATIVE_SCALE, BASE, MINING_MARGIN = 2.0, 40.0, 0.5, 0.7


def identification(logits: Tensor, labels: Tensor) -> Tensor:
    """Equation 10, with LightMBN's label smoothing."""
    return nn.functional.cross_entropy(logits.float(), labels, label_smoothing=SMOOTHING)


def multi_similarity(vectors: Tensor, labels: Tensor) -> Tensor:
    """The multi-similarity loss (Wang et al., CVPR 2019) of (n, width) vectors, on the pairs that are still hard."""
    with torch.autocast(vectors.device.type, enabled=False):  # The scale of 40 would blow up bf16's rounding.
        units = nn.functional.normalize(vectors.float(), dim=1)
        cosines = units @ units.T
    same = labels[:, None] == labels
    positive = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    weakest = cosines.masked_fill(~positive, torch.inf).amin(1, keepdim=True)
    strongest = cosines.masked_fill(same, -torch.inf).amax(1, keepdim=True)
    positive, negative = positive & (cosines - MINING_MARGIN < strongest), ~same & (cosines + MINING_MARGIN > weakest)
    pull = (torch.exp(-POSITIVE_SCALE * (cosines - BASE)) * positive).sum(1).log1p() / POSITIVE_SCALE
    push = (torch.exp(NEGATIVE_SCALE * (cosines - BASE)) * negative).sum(1).log1p() / NEGATIVE_SCALE
    return (pull + push).mean()


def mask_guidance(masks: Tensor, head_boxes: Tensor) -> Tensor:
    """Minus the log of the heads' share of (n, 1, height, width) masks. Boxes are fractions. Not in the paper."""
    rows = _covered(head_boxes[:, 1], head_boxes[:, 3], masks.shape[2])
    columns = _covered(head_boxes[:, 0], head_boxes[:, 2], masks.shape[3])
    inside = (masks[:, 0] * rows[:, :, None] * columns[:, None]).sum((1, 2))
    return -(inside / masks.sum((1, 2, 3)) + 1e-4).log().mean()


def _covered(starts: Tensor, ends: Tensor, cells: int) -> Tensor:
    """(n, cells): how much of each cell lies between a start and an end."""
    edges = torch.arange(cells, device=starts.device)
    return (cells * ends[:, None] - edges).clamp(0, 1) - (cells * starts[:, None] - edges).clamp(0, 1)

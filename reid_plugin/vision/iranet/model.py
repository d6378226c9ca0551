"""The part of IRANet that a bundle keeps. `training/learner.py` adds what only training needs.

The trunk and branches are LightMBN's (Herzog et al., ICIP 2021).
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from reid_plugin.bundle import Architecture
from reid_plugin.vision.osnet import WIDTHS, Block, OSNet

VECTORS = ("g", "g_drop", "p1", "p2", "p_g")
"""Of equations 6 and 7, those that describe a person."""
DROPPED_SHARE = 0.33
ATTENTION_REDUCTION = 2


def trunk_of(osnet: OSNet) -> nn.Sequential:
    """The layers that all branches share."""
    return nn.Sequential(osnet.conv1, osnet.pool, osnet.conv2, osnet.conv3[0])


def branch_of(osnet: OSNet) -> nn.Sequential:
    """The rest, of which each branch has its own copy."""
    return nn.Sequential(osnet.conv3[1], osnet.conv3[2], osnet.conv4, osnet.conv5)


class Neck(nn.Module):
    """A BNNeck (Luo et al., 2019): metric losses take the vector before the batch norm, and all else that after it."""

    def __init__(self, width: int, *, project: bool = True) -> None:
        super().__init__()
        self.project = nn.Linear(width, width, bias=False) if project else nn.Identity()
        self.norm = nn.BatchNorm1d(width)
        self.norm.bias.requires_grad_(False)

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        before = self.project(pooled)
        return before, self.norm(before)


@dataclass(frozen=True)
class Embedded:
    """(n, width) vectors by name, before and after their necks' batch norm, and the maps that they come from."""

    before: dict[str, Tensor]
    after: dict[str, Tensor]
    common: Tensor
    """F, the trunk's output."""
    maps: Tensor
    """F_G of equation 5, as (n, width, height / 16, width / 16)."""

    def joined(self) -> Tensor:
        """(n, 5 * width) unit vectors, in which each of the five has equal weight."""
        parts = [nn.functional.normalize(self.after[name].float(), dim=1) for name in VECTORS]
        return torch.cat(parts, dim=1) / math.sqrt(len(parts))


class Embedding(nn.Module):
    """The trunk, the global branch and the part branch, for bodies or for heads (equations 5 to 7)."""

    def __init__(self, widths: tuple[int, int, int, int]) -> None:
        super().__init__()
        self.trunk = trunk_of(OSNet(widths))
        self.whole = branch_of(OSNet(widths))
        self.extra = Block(widths[-1], widths[-1])
        self.parts = branch_of(OSNet(widths))
        self.necks = nn.ModuleDict({name: Neck(widths[-1]) for name in VECTORS})

    def forward(self, pictures: Tensor) -> Embedded:
        common = self.trunk(pictures)
        maps, parts = self.extra(self.whole(common)), self.parts(common)
        middle = parts.shape[2] // 2
        pooled = {
            "g": maps.mean((2, 3)),
            "g_drop": (drop_top_rows(maps) if self.training else maps).amax((2, 3)),
            "p1": parts[:, :, :middle].mean((2, 3)),
            "p2": parts[:, :, middle:].mean((2, 3)),
            "p_g": parts.amax((2, 3)),
        }
        before, after = {}, {}
        for name, neck in self.necks.items():
            before[name], after[name] = neck(pooled[name])
        return Embedded(before, after, common, maps)


def drop_top_rows(maps: Tensor) -> Tensor:
    """Zeroes the most active third of each picture's rows, so that the others must learn to tell people apart too."""
    activity = maps.detach().square().sum(1).amax(2)
    top = activity.topk(round(DROPPED_SHARE * activity.shape[1]), dim=1).indices
    return maps * torch.ones_like(activity, dtype=maps.dtype).scatter(1, top, 0)[:, None, :, None]


class HeadGuidedAttention(nn.Module):
    """Equation 8. The softmax is over the body's places, so each place in the head picks where it lies in the body."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.c1 = nn.Conv2d(width, width // ATTENTION_REDUCTION, 1)
        self.c2 = nn.Conv2d(width, width // ATTENTION_REDUCTION, 1)

    def forward(self, body_maps: Tensor, head_maps: Tensor) -> Tensor:
        """The mask M, as (n, 1, height, width) from 0 to 1."""
        places, queries = self.c1(body_maps).flatten(2).float(), self.c2(head_maps).flatten(2).float()
        with torch.autocast(places.device.type, enabled=False):  # The products are not scaled, and can overflow f16.
            mask: Tensor = (places.transpose(1, 2) @ queries).softmax(dim=1).amax(dim=2)
        return mask.view(len(mask), 1, *body_maps.shape[2:])


class IRANet(nn.Module):
    """Takes (n, 3, height, width) RGB, normalised with ImageNet's statistics."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths = WIDTHS[architecture.width]
        self.width = widths[-1]
        self.body = Embedding(widths)
        self.head = Embedding(widths) if architecture.head else None
        self.attention = HeadGuidedAttention(widths[-1]) if architecture.head and architecture.attention else None

    def embed_bodies(self, bodies: Tensor) -> Embedded:
        embedded: Embedded = self.body(bodies)
        return embedded

    def embed_heads(self, heads: Tensor) -> Embedded:
        assert self.head is not None
        embedded: Embedded = self.head(heads)
        return embedded

    def mask(self, bodies: Tensor, heads: Tensor) -> Tensor:
        """Where each head draws attention to in its body, as (n, height / 16, width / 16)."""
        assert self.attention is not None
        mask: Tensor = self.attention(self.embed_bodies(bodies).maps, self.embed_heads(heads).maps)
        return mask[:, 0]

"""An IRANet with the layers that only training needs, as a function from a batch to its losses (Algorithm 1)."""

import copy

import torch
from torch import Tensor, nn

from reid_plugin.training import losses
from reid_plugin.training.loader import Batch
from reid_plugin.training.settings import LossConfig
from reid_plugin.vision.iranet.model import VECTORS, Embedded, IRANet, Neck
from reid_plugin.vision.networks import IMAGENET_MEAN_RGB, IMAGENET_STD_RGB, FromBgr
from reid_plugin.vision.osnet import conv_bn

BODY_METRIC_VECTORS = ("g", "g_drop")
HEAD_METRIC_VECTORS = ("g", "g_drop", "p1", "p2")
MIN_HEADS = 2
"""A batch norm needs two."""


class ChannelBranch(nn.Module):
    """Gives c1 and c2 of equation 6, each from one half of the channels."""

    def __init__(self, branch: nn.Module, width: int) -> None:
        super().__init__()
        self.branch = branch
        self.widen = conv_bn(width // 2, width)
        self.necks = nn.ModuleDict({name: Neck(width, project=False) for name in ("c1", "c2")})

    def forward(self, common: Tensor) -> dict[str, Tensor]:
        halves = self.branch(common).mean((2, 3), keepdim=True).chunk(2, dim=1)
        pairs = zip(self.necks.items(), halves, strict=True)
        return {name: neck(self.widen(half).flatten(1))[1] for (name, neck), half in pairs}


class Learner(nn.Module):
    def __init__(self, model: IRANet, people: int, config: LossConfig) -> None:
        super().__init__()
        self.model, self._config = model, config
        self.prepare = FromBgr(IMAGENET_MEAN_RGB, IMAGENET_STD_RGB)
        self.channels = ChannelBranch(copy.deepcopy(model.body.parts), model.width)
        names = [f"body_{name}" for name in (*VECTORS, *self.channels.necks)]
        if model.head is not None:
            names += [f"head_{name}" for name in VECTORS]
            if config.share_trunk:
                _share_weights(model.body.trunk, model.head.trunk)
        if model.attention is not None:
            names.append("fused_g")
            self.fused_neck = copy.deepcopy(model.body.necks["g"])
        self.classifiers = nn.ModuleDict({name: nn.Linear(model.width, people, bias=False) for name in names})
        for weights in self.classifiers.parameters():
            nn.init.normal_(weights, std=0.001)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Each stream's term of equation 11. Their sum is the loss. Those that need a head skip bodies without one."""
        body = self.model.embed_bodies(self.pictures(batch.bodies))
        metric = [body.before[name] for name in BODY_METRIC_VECTORS]
        terms = {"body": self._loss("body", metric, body.after | self.channels(body.common), batch.labels)}
        if self.model.head is not None and len(batch.heads) >= MIN_HEADS:
            terms |= self._head_terms(body, self.model.embed_heads(self.pictures(batch.heads)), batch)
        return terms

    def pictures(self, bytes_bgr: Tensor) -> Tensor:
        normalised: Tensor = self.prepare(bytes_bgr)
        return normalised.contiguous(memory_format=torch.channels_last)

    def _head_terms(self, body: Embedded, head: Embedded, batch: Batch) -> dict[str, Tensor]:
        labels = batch.labels[batch.headed]
        terms = {"head": self._loss("head", [head.before[name] for name in HEAD_METRIC_VECTORS], head.after, labels)}
        if self.model.attention is not None:
            maps = body.maps[batch.headed]
            masks = self.model.attention(maps, head.maps)
            before, after = self.fused_neck((masks * maps + maps).mean((2, 3)))  # Equation 9.
            terms["fused"] = self._loss("fused", [before], {"g": after}, labels)
            if self._config.mask_guidance:
                terms["mask"] = self._config.mask_guidance * losses.mask_guidance(masks, batch.head_boxes)
        return terms

    def _loss(self, stream: str, metric: list[Tensor], classified: dict[str, Tensor], labels: Tensor) -> Tensor:
        logits = [self.classifiers[f"{stream}_{name}"](vectors) for name, vectors in classified.items()]
        identification = torch.stack([losses.identification(each, labels) for each in logits]).sum()
        similarity = torch.stack([losses.multi_similarity(vectors, labels) for vectors in metric]).sum()
        return self._config.alpha * similarity + (1 - self._config.alpha) * identification


def _share_weights(source: nn.Module, target: nn.Module) -> None:
    """Batch norms keep their own running statistics: a mean over bodies and heads would suit neither."""
    for ours, theirs in zip(source.modules(), target.modules(), strict=True):
        for name, weights in ours.named_parameters(recurse=False):
            setattr(theirs, name, weights)

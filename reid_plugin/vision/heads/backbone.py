"""ResNet-50 with a feature pyramid (Lin et al., CVPR 2017), under the names that detectron2's checkpoints use."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn import functional

LEVELS = (2, 3, 4, 5)
"""A level's stride is 2 to its power."""
BLOCKS = (3, 4, 6, 3)
PYRAMID_WIDTH = 256


class _FrozenNorm(nn.Module):
    running_mean: Tensor
    running_var: Tensor
    weight: Tensor
    bias: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        for name in ("running_mean", "running_var", "weight", "bias"):
            self.register_buffer(name, torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias)


class _NormedConv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm = _FrozenNorm(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm.forward(super().forward(x))


class _Bottleneck(nn.Module):
    """Strides in the first 1x1 convolution, where torchvision's strides in the 3x3."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = _NormedConv(inputs, outputs // 4, 1, stride)
        self.conv2 = _NormedConv(outputs // 4, outputs // 4, 3)
        self.conv3 = _NormedConv(outputs // 4, outputs, 1)
        self.shortcut = nn.Identity() if inputs == outputs else _NormedConv(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.conv3(self.conv2(self.conv1(x).relu()).relu()) + self.shortcut(x))


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stem = OrderedDict(conv1=_NormedConv(3, 64, 7, 2), relu=nn.ReLU(), pool=nn.MaxPool2d(3, 2, 1))
        self.bottom_up = nn.ModuleDict({"stem": nn.Sequential(stem)})
        inputs = 64
        for level, blocks in zip(LEVELS, BLOCKS, strict=True):
            width = 64 * 2**level
            first = _Bottleneck(inputs, width, stride=1 if level == LEVELS[0] else 2)
            self.bottom_up[f"res{level}"] = nn.Sequential(first, *(_Bottleneck(width, width) for _ in range(1, blocks)))
            self.add_module(f"fpn_lateral{level}", nn.Conv2d(width, PYRAMID_WIDTH, 1))
            self.add_module(f"fpn_output{level}", nn.Conv2d(PYRAMID_WIDTH, PYRAMID_WIDTH, 3, padding=1))
            inputs = width

    def forward(self, x: Tensor) -> dict[int, Tensor]:
        """Each level's features, for (n, 3, height, width) pictures whose sides are multiples of 32."""
        x, merged = self.bottom_up["stem"](x), {}
        for level in LEVELS:
            x = self.bottom_up[f"res{level}"](x)
            merged[level] = self.get_submodule(f"fpn_lateral{level}")(x)
        for level in reversed(LEVELS[:-1]):
            merged[level] = merged[level] + functional.interpolate(merged[level + 1], scale_factor=2.0)
        return {level: self.get_submodule(f"fpn_output{level}")(merged[level]) for level in LEVELS}

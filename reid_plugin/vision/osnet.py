"""OSNet (Zhou et al., "Omni-Scale Feature Learning for Person Re-Identification", ICCV 2019).

Attribute names are those of the published checkpoints, which therefore load strictly.
"""

from collections import OrderedDict
from pathlib import Path

import torch
from torch import Tensor, nn

from reid_plugin.errors import UserError
from reid_plugin.vision.checkpoint import read_checkpoint

WIDTHS = {
    "x1_0": (64, 256, 384, 512),
    "x0_75": (48, 192, 288, 384),
    "x0_5": (32, 128, 192, 256),
    "x0_25": (16, 64, 96, 128),
}
EMBEDDING_SIZE = 512


def conv_bn(inputs: int, outputs: int, kernel: int = 1, *, stride: int = 1, relu: bool = True) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, bn=nn.BatchNorm2d(outputs), relu=nn.ReLU() if relu else nn.Identity()))


def lite_3x3(width: int) -> nn.Sequential:
    pointwise = nn.Conv2d(width, width, 1, bias=False)
    depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
    return nn.Sequential(OrderedDict(conv1=pointwise, conv2=depthwise, bn=nn.BatchNorm2d(width), relu=nn.ReLU()))


class Gate(nn.Module):
    """Weighs the channels of a stream by what the stream sees."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(width, width // 16, 1)
        self.fc2 = nn.Conv2d(width // 16, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        weights: Tensor = self.fc2(self.fc1(x.mean((2, 3), keepdim=True)).relu())
        return x * weights.sigmoid()


class Block(nn.Module):
    """Four streams with receptive fields of 3, 5, 7 and 9, summed through one shared gate."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        width = outputs // 4
        self.conv1 = conv_bn(inputs, width)
        self.conv2a = lite_3x3(width)
        self.conv2b = nn.Sequential(*(lite_3x3(width) for _ in range(2)))
        self.conv2c = nn.Sequential(*(lite_3x3(width) for _ in range(3)))
        self.conv2d = nn.Sequential(*(lite_3x3(width) for _ in range(4)))
        self.gate = Gate(width)
        self.conv3 = conv_bn(width, outputs, relu=False)
        self.downsample = nn.Identity() if inputs == outputs else conv_bn(inputs, outputs, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.conv1(x)
        a, b, c, d = (self.gate(stream(narrow)) for stream in (self.conv2a, self.conv2b, self.conv2c, self.conv2d))
        return torch.relu(self.conv3(a + b + c + d) + self.downsample(x))


def stage(inputs: int, outputs: int, *, halve: bool) -> nn.Sequential:
    layers = nn.Sequential(Block(inputs, outputs), Block(outputs, outputs))
    if halve:
        layers.append(nn.Sequential(conv_bn(outputs, outputs), nn.AvgPool2d(2)))
    return layers


class OSNet(nn.Module):
    """Maps (n, 3, height, width) RGB crops, normalised with ImageNet's statistics, to (n, 512) embeddings."""

    def __init__(self, widths: tuple[int, int, int, int] = WIDTHS["x1_0"]) -> None:
        super().__init__()
        stem, second, third, fourth = widths
        self.conv1 = conv_bn(3, stem, 7, stride=2)
        self.pool = nn.MaxPool2d(3, stride=2, padding=1)
        self.conv2 = stage(stem, second, halve=True)
        self.conv3 = stage(second, third, halve=True)
        self.conv4 = stage(third, fourth, halve=False)
        self.conv5 = conv_bn(fourth, fourth)
        self.fc = nn.Sequential(nn.Linear(fourth, EMBEDDING_SIZE), nn.BatchNorm1d(EMBEDDING_SIZE), nn.ReLU())

    def forward(self, x: Tensor) -> Tensor:
        maps = self.conv5(self.conv4(self.conv3(self.conv2(self.pool(self.conv1(x))))))
        embeddings: Tensor = self.fc(maps.mean((2, 3)))
        return embeddings


def load_osnet(path: Path) -> OSNet:
    """Load a published checkpoint of any width. Every tensor but the training classifier must fit."""
    try:
        saved = read_checkpoint(path)
        state = {key.removeprefix("module."): value for key, value in saved.get("state_dict", saved).items()}
        by_stem = {widths[0]: widths for widths in WIDTHS.values()}
        network = OSNet(by_stem[len(state["conv1.conv.weight"])])
        network.load_state_dict({key: value for key, value in state.items() if not key.startswith("classifier.")})
    except Exception as error:  # A damaged pickle can raise anything, and torch's advice is to load it unsafely.
        raise UserError(
            f"{path} is not a whole OSNet checkpoint of width {', '.join(WIDTHS)}. Replace it, or name other weights."
        ) from error
    for tensor in network.state_dict().values():
        if tensor.is_floating_point():
            # The published weights hold subnormal numbers, on which a CPU is several times slower.
            tensor[tensor.abs() < torch.finfo(tensor.dtype).tiny] = 0
    return network.eval()

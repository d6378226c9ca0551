"""DensePose R-CNN (Güler et al., CVPR 2018) for a person whose box is known, which needs no proposals."""

from collections import OrderedDict
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from reid_plugin.records import Floats
from reid_plugin.vision.heads.backbone import LEVELS, PYRAMID_WIDTH, Backbone
from reid_plugin.vision.heads.parts import FRAMING
from reid_plugin.vision.heads.zoo import load_strictly

MEAN_BGR = (103.530, 116.280, 123.675)
STRIDE = 4
POOLED_SIDE = 28
SAMPLES_PER_BIN = 2
HEAD_LAYERS, HEAD_WIDTH = 8, 512
COARSE_CLASSES, FINE_CLASSES = 2, 25


class DensePose(nn.Module):
    """`densepose_rcnn_R_50_FPN_s1x`, for pictures of one size with the person in one box."""

    mean: Tensor
    pool_rows: Tensor
    pool_columns: Tensor

    def __init__(self, size_wh: tuple[int, int], box_xyxy: Floats) -> None:
        super().__init__()
        x1, y1, x2, y2 = box_xyxy.tolist()
        self.register_buffer("mean", torch.tensor(MEAN_BGR).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("pool_rows", _pooling(y1, y2, size_wh[1]), persistent=False)
        self.register_buffer("pool_columns", _pooling(x1, x2, size_wh[0]).T.contiguous(), persistent=False)
        self.backbone = Backbone()
        self.roi_heads = nn.ModuleDict(
            {"decoder": _Decoder(), "densepose_head": _head(), "densepose_predictor": _Predictor()}
        )

    def forward(self, images_bgr: Tensor) -> Tensor:
        """The (n, 112, 112) parts across the box."""
        return likeliest_parts(*self.scores(images_bgr)).to(images_bgr.dtype)

    def scores(self, images_bgr: Tensor) -> tuple[Tensor, Tensor]:
        """The coarse and the fine logits, each (n, classes, 112, 112), for (n, height, width, 3) from 0 to 255."""
        decoder, head, predictor = self.roi_heads.values()
        features = decoder(self.backbone(images_bgr.permute(0, 3, 1, 2) - self.mean))
        coarse, fine = predictor(head(self.pool_rows @ features @ self.pool_columns))
        return coarse, fine


def load_densepose(path: Path) -> DensePose:
    """The network for crops as `parts.FRAMING` frames them."""
    network = DensePose(FRAMING.size_wh, FRAMING.room_xyxy)
    advice = "Replace it, or use locator: detectron2 for other DensePose models."
    load_strictly(network, path, "densepose_rcnn_R_50_FPN_s1x", advice)
    return network.eval()


def likeliest_parts(coarse: Tensor, fine: Tensor) -> Tensor:
    """IRANet's equation 1: each pixel's part from 1 to 24, or 0 where either output says background."""
    return fine.argmax(dim=1) * (coarse.argmax(dim=1) > 0)


class _Decoder(nn.ModuleDict):
    """Sums the pyramid at its finest level (Kirillov et al., CVPR 2019)."""

    def __init__(self) -> None:
        super().__init__()
        for level in LEVELS:
            layers: list[nn.Module] = []
            for _ in range(max(1, level - LEVELS[0])):
                enlarge = nn.Identity() if level == LEVELS[0] else nn.Upsample(scale_factor=2, mode="bilinear")
                layers += [_RectifiedConv(PYRAMID_WIDTH, PYRAMID_WIDTH), enlarge]
            self[f"p{level}"] = nn.Sequential(*layers)
        self["predictor"] = nn.Conv2d(PYRAMID_WIDTH, PYRAMID_WIDTH, 1)

    def forward(self, pyramid: dict[int, Tensor]) -> Tensor:
        finest, *others = (self[f"p{level}"](features) for level, features in pyramid.items())
        decoded: Tensor = self["predictor"](sum(others, finest))
        return decoded


class _RectifiedConv(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).relu()


class _Predictor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.ann_index_lowres = nn.ConvTranspose2d(HEAD_WIDTH, COARSE_CLASSES, 4, stride=2, padding=1)
        self.index_uv_lowres = nn.ConvTranspose2d(HEAD_WIDTH, FINE_CLASSES, 4, stride=2, padding=1)

    def forward(self, x: Tensor) -> list[Tensor]:
        layers = (self.ann_index_lowres, self.index_uv_lowres)
        return [functional.interpolate(layer(x), scale_factor=2.0, mode="bilinear") for layer in layers]


def _head() -> nn.Sequential:
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for index in range(HEAD_LAYERS):
        layers[f"body_conv_fcn{index + 1}"] = _RectifiedConv(HEAD_WIDTH if index else PYRAMID_WIDTH, HEAD_WIDTH)
    return nn.Sequential(layers)


def _pooling(start_px: float, end_px: float, side_px: int) -> Tensor:
    """RoIAlign (`aligned=False`) along one axis, as a (28, cells) matrix, which any runtime and precision can apply."""
    count, cells = POOLED_SIDE * SAMPLES_PER_BIN, side_px // STRIDE
    points = (start_px + (torch.arange(count).double() + 0.5) / count * (end_px - start_px)) / STRIDE
    bilinear = (1 - (points.clamp(0, cells - 1)[:, None] - torch.arange(cells)).abs()).relu()
    return bilinear.view(POOLED_SIDE, SAMPLES_PER_BIN, cells).mean(dim=1).float()

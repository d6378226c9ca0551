"""The weights that a training starts from."""

from pathlib import Path

import torch
from torch import nn

from reid_plugin.bundle import Architecture, read_iranet
from reid_plugin.errors import UserError
from reid_plugin.vision.iranet.model import Embedding, IRANet, branch_of, trunk_of
from reid_plugin.vision.iranet.saving import load_iranet
from reid_plugin.vision.osnet import WIDTHS, OSNet, load_osnet
from reid_plugin.vision.weights import find_weights


def starting_model(weights: str, architecture: Architecture) -> IRANet:
    """A model whose every branch is a copy of an OSNet, or that continues from a bundle."""
    model = IRANet(architecture)
    if model.attention is not None:
        # With equal projections, a head is at first most like the place that it was cut from.
        model.attention.c2.load_state_dict(model.attention.c1.state_dict())
    if "/" in weights and Path(weights).is_dir():
        bundle = read_iranet(Path(weights))
        _check_width(weights, bundle.manifest.architecture.width, architecture)
        _continue(model, load_iranet(bundle))
    else:
        osnet = load_osnet(find_weights(weights))
        channels = len(osnet.state_dict()["conv5.conv.weight"])
        _check_width(weights, next(name for name, widths in WIDTHS.items() if widths[-1] == channels), architecture)
        for embedding in filter(None, (model.body, model.head)):
            _copy_osnet(embedding, osnet)
    return model


def has_two_trunks(model: IRANet) -> bool:
    body, head = model.body.trunk, (model.head or model.body).trunk
    return not all(map(torch.equal, body.parameters(), head.parameters(), strict=True))


def _check_width(weights: str, width: str, architecture: Architecture) -> None:
    if width != architecture.width:
        raise UserError(
            f"{weights} has width {width}, and the model {architecture.width}. "
            f"Set model.width to {width}, or start from other weights."
        )


def _continue(model: IRANet, trained: IRANet) -> None:
    model.body.load_state_dict(trained.body.state_dict())
    if model.head is not None:
        model.head.load_state_dict((trained.head or trained.body).state_dict())
    if model.attention is not None and trained.attention is not None:
        model.attention.load_state_dict(trained.attention.state_dict())


@torch.no_grad()
def _copy_osnet(embedding: Embedding, osnet: OSNet) -> None:
    """The layers that OSNet lacks start so that they keep what it knows."""
    embedding.trunk.load_state_dict(trunk_of(osnet).state_dict())
    for branch in (embedding.whole, embedding.parts):
        branch.load_state_dict(branch_of(osnet).state_dict())
    nn.init.zeros_(embedding.extra.get_parameter("conv3.bn.weight"))
    # The square matrix that keeps the inner products of OSNet's last layer, with its batch norm folded in.
    last = osnet.fc.state_dict()
    folded = last["0.weight"] * (last["1.weight"] / (last["1.running_var"] + 1e-5).sqrt())[:, None]
    _, scales, directions = torch.linalg.svd(folded, full_matrices=False)
    square = directions.T * (scales / scales.square().mean().sqrt()) @ directions
    for name in embedding.necks:
        embedding.necks.get_parameter(f"{name}.project.weight").copy_(square)

"""Bundles with random weights, as small as an IRANet can be."""

import torch

from reid_plugin.bundle import Architecture, Origin
from reid_plugin.config import HeadConfig
from reid_plugin.vision.iranet.model import IRANet
from reid_plugin.vision.iranet.saving import save_bundle

TINY = {"width": "x0_25", "body_height_px": 64, "body_width_px": 32, "head_px": 32}
ORIGIN = Origin(dataset="csv", fold=0, people=2, pictures=8, epochs=1, start="random")


def random_bundle(folder, seed=0, locator="pose", origin=ORIGIN, **architecture):
    """The same seed gives the same weights, which are then converted once for all tests."""
    architecture = Architecture(**TINY | architecture)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        model = IRANet(architecture)
        for layer in model.modules():
            if isinstance(layer, torch.nn.Conv2d):  # By default the signal fades, and all vectors are the same.
                torch.nn.init.kaiming_normal_(layer.weight)
    folder.mkdir(parents=True, exist_ok=True)
    heads = HeadConfig(locator=locator) if architecture.head else None
    return save_bundle(folder, model, architecture, heads, origin, "None")

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from reid_plugin.config import EmbedderConfig, SiteConfig
from reid_plugin.metric.descriptions import unpacked
from reid_plugin.metric.vectors import unit
from reid_plugin.vision.describer import Describer
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.heads.locator import cut_head
from reid_plugin.vision.iranet.saving import load_iranet
from reid_plugin.vision.osnet import load_osnet
from reid_plugin.vision.samples import sample_crops
from reid_plugin.vision.weights import find_repository
from tests.bundles import random_bundle


def normalised(pictures_bgr, size_wh):
    """The preprocessing, written out."""
    from torchvision.transforms.functional import normalize, to_tensor

    images = [to_tensor(cv2.cvtColor(cv2.resize(picture, size_wh), cv2.COLOR_BGR2RGB)) for picture in pictures_bgr]
    return normalize(torch.stack(images), (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


def as_the_makers_would(config, crops_bgr):
    from transformers import AutoModel

    images = normalised(crops_bgr, (128, 256) if config.backend == "osnet" else (112, 224))
    with torch.inference_mode():
        if config.backend == "osnet":
            return unit(load_osnet(Path(config.weights))(images).numpy())
        return unit(AutoModel.from_pretrained(find_repository(config.weights))(images).last_hidden_state[:, 0].numpy())


@pytest.mark.parametrize("name", ["osnet_x1_0_msmt17.pt", "osnet_x0_25_msmt17.pt", "facebook/dinov2-small"])
def test_openvino_agrees_with_torch_at_every_batch_size(name, weights):
    config = EmbedderConfig(weights=weights(name), precision="f32")
    crops = sample_crops(4, (50, 120), 2) + sample_crops(5, (150, 300), 3)
    embedder, expected = Embedder(config, "cpu"), as_the_makers_would(config, crops)
    assert embedder.runtime == "OpenVINO f32"
    assert (expected @ expected.T).min() < 0.7, "Near-equal vectors would prove nothing."
    for count in (1, 2, 5, 9):
        np.testing.assert_allclose(embedder.describe(crops[-count:]).body, expected[-count:], atol=1e-4)


WARM_START = """
import sys
from pathlib import Path
from reid_plugin.config import EmbedderConfig
from reid_plugin.vision.describer import Embedder

Embedder(EmbedderConfig(precision="f32"), "cpu", Path(sys.argv[1]))
print("torch" in sys.modules, end="")
"""


def test_a_bundle_agrees_with_torch_at_every_batch_size_and_then_starts_without_it(tmp_path, python):
    bundle = random_bundle(tmp_path / "bundle")
    model, embedder = load_iranet(bundle), Embedder(EmbedderConfig(precision="f32"), "cpu", bundle.folder)
    crops = sample_crops(4, (50, 120), 2) + sample_crops(5, (150, 300), 3)
    boxes = np.tile(np.float32([0.2, 0, 0.8, 0.25]), (9, 1))
    boxes[[2, 8]] = np.nan
    with torch.inference_mode():
        bodies = model.embed_bodies(normalised(crops, (32, 64))).joined().numpy()
        heads = (
            model.embed_heads(normalised(map(cut_head, crops, boxes, [32] * 9, strict=True), (32, 32))).joined().numpy()
        )
    heads[[2, 8]] = 0
    assert np.abs(bodies[0] - bodies[1]).max() > 0.01, "Near-equal vectors would prove nothing."
    for count in (1, 2, 5, 9):
        found = embedder.describe(crops[-count:], boxes[-count:])
        np.testing.assert_allclose(found.body, bodies[-count:], atol=1e-4)
        np.testing.assert_allclose(found.head, heads[-count:], atol=1e-4)
    assert [len(unpacked(row, 1)) for row in embedder(crops[:3], boxes[:3])] == [2, 2, 1]
    assert python(WARM_START, bundle.folder.rename(tmp_path / "moved")) == "False"


def test_a_bundle_that_compares_bodies_needs_no_locator(tmp_path):
    config = SiteConfig(model=random_bundle(tmp_path, compare="body").folder, embedder=EmbedderConfig(precision="f32"))
    describer = Describer(config)
    assert describer.summary == f"{tmp_path} on OpenVINO f32"
    assert describer(sample_crops(2, (50, 120), 0)).shape == (2, 640)

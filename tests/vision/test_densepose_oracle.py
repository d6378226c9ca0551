"""Against detectron2 itself, on shared random weights. docs/heads.md says how to install it."""

from pathlib import Path

import numpy as np
import pytest
import torch

from reid_plugin.config import HeadConfig
from reid_plugin.errors import UserError
from reid_plugin.vision.heads import adapter
from reid_plugin.vision.heads.locator import HeadLocator
from reid_plugin.vision.heads.parts import FRAMING
from reid_plugin.vision.heads.rcnn import likeliest_parts, load_densepose
from tests.densepose import HEAD_BOX, random_arrays, with_a_head, write_checkpoint

checkpoint = pytest.importorskip("detectron2.checkpoint", reason="needs detectron2: see docs/heads.md")
converters = pytest.importorskip("densepose.converters.segm_to_mask", reason="needs DensePose: see docs/heads.md")
CONFIGS = Path(converters.__file__).parents[2] / "configs"
OFFICIAL = CONFIGS / "densepose_rcnn_R_50_FPN_s1x.yaml"
CROPS = [np.random.default_rng(0).integers(0, 256, shape, np.uint8) for shape in ((256, 112, 3), (12, 5, 3))]

pytestmark = pytest.mark.skipif(not OFFICIAL.exists(), reason="needs a clone's projects/DensePose on PYTHONPATH")


def whole_checkpoint(path, model, arrays):
    """With all of the model's tensors, as in the model zoo."""
    own = {key: tensor.numpy() for key, tensor in model.state_dict().items()}
    assert arrays.keys() <= own.keys()
    return write_checkpoint(path, own | arrays)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["f32", "f64"])
def test_logits_and_parts_are_detectron2s(tmp_path, dtype):
    theirs = adapter.build_model(OFFICIAL)
    path = whole_checkpoint(tmp_path / "random.pkl", theirs, random_arrays())
    checkpoint.DetectionCheckpointer(theirs).load(str(path))
    theirs.to(dtype)
    ours, images = load_densepose(path).to(dtype), np.stack([*map(FRAMING, CROPS)])
    with torch.inference_mode():
        coarse, fine = ours.scores(torch.tensor(images, dtype=dtype))
    assert (fine[0] - fine[1]).std() > 0.05, "The outputs must depend on the picture."
    for row, image in enumerate(images):
        their_coarse, their_fine = adapter.scores(theirs, image, FRAMING.room_xyxy)
        difference = max((coarse[row] - their_coarse).abs().max(), (fine[row] - their_fine).abs().max())
        print(f"{dtype}: largest difference {difference:.1e}, among logits of up to {their_fine.abs().max():.1f}")
        assert difference < 1e-4
        parts = converters.resample_fine_and_coarse_segm_tensors_to_bbox(their_fine, their_coarse, (0, 0, 112, 112))
        assert (likeliest_parts(coarse, fine)[row] == parts).float().mean() > 0.999


def test_the_adapter_finds_the_same_head(tmp_path):
    path = whole_checkpoint(tmp_path / "head.pkl", adapter.build_model(OFFICIAL), with_a_head(random_arrays()))
    locator = HeadLocator(HeadConfig(locator="detectron2", weights=str(path), config_file=str(OFFICIAL)), "cpu")
    np.testing.assert_allclose(locator(CROPS), [HEAD_BOX] * 2, atol=1 / 112)


@pytest.mark.parametrize("name", ["R_101_FPN_DL_WC1M_s1x", "R_50_FPN_s1x_legacy"])
def test_other_models_run_in_the_adapter_and_only_with_their_own_config(tmp_path, name):
    config_file = CONFIGS / f"densepose_rcnn_{name}.yaml"
    path = whole_checkpoint(tmp_path / "other.pkl", adapter.build_model(config_file), {})
    config = HeadConfig(locator="detectron2", weights=str(path), config_file=str(config_file))
    assert HeadLocator(config, "cpu")(CROPS[:1]).shape == (1, 4)
    with pytest.raises(UserError, match="weights and the config_file of one model"):
        HeadLocator(config.model_copy(update={"config_file": str(OFFICIAL)}), "cpu")
    with pytest.raises(UserError, match="use locator: detectron2"):
        load_densepose(path)


def test_a_model_without_parts_is_refused():
    with pytest.raises(UserError, match="it gives no body parts"):
        adapter.build_model(CONFIGS / "cse" / "densepose_rcnn_R_50_FPN_s1x.yaml")

import pytest
import torch

from reid_plugin.errors import UserError
from reid_plugin.vision.networks import build_network
from reid_plugin.vision.osnet import WIDTHS, OSNet, load_osnet

PARAMETERS = {"x1_0": 2_169_508, "x0_75": 1_285_754, "x0_5": 630_034, "x0_25": 201_864}
"""Counted in the author's torchreid, without the classifier."""


@pytest.fixture
def state():
    return OSNet(WIDTHS["x0_25"]).state_dict()


@pytest.mark.parametrize("width", WIDTHS)
def test_every_width_loads_from_a_training_checkpoint(width, tmp_path):
    saved = OSNet(WIDTHS[width]).eval()
    state = saved.state_dict() | {"classifier.weight": torch.zeros(7, 512), "classifier.bias": torch.zeros(7)}
    torch.save({"epoch": 3, "state_dict": {f"module.{key}": value for key, value in state.items()}}, tmp_path / "a.pt")
    loaded, crops = load_osnet(tmp_path / "a.pt"), torch.randn(2, 3, 256, 128)
    assert sum(tensor.numel() for tensor in loaded.parameters()) == PARAMETERS[width]
    assert loaded(crops).shape == (2, 512)
    assert torch.equal(loaded(crops), saved(crops))


@pytest.mark.parametrize("name", ["osnet_x1_0_msmt17.pt", "osnet_x0_25_msmt17.pt", "osnet_x0_25_imagenet.pth"])
def test_published_weights_load_without_their_subnormal_numbers(name, shared):
    path = shared(f"models/{name}")
    published, loaded = torch.load(path, map_location="cpu", weights_only=False), load_osnet(path)
    assert not loaded.training
    for key, tensor in loaded.named_parameters():
        assert torch.equal(tensor, published[key] * (published[key].abs() >= torch.finfo().tiny))


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: state.pop("conv4.1.gate.fc2.bias"),
        lambda state: state.update({"conv2.0.IN.weight": torch.ones(64)}),
        lambda state: state.update({"fc.0.weight": torch.ones(256, 128)}),
        lambda state: state.update({"conv1.conv.weight": torch.ones(20, 3, 7, 7)}),
    ],
    ids=["missing tensor", "extra tensor", "wrong shape", "unknown width"],
)
def test_loading_is_strict(damage, state, tmp_path):
    damage(state)
    torch.save(state, tmp_path / "odd.pt")
    with pytest.raises(UserError, match=r"odd\.pt is not a whole OSNet checkpoint"):
        load_osnet(tmp_path / "odd.pt")


def test_weights_from_a_diverged_training_are_refused(state, tmp_path):
    state["fc.0.weight"][0, 0] = torch.nan
    torch.save(state, tmp_path / "nan.pt")
    with pytest.raises(UserError, match=r"nan\.pt holds numbers that are not finite"):
        build_network("osnet", tmp_path / "nan.pt")

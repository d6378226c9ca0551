import pickle
import sys
import urllib.request
from fractions import Fraction

import numpy as np
import pytest
import torch
from torchvision.ops import roi_align

from reid_plugin.config import HeadConfig
from reid_plugin.errors import UserError
from reid_plugin.vision.heads import rcnn
from reid_plugin.vision.heads.locator import HeadLocator
from reid_plugin.vision.heads.parts import FRAMING, heads_from_parts
from reid_plugin.vision.heads.zoo import load_strictly, read_zoo_checkpoint
from reid_plugin.vision.samples import sample_crops
from tests.densepose import HEAD_BOX, write_checkpoint

LINEAR = {"weight": np.arange(6, dtype=np.float32).reshape(2, 3), "bias": np.ones(2, np.float32)}


def test_openvino_finds_the_parts_that_torch_does_and_the_head_among_them(tmp_path):
    path = write_checkpoint(tmp_path / "densepose.pkl")
    locator = HeadLocator(HeadConfig(locator="densepose", weights=str(path), precision="f32"), "cpu")
    (crop,) = sample_crops(1, (70, 150), 0)
    np.testing.assert_allclose(locator([crop])[0], HEAD_BOX, atol=1 / 112)
    framed = FRAMING(crop)[None]
    with torch.inference_mode():
        parts = rcnn.load_densepose(path)(torch.tensor(framed).float()).numpy()
    assert len(np.unique(parts)) > 10
    assert (locator._method._network(framed) == parts).mean() > 0.999


@pytest.mark.parametrize("box", [(24, 16, 136, 272), (0, 0, 160, 288), (30.3, 7.7, 61.2, 250.9)])
def test_the_pooling_matrices_are_roi_align(box):
    features = torch.randn(1, 3, 72, 40, generator=torch.Generator().manual_seed(0))
    pooled = rcnn._pooling(box[1], box[3], 288) @ features @ rcnn._pooling(box[0], box[2], 160).T
    expected = roi_align(features, [torch.tensor([box]).float()], 28, 0.25, 2, aligned=False)
    torch.testing.assert_close(pooled, expected, atol=1e-4, rtol=0)


def test_the_head_is_the_foreground_of_parts_23_and_24():
    coarse, fine = torch.zeros(2, 2, 10, 10), torch.zeros(2, 25, 10, 10)
    coarse[0, 1, :8] = 1
    fine[:, 23, 1, 2] = fine[:, 24, 3, 6] = fine[:, 22, 5, 9] = fine[:, 24, 9, 0] = 1
    boxes = heads_from_parts(rcnn.likeliest_parts(coarse, fine).numpy(), [np.zeros((200, 50, 3))] * 2)
    np.testing.assert_array_equal(boxes, [[10, 20, 35, 80], [np.nan] * 4])


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_pickles_of_arrays_are_read(tmp_path, protocol):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps({"model": LINEAR}, protocol))
    assert read_zoo_checkpoint(tmp_path / "a.pkl")["weight"].tolist() == LINEAR["weight"].tolist()


def test_a_pickle_from_python_2_and_numpy_1_is_read(tmp_path):
    data = LINEAR["bias"].tobytes()
    content = pickle.dumps({"model": {"bias": LINEAR["bias"]}}, 3).replace(b"numpy._core", b"numpy.core")
    assert pickle.SHORT_BINBYTES + b"\x08" + data in content
    (tmp_path / "a.pkl").write_bytes(content.replace(b"C\x08" + data, pickle.SHORT_BINSTRING + b"\x08" + data))
    assert read_zoo_checkpoint(tmp_path / "a.pkl")["bias"].tolist() == [1, 1]


def test_a_checkpoint_from_training_is_read(tmp_path):
    torch.save({"model": {"bias": torch.ones(2)}, "iteration": 9}, tmp_path / "model_final.pth")
    assert read_zoo_checkpoint(tmp_path / "model_final.pth")["bias"].tolist() == [1, 1]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<html>",
        pickle.dumps({"model": LINEAR})[:-20],
        pickle.dumps(LINEAR),
        pickle.dumps({"model": LINEAR, "other": Fraction(1, 2)}),
    ],
    ids=["empty", "a page", "cut short", "no model", "another class"],
)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.pkl").write_bytes(content)
    with pytest.raises(UserError, match=r"a\.pkl is not a detectron2 checkpoint"):
        read_zoo_checkpoint(tmp_path / "a.pkl")


@pytest.mark.parametrize(
    ("arrays", "fault"),
    [
        ({"weight": LINEAR["weight"]}, "bias is missing"),
        (LINEAR | {"bias": np.ones(3)}, "bias has another shape"),
        (LINEAR | {"bias": np.full(2, np.inf)}, "bias is not finite"),
        (LINEAR | {"backbone.more": np.ones(1)}, "backbone.more is unknown"),
    ],
)
def test_loading_is_strict(tmp_path, arrays, fault):
    with pytest.raises(UserError, match=f"weights of a layer: {fault}"):
        load_strictly(torch.nn.Linear(3, 2), write_checkpoint(tmp_path / "a.pkl", arrays), "a layer", "")


def test_missing_weights_are_asked_of_the_makers(cache, monkeypatch):
    def offline(url, timeout):
        raise OSError("no network")

    monkeypatch.setattr(urllib.request, "urlopen", offline)
    with pytest.raises(UserError, match=r"s1x\.pkl is missing.*fbaipublicfiles.*model_final_162be9\.pkl.*Put it in"):
        HeadLocator(HeadConfig(locator="densepose"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "has no config_file"),
        ("_BASE_: base.yaml", "base.yaml cannot be read"),
        ("_BASE_: model.yaml", "is its own _BASE_"),
        ("words", "is not a detectron2 config"),
        ("VERSION: 2", "needs detectron2 and its DensePose project.*pip install"),
    ],
)
def test_the_adapter_says_what_it_lacks(tmp_path, monkeypatch, content, message):
    monkeypatch.setitem(sys.modules, "detectron2.config", None)
    path = tmp_path / "model.yaml"
    path.write_text(content or "")
    with pytest.raises(UserError, match=message):
        HeadLocator(HeadConfig(locator="detectron2", weights=str(path), config_file=content and str(path)))

"""The `intel` embedder backend, on the published weights."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import openvino as ov
import pytest

from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS, EmbedderConfig
from reid_plugin.errors import UserError
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.samples import sample_crops

COLD_START_SCRIPT = """
import sys
from reid_plugin.config import SiteConfig
from reid_plugin.vision.describer import Describer

print(Describer(SiteConfig()).summary, "torch" in sys.modules, end="")
"""


@pytest.fixture
def xml_path(shared):
    return shared(f"models/{DEFAULT_EMBEDDER_WEIGHTS}.xml")


@pytest.fixture
def crops():
    return sample_crops(3, (50, 120), 2) + sample_crops(2, (150, 300), 3)


def compute_reference_embeddings(xml_path, crops_bgr):
    """Follow the model card: NCHW, BGR, 0 to 255, no normalization."""
    model = ov.Core().compile_model(xml_path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    inputs = [cv2.resize(crop, (128, 256)).transpose(2, 0, 1)[None].astype(np.float32) for crop in crops_bgr]
    outputs = np.concatenate([model(tensor)[0] for tensor in inputs])
    return outputs / np.linalg.norm(outputs, axis=1, keepdims=True)


@pytest.mark.parametrize("number", ["0286", "0287", "0288"])
def test_embedder_returns_normalized_model_output(shared, crops, number):
    xml_path = shared(f"models/person-reidentification-retail-{number}.xml")
    expected = compute_reference_embeddings(xml_path, crops)
    assert expected.shape == (5, 256)
    assert (expected @ expected.T).min() < 0.7, "Near-equal embeddings would prove nothing."
    np.testing.assert_allclose(Embedder(EmbedderConfig(weights=str(xml_path)))(crops), expected, atol=1e-4)


@pytest.mark.parametrize(("device", "precision"), [("cuda", "f16"), ("auto", "int8"), ("cpu", "bf16")])
def test_embedder_runs_f32_on_cpu_for_any_device_and_precision(xml_path, crops, monkeypatch, device, precision):
    monkeypatch.setattr("reid_plugin.vision.runtime._has_cuda", lambda: True)
    embedder = Embedder(EmbedderConfig(weights=str(xml_path), precision=precision), device)
    assert embedder.runtime == "OpenVINO f32"
    np.testing.assert_allclose(embedder(crops), compute_reference_embeddings(xml_path, crops), atol=1e-4)


def test_embedder_returns_same_embeddings_from_concurrent_threads(xml_path, crops):
    embedder = Embedder(EmbedderConfig(weights=str(xml_path)))
    with ThreadPoolExecutor(4) as pool:
        embeddings = list(pool.map(lambda crop: embedder([crop])[0], crops * 3))
    np.testing.assert_array_equal(embeddings, embedder(crops * 3))


def test_default_embedder_starts_without_torch_or_cache(xml_path, python, cache, monkeypatch):
    monkeypatch.setenv("REID_MODELS", str(xml_path.parent))
    assert python(COLD_START_SCRIPT) == f"{DEFAULT_EMBEDDER_WEIGHTS} on OpenVINO f32 False"
    assert not cache.exists()


@pytest.mark.parametrize("suffix", [".xml", ".bin"])
def test_embedder_rejects_truncated_file(xml_path, tmp_path, capfd, suffix):
    for each_suffix in (".xml", ".bin"):
        shutil.copyfile(xml_path.with_suffix(each_suffix), tmp_path / f"model{each_suffix}")
    (tmp_path / f"model{suffix}").write_bytes(xml_path.with_suffix(suffix).read_bytes()[:50_000])
    with pytest.raises(UserError, match=r"model\.xml and its \.bin file are not a valid OpenVINO IR model"):
        Embedder(EmbedderConfig(weights=str(tmp_path / "model.xml")))
    assert capfd.readouterr() == ("", "")


def test_embedder_names_missing_bin_file(xml_path, tmp_path):
    shutil.copyfile(xml_path, tmp_path / "model.xml")
    with pytest.raises(UserError, match=r"model\.bin cannot be read"):
        Embedder(EmbedderConfig(weights=str(tmp_path / "model.xml")))


def test_embedder_rejects_detector_model(shared):
    with pytest.raises(UserError, match=r"is not an embedder with input shape \[1,3,256,128\]"):
        Embedder(EmbedderConfig(weights=str(shared("models/person-detection-retail-0013.xml"))))

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from reid_plugin.config import EmbedderConfig
from reid_plugin.errors import UserError
from reid_plugin.vision import conversion, runtime
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.networks import FromBgr
from reid_plugin.vision.runtime import Recipe, load_network
from reid_plugin.vision.samples import sample_crops
from reid_plugin.vision.weights import find_repository


class TinyRecipe(Recipe):
    def build(self):
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.AdaptiveAvgPool2d(1), nn.Flatten()
        return nn.Sequential(FromBgr(), *layers).eval()


def closeness(exact, approximate):
    return float(1 - np.abs(exact - approximate).max() / np.abs(exact).max())


TINY = TinyRecipe("osnet", Path("tiny.pt"), "digest", (64, 96), False, sample_crops, closeness, 0.9)
CROPS = np.stack(sample_crops(3, TINY.size_wh, 5))


def trials_file(cache):
    (path,) = cache.glob("openvino/*/trials-*.json")
    return path


@pytest.mark.parametrize(
    ("f32", "int8", "chosen"),
    [
        ((2, 1.0), (1, 0.95), "int8"),
        ((2, 1.0), (1, 0.85), "f32"),
        ((2, 1.0), (3, 0.95), "f32"),
        ((2, 0.5), (1, 0.5), "f32"),
        ((2, 0.5), (3, 0.95), "f32"),
        ((2, np.nan), (1, np.nan), "f32"),
    ],
)
def test_auto_takes_the_fastest_accurate_precision_and_f32_is_always_accurate(f32, int8, chosen, cache):
    load_network(TINY, "cpu", "auto")
    trials = {name: {"seconds": s, "agreement": a} for name, (s, a) in {"f32": f32, "int8": int8}.items()}
    trials_file(cache).write_text(json.dumps(trials))
    network, description = load_network(TINY, "cpu", "auto")
    assert description == f"OpenVINO {chosen}"
    assert np.array_equal(network(CROPS), load_network(TINY, "cpu", chosen)[0](CROPS))


def test_the_trials_really_run_int8(cache):
    load_network(TINY, "cpu", "auto")
    trials = json.loads(trials_file(cache).read_text())
    assert 0.9 < trials["int8"]["agreement"] < trials["f32"]["agreement"] == 1


def test_transformers_are_not_quantised_unasked(cache):
    load_network(replace(TINY, backend="dinov2"), "cpu", "auto")
    assert "int8" not in json.loads(trials_file(cache).read_text())
    assert not list(cache.rglob("*int8*"))


def test_a_network_is_converted_once_per_weights_and_again_after_an_interruption(cache, monkeypatch):
    converted, convert = [], conversion.convert
    monkeypatch.setattr(conversion, "convert", lambda recipe, *rest: (converted.append(recipe), convert(recipe, *rest)))
    with ThreadPoolExecutor(3) as pool:
        networks = list(pool.map(lambda _: load_network(TINY, "cpu", "f32")[0], range(3)))
    assert converted == [TINY]

    (mark,) = cache.rglob("*.done")
    mark.unlink()
    mark.with_suffix(".xml").write_text("<half")
    assert np.array_equal(load_network(TINY, "cpu", "f32")[0](CROPS), networks[0](CROPS))
    load_network(replace(TINY, digest="other"), "cpu", "f32")
    assert [recipe.digest for recipe in converted] == ["digest", "digest", "other"]


@pytest.mark.parametrize(("any_size", "conversions"), [(True, 1), (False, 2)])
def test_another_input_size(any_size, conversions, cache):
    network, _ = load_network(replace(TINY, any_size=any_size), "cpu", "f32")
    crops = np.stack(sample_crops(2, (128, 64), 5))
    np.testing.assert_allclose(network(crops), TINY.build()(torch.tensor(crops).float()).detach(), atol=1e-5)
    assert len(list(cache.rglob("*.xml"))) == conversions


@pytest.mark.parametrize("pattern", ["*.xml", "*.bin", "*.json"])
def test_a_damaged_cache_says_what_to_delete(pattern, cache):
    load_network(TINY, "cpu", "auto")
    for path in cache.rglob(pattern):
        path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(UserError, match=f"Delete {path.parent}, and"):
        load_network(TINY, "cpu", "auto")


def test_an_unwritable_cache_is_named(cache):
    cache.touch()  # Permissions would not stop root.
    with pytest.raises(UserError, match=f"cache folder {cache} cannot be written .* Set REID_CACHE"):
        load_network(TINY, "cpu", "auto")


def test_what_the_machine_cannot_do_is_refused(cache, monkeypatch):
    monkeypatch.setattr(runtime, "_has_cuda", lambda: False)
    with pytest.raises(UserError, match="finds no CUDA device"):
        load_network(TINY, "cuda", "auto")
    with pytest.raises(UserError, match="does not run precision: f16"):
        load_network(TINY, "auto", "f16")


WATCHED_START = """
import os, sys

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        os.write(2, f"{event} {arguments}".encode())
        raise OSError("No network in this test.")

sys.addaudithook(refuse_network)
for name in ("CI", "HF_HUB_DISABLE_TELEMETRY", "OPENVINO_TELEMETRY_OPTOUT", "YOLO_OFFLINE"):
    os.environ.pop(name, None)

from reid_plugin.config import DetectorConfig, EmbedderConfig
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.embedder import Embedder

Detector(DetectorConfig(weights=sys.argv[1], precision="f32"), "cpu")
for weights in sys.argv[2:]:
    Embedder(EmbedderConfig(weights=weights), "cpu")
print("torch" in sys.modules, end="")
"""


def test_a_first_start_prints_and_sends_nothing_and_the_next_needs_no_torch(
    weights, python, cache, tmp_path, monkeypatch
):
    names = ("yolo11n-pose.pt", "osnet_x0_25_msmt17.pt", "facebook/dinov2-small")
    paths = [find_repository(name) if "/" in name else weights(name) for name in names]
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(tmp_path))
    assert python(WATCHED_START, *paths) == "True"
    assert python(WATCHED_START, *map(weights, names)) == "False"


FIRST_CALLS = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
from reid_plugin.config import EmbedderConfig
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.samples import sample_crops

embedder = Embedder(EmbedderConfig(weights=sys.argv[1], precision="f32"), "cpu")
crops, start = sample_crops(4, (64, 128), 0), threading.Barrier(4)
# OpenVINO's first call runs Python code while it holds a C++ lock. Slowing that code makes the rare deadlock likely.
threading.setprofile(lambda *_: time.sleep(0.002))

def embed(crop):
    start.wait()
    return embedder([crop])[0].tolist()

with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(embed, crops)) == embedder(crops).tolist(), end="")
"""


def test_threads_can_make_a_process_s_first_calls_at_once(python, weights):
    name = weights("facebook/dinov2-small")
    Embedder(EmbedderConfig(weights=name, precision="f32"), "cpu")  # A conversion would make the first call itself.
    assert python(FIRST_CALLS, name, timeout_s=60) == "True"

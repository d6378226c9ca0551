import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save

from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS, DetectorConfig, EmbedderConfig
from reid_plugin.errors import UserError
from reid_plugin.vision import catalog
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.networks import build_network
from reid_plugin.vision.osnet import WIDTHS, OSNet
from reid_plugin.vision.weights import MissingWeightsError, find_repository, find_weights

pytestmark = pytest.mark.usefixtures("cache")

OSNET_URL_PATH = "/kaiyangzhou/osnet/resolve/main"
INTEL_URL_PATH = f"/zoo/{DEFAULT_EMBEDDER_WEIGHTS}/FP16/{DEFAULT_EMBEDDER_WEIGHTS}"


class Hub(BaseHTTPRequestHandler):
    """Every file holds its own path, except that size x is absent and size l is cut short."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if "yolov8x" in self.path or "absent" in self.path:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.path) + 100 * ("yolov8l" in self.path)))
        self.end_headers()
        return self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch):
    """Stands in for all hubs, and gives the paths that it was asked for."""
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, url = [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(catalog, "ULTRALYTICS_ASSETS", f"{url}/assets")
        monkeypatch.setattr(catalog, "OPEN_MODEL_ZOO", f"{url}/zoo")
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.asked
        server.shutdown()


@pytest.fixture
def models(tmp_path, monkeypatch, cache):
    monkeypatch.setenv("REID_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"


def put(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_a_path_comes_first_then_reid_models_then_the_cache(models, cache, tmp_path, hub):
    cached = put(cache / "weights" / "yolov8s.pt")
    assert find_weights("yolov8s") == cached
    own = put(models / "yolov8s.pt")
    assert find_weights("yolov8s") == find_weights("yolov8s.pt") == own
    assert find_weights(str(put(tmp_path / "yolov8s.pt"))) == tmp_path / "yolov8s.pt"
    assert put(models / "osnet_x0_25_imagenet.pth") == find_weights("osnet_x0_25_imagenet")
    assert not hub


@pytest.mark.parametrize(
    ("name", "url_path"),
    [
        ("yolo11n-pose", "/assets/yolo11n-pose.pt"),
        ("osnet_x0_25_imagenet", f"{OSNET_URL_PATH}/osnet_x0_25_imagenet.pth"),
        ("osnet_x1_0_msmt17", f"{OSNET_URL_PATH}/osnet_x1_0_msmt17_{catalog.OSNET_MSMT17_SUFFIX}.pth"),
        ("osnet_x1_0_msmt17_combineall", f"{OSNET_URL_PATH}/osnet_x1_0_msmt17_{catalog.OSNET_MSMT17_SUFFIX}.pth"),
    ],
)
def test_the_makers_weights_are_downloaded_once(name, url_path, cache, hub, monkeypatch):
    monkeypatch.setattr(catalog, "SHA256_BY_NAME", {})
    path = find_weights(name)
    assert find_weights(name) == path
    assert list((cache / "weights").iterdir()) == [path]
    assert hub == [path.read_text()] == [url_path]


@pytest.mark.parametrize(("name", "cause"), [("yolov8x.pt", "404"), ("yolov8l.pt", "100 bytes remaining")])
def test_a_failed_download_says_which_file_to_put_where_and_leaves_nothing(name, cause, models, cache):
    with pytest.raises(MissingWeightsError, match=f"{name} is missing.*/assets/{name}.*{cause}.*Put it in {models}"):
        find_weights(name)
    assert not list(cache.rglob("*.*"))


def pin_intel_file(monkeypatch, suffix):
    """Make the pinned checksum that of the file that `Hub` serves."""
    sha256 = hashlib.sha256(f"{INTEL_URL_PATH}{suffix}".encode()).hexdigest()
    monkeypatch.setitem(catalog.SHA256_BY_NAME, f"{DEFAULT_EMBEDDER_WEIGHTS}{suffix}", sha256)


def test_find_weights_downloads_both_ir_files_once(cache, hub, monkeypatch):
    pin_intel_file(monkeypatch, ".xml")
    pin_intel_file(monkeypatch, ".bin")
    xml_path = find_weights(DEFAULT_EMBEDDER_WEIGHTS)
    assert find_weights(DEFAULT_EMBEDDER_WEIGHTS) == xml_path == cache / "weights" / f"{DEFAULT_EMBEDDER_WEIGHTS}.xml"
    assert xml_path.with_suffix(".bin").read_text() == f"{INTEL_URL_PATH}.bin"
    assert sorted(hub) == [f"{INTEL_URL_PATH}.bin", f"{INTEL_URL_PATH}.xml"]


@pytest.mark.parametrize("valid_suffix", [".xml", ".bin"])
def test_find_weights_caches_no_ir_model_if_one_checksum_differs(cache, monkeypatch, valid_suffix):
    pin_intel_file(monkeypatch, valid_suffix)
    with pytest.raises(MissingWeightsError, match=r"SHA-256 is .*Put .*\.xml and .*\.bin in"):
        find_weights(DEFAULT_EMBEDDER_WEIGHTS)
    assert not list(cache.rglob("*.xml"))


@pytest.mark.parametrize(
    "name",
    [
        "yolov8s",
        "yolo11n-pose.pt",
        "osnet_x1_0_msmt17",
        "osnet_x1_0_msmt17_combineall.pth",
        "osnet_x0_25_msmt17",
        "osnet_x1_0_imagenet",
        "facebook/detr-resnet-50",
        "facebook/dinov2-small",
    ],
)
def test_default_weights_are_rejected_if_checksum_differs(name, cache):
    with pytest.raises(MissingWeightsError, match=r"SHA-256 is [0-9a-f]{64}, expected [0-9a-f]{64}"):
        (find_repository if "/" in name else find_weights)(name)
    assert not [path for path in cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "file_name",
    [
        "yolov8s.pt",
        "yolo11n-pose.pt",
        "osnet_x1_0_msmt17_combineall.pth",
        "osnet_x0_25_imagenet.pth",
        *(f"person-reidentification-retail-028{digit}.{suffix}" for digit in "678" for suffix in ("xml", "bin")),
    ],
)
def test_pinned_checksum_matches_published_file(file_name, shared):
    expected = hashlib.sha256(shared(f"models/{file_name}").read_bytes()).hexdigest()
    assert catalog.get_published_file(file_name).sha256 == expected


def test_find_repository_downloads_each_file_once(cache, hub):
    directory = find_repository("owner/dinov2-own")
    assert find_repository("owner/dinov2-own") == directory == cache / "weights/owner/dinov2-own"
    assert hub == [f"/owner/dinov2-own/resolve/main/{name}" for name in ("config.json", "model.safetensors")]
    assert [(directory / name).read_text() for name in ("config.json", "model.safetensors")] == hub


def test_other_names_and_paths_are_never_downloaded(cache, tmp_path, hub):
    with pytest.raises(MissingWeightsError, match=f"ours.pt is missing. Put it in {cache}/weights"):
        find_weights("ours")
    with pytest.raises(MissingWeightsError, match=f"no weights file {tmp_path}/yolov8s.pt"):
        find_weights(f"{tmp_path}/yolov8s.pt")
    with pytest.raises(MissingWeightsError, match=f"config.json and model.safetensors in {tmp_path}/detr"):
        find_repository(f"{tmp_path}/detr")
    assert not hub


def test_a_download_into_an_unwritable_cache_blames_the_cache(cache):
    cache.touch()
    with pytest.raises(UserError, match=f"cache folder {cache} cannot be written"):
        find_weights("yolov8s")


def test_a_repository_in_reid_models_needs_both_files(models):
    folder = put(models / "facebook/dinov2-small/config.json").parent
    with pytest.raises(MissingWeightsError, match=f"model.safetensors is missing. Put it in {folder}"):
        find_repository("facebook/dinov2-small")
    put(folder / "model.safetensors")
    assert find_repository("facebook/dinov2-small") == folder


def test_a_repository_that_the_hub_lacks_says_where_to_put_it(python, models, hub):
    said = python(
        "from reid_plugin.vision.weights import *\n"
        "try: find_repository('absent/detr')\n"
        "except MissingWeightsError as error: print(error)"
    )
    assert "/absent/detr/resolve/main/config.json" in hub
    assert said.startswith("absent/detr is missing")
    assert said.endswith(f"Put its config.json and model.safetensors in {models}/absent/detr.\n")


@pytest.mark.parametrize("damage", ["empty", "web page", "noise", "truncated", "a list"])
@pytest.mark.parametrize(("network", "config"), [(Detector, DetectorConfig), (Embedder, EmbedderConfig)])
def test_a_corrupt_file_gives_one_message(network, config, damage, tmp_path, capfd):
    path = tmp_path / "bad.pt"
    torch.save([1, 2] if damage == "a list" else OSNet(WIDTHS["x0_25"]).state_dict(), path)
    contents = {
        "empty": b"",
        "web page": b"<html>Please log in</html>",
        "noise": np.random.default_rng(0).bytes(5000),
        "truncated": path.read_bytes()[:50_000],
    }
    put(path, contents.get(damage, path.read_bytes()))
    with pytest.raises(UserError, match=f"^{path} is not .*checkpoint.* Replace it, or name other weights.$"):
        network(config(weights=str(path)), "cpu")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("backend", ["yolo", "osnet"])
def test_code_in_a_checkpoint_is_not_run(backend, tmp_path, monkeypatch):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    monkeypatch.setattr("ultralytics.nn.tasks.SAFE_LOAD", False)
    torch.save({"model": Touch()}, tmp_path / "code.pt")
    with pytest.raises(UserError, match=r"code\.pt is not"):
        build_network(backend, tmp_path / "code.pt")
    assert not (tmp_path / "ran").exists()


def test_swapped_weights_are_refused(weights):
    with pytest.raises(UserError, match="is not an Ultralytics checkpoint"):
        Detector(DetectorConfig(weights=weights("osnet_x0_25_msmt17.pt")), "cpu")
    with pytest.raises(UserError, match="is not a whole OSNet checkpoint"):
        Embedder(EmbedderConfig(weights=weights("yolo11n-pose.pt")), "cpu")


@pytest.mark.parametrize(
    ("layout", "model", "message"),
    [
        ("yolo11n-cls.yaml", "ClassificationModel", "is not a YOLO detect or pose model"),
        ("yolo11n.yaml", "DetectionModel", "has no class named person"),
    ],
)
def test_yolo_weights_for_another_job_are_refused(layout, model, message, tmp_path):
    from ultralytics.nn import tasks

    torch.save({"model": getattr(tasks, model)(layout, nc=2, verbose=False)}, tmp_path / "other.pt")
    with pytest.raises(UserError, match=message):
        build_network("yolo", tmp_path / "other.pt")


@pytest.mark.parametrize(
    ("settings", "tensors", "cause"),
    [
        ("{", b"", "Expecting"),
        ('{"model_type": "vit"}', b"", "its model_type is vit"),
        (None, b"<html>Please log in</html>", "header"),
        (None, save({"layernorm.bias": torch.zeros(12)}), "tensors are missing"),
    ],
    ids=["bad config", "another model", "corrupt tensors", "too few tensors"],
)
def test_a_corrupt_repository_gives_one_message(settings, tensors, cause, tmp_path, capfd):
    tiny = json.dumps({"model_type": "dinov2", "hidden_size": 12, "num_hidden_layers": 1})
    folder = put(tmp_path / "dinov2" / "config.json", (settings or tiny).encode()).parent
    put(folder / "model.safetensors", tensors)
    with pytest.raises(UserError, match=f"^{folder} is not a whole dinov2 model .*{cause}.* Replace it"):
        Embedder(EmbedderConfig(weights=str(folder)), "cpu")
    assert capfd.readouterr() == ("", "")

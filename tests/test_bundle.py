"""Reading a bundle, and what a site's config makes of one. No network runs here."""

import hashlib
import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from reid_plugin import digests
from reid_plugin.bundle import MANIFEST, PAIRS, WEIGHTS, read_bundle, read_iranet
from reid_plugin.config import EmbedderConfig, HeadConfig, SiteConfig
from reid_plugin.config_file import load_config
from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.vision.describer import comparison, detector_finds_heads, fingerprint, site_heads
from reid_plugin.vision.embedder import Embedder, chosen_embedder, shaping
from reid_plugin.vision.iranet.model import IRANet
from reid_plugin.vision.weights import weights_digest
from tests.bundles import random_bundle

FORMAT_1 = """{
  "format": 1,
  "architecture": {
    "width": "x0_25", "body_height_px": 192, "body_width_px": 96, "head_px": 48,
    "head": true, "attention": true, "compare": "both", "head_weight": 0.15
  },
  "heads": {"locator": "pose", "weights": "yolo11n-pose.pt", "precision": "auto", "config_file": null},
  "heads_sha256": "869e83fcdffdc7371fa4e34cd8e51c838cc729571d1635e5141e3075e9319dc0",
  "weights_sha256": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
  "origin": {"dataset": "market1501", "fold": 0, "people": 751, "pictures": 12936, "epochs": 5, "start": "osnet"},
  "licence": "Research only."
}"""
"""Users hold such files. What is written here, and the test of it, must never change."""
FORMAT_1_STOCK = """{
  "format": 1,
  "embedder": {
    "backend": "osnet", "weights": "any.pth",
    "sha256": "e339656317a61b12c70d8473feed365bb36bed9654db4b536937fffd4177f5cf"
  },
  "pairs": {
    "method": "auto", "cameras": ["lobby", "Yard"],
    "fitted_on": {"dataset": "csv", "fold": 0, "people": 120, "pictures": 960},
    "sha256": "That of the file that FORMAT_1_TENSORS give"
  },
  "licence": "Research only."
}"""
FORMAT_1_SPACE = {
    "means": [[0.1, 0], [0, 0.2], [0.05, 0.1]],
    "reduction": [[1, 0.5], [-0.25, 2]],
    "site": [[1, 0], [0.5, 0.75], [0.5, 0.25]],
    "offsets": [[0.1, 0.2, 0], [0.2, 0.05, 0], [0, 0, 0.01]],
    "gains": [[1, 1.25, 1], [1.25, 0.8, 1], [1, 1, 0.9]],
    "pairs.0.1": [[1, 0.25], [0, 1], [0.75, 0.5]],
    "pairs.1.0": [[0.5, 1], [1, -0.5], [0.75, 0.5]],
    "curve": [8, 2, 3, -9],
}
FORMAT_1_TENSORS = {"settings": [0.15, 2.5], "thresholds": np.linspace(4, 0.3, 38)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return random_bundle(tmp_path_factory.mktemp("bundle")).folder


@pytest.fixture
def bundle(original, tmp_path, monkeypatch):
    monkeypatch.setenv("REID_MODELS", str(tmp_path))
    for name in ("yolo11n-pose.pt", "other-pose.pt", HeadConfig(locator="densepose").weights):
        (tmp_path / name).write_text(name)
    return shutil.copytree(original, tmp_path / "bundle")


def edit(folder, architecture=None, **fields):
    manifest = json.loads((folder / MANIFEST).read_text()) | fields
    manifest["architecture"] |= architecture or {}
    (folder / MANIFEST).write_text(json.dumps(manifest))


def put_pairs(folder, manifest, parts=("body",), **changes):
    tensors = FORMAT_1_TENSORS | {f"{part}.{name}": rows for part in parts for name, rows in FORMAT_1_SPACE.items()}
    save_file({name: np.array(rows, np.float32) for name, rows in (tensors | changes).items()}, folder / PAIRS)
    pairs = json.loads(FORMAT_1_STOCK)["pairs"] | {"sha256": weights_digest(folder / PAIRS)}
    (folder / MANIFEST).write_text(json.dumps(json.loads(manifest) | {"pairs": pairs}))


@pytest.fixture
def stock(tmp_path, monkeypatch):
    monkeypatch.setenv("REID_MODELS", str(tmp_path))
    (tmp_path / "any.pth").write_text("Weights.")
    (tmp_path / "stock").mkdir()
    put_pairs(tmp_path / "stock", FORMAT_1_STOCK)
    return tmp_path / "stock"


def site(bundle, text=""):
    (bundle.parent / "site.yaml").write_text(f"model: {bundle.name}\n{text}")
    return load_config(bundle.parent / "site.yaml")


def test_other_locator_weights_of_the_same_name_are_used_only_if_the_site_names_them(bundle):
    edit(bundle, heads_sha256=weights_digest(bundle.parent / "yolo11n-pose.pt"))
    assert site_heads(site(bundle))
    (bundle.parent / "yolo11n-pose.pt").write_text("trained further")
    with pytest.raises(UserError, match=r"is not the yolo11n-pose\.pt that .* was trained with"):
        site_heads(site(bundle))
    assert site_heads(site(bundle, "heads: {weights: yolo11n-pose.pt}"))


def test_format_1_keeps_its_manifest_its_tensors_and_its_stores(tmp_path):
    (tmp_path / MANIFEST).write_text(FORMAT_1)
    (tmp_path / WEIGHTS).touch()
    manifest = read_bundle(tmp_path).manifest
    assert manifest.model_dump(exclude_unset=True) == json.loads(FORMAT_1)
    tensors = IRANet(manifest.architecture).state_dict()
    listing = "\n".join(f"{name} {list(tensors[name].shape)}" for name in sorted(tensors))
    assert (len(tensors), hashlib.sha256(listing.encode()).hexdigest()[:16]) == (1904, "0c951fd58d4d5de0")
    assert shaping(EmbedderConfig(), tmp_path).endswith("b855 x0_25 (96, 192) 48 True True stretched bilinear")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "There is no bundle"),
        (lambda folder: (shutil.rmtree(folder), folder.touch()), "a bundle is a folder"),
        (lambda folder: (folder / MANIFEST).unlink(), "has no manifest.json"),
        (lambda folder: (folder / MANIFEST).write_text('{"format": 1, "archi'), "is damaged"),
        (lambda folder: (folder / MANIFEST).write_bytes(b"\xff\x00\xfe"), "is damaged"),
        (lambda folder: (folder / MANIFEST).write_text("[]"), "is damaged"),
        (lambda folder: edit(folder, format="one"), "is damaged"),
        (lambda folder: edit(folder, format=2, pairs=[]), "format 2.* Upgrade"),
        (lambda folder: edit(folder, {"head_px": 7}), r"damaged \(architecture.head_px"),
        (lambda folder: edit(folder, heads=None), "needs a locator"),
        (lambda folder: (folder / WEIGHTS).unlink(), "has no weights.safetensors"),
        (lambda folder: (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:-9]), "cut short or altered"),
    ],
)
def test_each_damage_is_named(bundle, damage, message):
    damage(bundle)
    with pytest.raises(UserError, match=message):
        read_bundle(bundle)


def spoil_a_number(folder):
    tensors = load_file(folder / WEIGHTS)
    tensors["body.necks.g.norm.weight"][0] = float("nan")
    save_file(tensors, folder / WEIGHTS)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (spoil_a_number, "not finite"),
        (lambda folder: edit(folder, {"width": "x0_5"}), "not of the architecture"),
        (lambda folder: (folder / WEIGHTS).write_text("No tensors."), "not of the architecture"),
    ],
)
def test_weights_that_match_their_digest_are_still_checked(bundle, damage, message, monkeypatch):
    monkeypatch.setenv("REID_CACHE", str(bundle.parent / "cache"))
    damage(bundle)
    edit(bundle, weights_sha256=weights_digest(bundle / WEIGHTS))
    with pytest.raises(UserError, match=message):
        Embedder(EmbedderConfig(precision="f32"), "cpu", bundle)


def test_the_locator_is_the_bundles_unless_the_site_names_another(bundle):
    edit(bundle, heads={"locator": "densepose", "weights": "mine.pkl"})
    assert site_heads(site(bundle)) == HeadConfig(locator="densepose", weights="mine.pkl")
    for text in ("{precision: f32}", "{locator: densepose, precision: f32}"):
        chosen = site_heads(site(bundle, f"heads: {text}"))
        assert chosen == HeadConfig(locator="densepose", weights="mine.pkl", precision="f32")
    moved = site_heads(site(bundle, "heads: {weights: ./moved.pkl}"))
    assert moved == HeadConfig(locator="densepose", weights=str(bundle.parent / "moved.pkl"))
    assert site_heads(site(bundle, "heads: {locator: pose}")) == HeadConfig()
    edit(bundle, {"compare": "body"})
    assert site_heads(site(bundle)) is None


def test_only_the_locators_own_pose_model_finds_heads_as_it_detects(bundle):
    assert detector_finds_heads(site(bundle, "detector: {weights: ./yolo11n-pose.pt}"))
    assert not detector_finds_heads(site(bundle, "detector: {weights: other-pose}"))
    assert not detector_finds_heads(site(bundle, "detector: {weights: yolo11n-pose}\nheads: {locator: densepose}"))


def test_what_a_site_cannot_mean_is_refused(bundle):
    with pytest.raises(UserError, match=r"embedder\.weights both choose"):
        site_heads(site(bundle, "embedder: {weights: osnet_x1_0_msmt17}"))
    with pytest.raises(UserError, match="only a bundle with an IRANet uses"):
        site_heads(SiteConfig(heads=HeadConfig(locator="pose")))
    edit(bundle, {"compare": "head"})
    with pytest.raises(UserError, match="compares heads alone"):
        site_heads(site(bundle))


def test_the_fingerprint_follows_all_that_shapes_vectors_and_no_name(bundle):
    first = fingerprint(site(bundle))
    bundle = bundle.rename(bundle.with_name("moved"))
    edit(bundle, {"head_weight": 0.2}, licence="Other words")
    assert fingerprint(site(bundle, "embedder: {precision: f32}\nheads: {weights: ./yolo11n-pose.pt}")) == first
    found = [fingerprint(site(bundle, f"heads: {{{text}}}")) for text in ("locator: densepose", "weights: other-pose")]
    for change in ({"head_px": 48}, {"body_width_px": 48}, {"compare": "body"}):
        edit(bundle, change)
        found.append(fingerprint(site(bundle)))
    (bundle / WEIGHTS).write_text("Others.")
    edit(bundle, weights_sha256=weights_digest(bundle / WEIGHTS))
    assert len({first, *found, fingerprint(site(bundle))}) == 7


def test_stores_that_osnet_filled_keep_their_fingerprint(tmp_path):
    (tmp_path / "any.pth").write_text("Weights.")
    assert fingerprint(SiteConfig(embedder=EmbedderConfig(weights=str(tmp_path / "any.pth")))) == "bd8c3702288f8c06"


def test_format_1_keeps_its_pair_metrics_and_their_meaning(stock, tmp_path):
    (tmp_path / WEIGHTS).touch()
    put_pairs(tmp_path, FORMAT_1, ("body", "head"))
    bodies, heads = np.float32([[1, 0], [0.6, 0.8], [0, 1]]), np.float32([[0, 1], [1, 0], [0, 0]])
    people, cameras, scores = Descriptions(bodies, heads), np.array([0, 1, -1]), []
    for folder in (stock, tmp_path):
        bundle = read_bundle(folder)
        assert bundle.manifest.model_dump(mode="json", exclude_unset=True) == json.loads(
            (folder / MANIFEST).read_text()
        )
        metrics = bundle.metrics()
        assert (metrics.own_pairs, metrics.threshold(0.01)) == ((("lobby", "Yard"),), pytest.approx(2, abs=1e-3))
        scores += metrics.similarities(people[:1], cameras[:1], people, cameras)[0].tolist()
    assert scores == pytest.approx([-0.125, -7.2, -3.356, -0.445, -7.953, -3.356], abs=1e-3)


def test_pair_metrics_change_the_comparison_and_not_the_fingerprint(bundle, stock):
    before = fingerprint(site(bundle))
    assert comparison(site(bundle)).metrics is None
    put_pairs(bundle, (bundle / MANIFEST).read_text())
    assert (fingerprint(site(bundle)), fingerprint(site(stock))) == (before, "bd8c3702288f8c06")
    found = [comparison(site(folder)) for folder in (bundle, stock)]
    assert [(each.head_weight, each.metrics.knows("yard")) for each in found] == [(0.5, True), (0, True)]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / PAIRS).unlink(), "has no pairs.safetensors"),
        (lambda folder: (folder / PAIRS).write_bytes((folder / PAIRS).read_bytes()[:-1]), "cut short or altered"),
        (lambda folder: put_pairs(folder, FORMAT_1_STOCK, ()), r"damaged \(body.means is missing"),
        (lambda folder: put_pairs(folder, FORMAT_1_STOCK, settings=[np.nan, 1]), "not finite"),
        (lambda folder: (folder / MANIFEST).write_text('{"format": 1, "embedder": {}}'), r"damaged \(embedder.backend"),
    ],
)
def test_damage_to_pair_metrics_is_named(stock, damage, message):
    damage(stock)
    with pytest.raises(UserError, match=message):
        comparison(site(stock))


def test_a_stock_embedder_is_the_named_file_wherever_it_lies(stock):
    moved = (stock.parent / "any.pth").rename(stock.parent / "dinov2 moved")
    (stock.parent / "any.pth").write_text("Trained further.")
    with pytest.raises(UserError, match=r"is not the any\.pth that the pair metrics in .* were fitted on"):
        fingerprint(site(stock))
    config = site(stock, f"embedder: {{weights: ./{moved.name}, precision: f32}}")
    assert site_heads(config) is None
    expected = EmbedderConfig(weights=str(moved), precision="f32", backend="osnet")
    assert chosen_embedder(config.embedder, config.model) == (expected, None)


def test_pair_metrics_alone_have_no_heads_no_network_and_one_backend(stock):
    with pytest.raises(UserError, match="only a bundle with an IRANet uses"):
        site_heads(site(stock, "heads: {locator: pose}"))
    with pytest.raises(UserError, match=r"is for any\.pth, and holds no network"):
        read_iranet(stock)
    with pytest.raises(UserError, match=r"is for osnet, and embedder\.backend is dinov2"):
        fingerprint(site(stock, "embedder: {backend: dinov2}"))


def test_settled_weights_are_hashed_once_and_again_when_they_change(bundle, monkeypatch):
    read, real = [], digests._read
    monkeypatch.setattr(digests, "SETTLED_S", -1)
    monkeypatch.setattr(digests, "_read", lambda path: read.append(path.name) or real(path))
    fingerprint(site(bundle)), comparison(site(bundle)), site_heads(site(bundle))
    assert sorted(read) == [WEIGHTS, "yolo11n-pose.pt"]
    (bundle / WEIGHTS).write_text("Others.")
    with pytest.raises(UserError, match="cut short or altered"):
        read_bundle(bundle)

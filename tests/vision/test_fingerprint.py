"""Golden fingerprints. Stores record them, so a changed value locks users out of their stores."""

import hashlib

import pytest

from reid_plugin.bundle import WEIGHTS, Architecture, Manifest, write_manifest
from reid_plugin.config import EmbedderConfig, HeadConfig, SiteConfig
from reid_plugin.vision.describer import fingerprint
from tests.bundles import ORIGIN


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("osnet_x1_0_msmt17.pt", "3181c2825f358965"),
        ("osnet_x1_0_msmt17_combineall.pth", "68110ba0ed8a856c"),
        ("person-reidentification-retail-0287.xml", "df4ec2568a291872"),
    ],
)
def test_fingerprint_of_published_weights_is_stable(shared, file_name, expected):
    assert fingerprint(SiteConfig(embedder=EmbedderConfig(weights=str(shared(f"models/{file_name}"))))) == expected


def test_fingerprint_of_dinov2_is_stable(tmp_path):
    for file_name in ("config.json", "model.safetensors"):
        (tmp_path / file_name).write_text(file_name)
    assert fingerprint(SiteConfig(embedder=EmbedderConfig(weights=str(tmp_path)))) == "7e973d494f5d1e56"


@pytest.mark.parametrize(
    ("compare", "locator", "expected"),
    [
        ("body", "pose", "88cdea41ddf20aa2"),
        ("both", "pose", "7457e5a4678265ab"),
        ("both", "densepose", "ec39f4ee62bd93f1"),
    ],
)
def test_fingerprint_of_iranet_is_stable(tmp_path, compare, locator, expected):
    for file_name in (WEIGHTS, "locator.pt"):
        (tmp_path / file_name).write_text(file_name)
    heads = HeadConfig(locator=locator, weights=str(tmp_path / "locator.pt"))
    manifest = Manifest(
        architecture=Architecture(compare=compare),
        heads=heads,
        weights_sha256=hashlib.sha256(WEIGHTS.encode()).hexdigest(),
        origin=ORIGIN,
        licence="None",
    )
    write_manifest(tmp_path, manifest)
    assert fingerprint(SiteConfig(model=tmp_path, heads=heads)) == expected


@pytest.mark.parametrize("changed_suffix", [".xml", ".bin"])
def test_fingerprint_of_ir_model_covers_both_files(tmp_path, changed_suffix):
    for suffix in (".xml", ".bin"):
        (tmp_path / f"model{suffix}").write_text(suffix)
    config = SiteConfig(embedder=EmbedderConfig(weights=str(tmp_path / "model.xml")))
    original_fingerprint = fingerprint(config)
    (tmp_path / f"model{changed_suffix}").write_text("changed")
    assert fingerprint(config) != original_fingerprint

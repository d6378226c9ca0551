"""A store that OSNet filled keeps OSNet when the config selects no embedder."""

import json
from contextlib import closing

import cv2
import pytest

from reid_plugin import ReID
from reid_plugin.bundle import read_bundle
from reid_plugin.cli import main
from reid_plugin.config import EmbedderConfig, SiteConfig
from reid_plugin.doctor.examination import examine
from reid_plugin.replay import job
from reid_plugin.serving.preflight import prepare_store, settled
from reid_plugin.stores.opening import open_store
from reid_plugin.vision.describer import fingerprint
from reid_plugin.vision.samples import sample_crops
from reid_plugin.vision.store_embedder import resolve_embedder, resolve_embedder_from_store
from tests.drawn import BlobDetector

OSNET = "osnet_x1_0_msmt17"
TRAINING_SPLIT_FINGERPRINT = "3181c2825f358965"
HUB_FINGERPRINT = "68110ba0ed8a856c"
"""What release 0.1.0 wrote with the weights that it downloaded."""


@pytest.fixture
def config_path(shared, tmp_path, monkeypatch):
    """Return a site's config that selects no embedder. Its store was filled by OSNet, and no Intel model is present."""
    models_directory = tmp_path / "models"
    models_directory.mkdir()
    for file_name in (f"{OSNET}.pt", "yolov8s.pt"):
        (models_directory / file_name).symlink_to(shared(f"models/{file_name}"))
    monkeypatch.setenv("REID_MODELS", str(models_directory))
    with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
        store.claim(TRAINING_SPLIT_FINGERPRINT)
    (tmp_path / "site.yaml").write_text("store: site.sqlite\nembedder: {precision: f32}\ndetector: {precision: f32}")
    return tmp_path / "site.yaml"


def test_resolve_embedder_selects_hub_osnet_without_local_weights(cache):
    config = resolve_embedder(SiteConfig(embedder=EmbedderConfig(precision="int8")), HUB_FINGERPRINT)
    assert config.embedder.model_dump() == {"weights": OSNET, "backend": "osnet", "precision": "int8"}
    assert not cache.exists()


@pytest.mark.parametrize("store_fingerprint", [HUB_FINGERPRINT, TRAINING_SPLIT_FINGERPRINT])
def test_resolve_embedder_selects_matching_local_osnet(shared, monkeypatch, store_fingerprint):
    monkeypatch.setenv("REID_MODELS", str(shared("models")))
    assert fingerprint(resolve_embedder(SiteConfig(), store_fingerprint)) == store_fingerprint


@pytest.mark.parametrize(
    ("settings", "store_fingerprint"),
    [
        ({}, None),
        ({}, "another embedder"),
        ({"embedder": {"weights": "person-reidentification-retail-0287"}}, HUB_FINGERPRINT),
        ({"embedder": {"backend": "intel"}}, HUB_FINGERPRINT),
        ({"model": "bundle"}, HUB_FINGERPRINT),
    ],
)
def test_resolve_embedder_keeps_other_configs(cache, settings, store_fingerprint):
    config = SiteConfig.model_validate(settings)
    assert resolve_embedder(config, store_fingerprint) is config


def test_resolve_embedder_from_store_reads_redis(cache, redis_url):
    assert resolve_embedder_from_store(SiteConfig(), redis_url) == SiteConfig()
    with closing(open_store(redis_url)) as store:
        store.claim(HUB_FINGERPRINT)
    assert resolve_embedder_from_store(SiteConfig(), redis_url).embedder.weights == OSNET


def test_resolve_embedder_from_store_does_not_create_store(tmp_path):
    assert resolve_embedder_from_store(SiteConfig(), str(tmp_path / "site.sqlite")) == SiteConfig()
    assert not list(tmp_path.iterdir())


def test_track_keeps_osnet(config_path, film, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "Detector", BlobDetector)
    video_path = film("lobby.mp4", 1, 10, red=(0, 1))
    assert main(["track", str(video_path), "--config", str(config_path), "--out", str(tmp_path / "run")]) == 0
    assert json.loads((tmp_path / "run/summary.json").read_text())["embedder"] == f"{OSNET} on OpenVINO f32"


def test_reid_keeps_osnet(config_path):
    with ReID(config=config_path) as reid:
        assert reid._link.describer.fingerprint == TRAINING_SPLIT_FINGERPRINT


def test_search_keeps_osnet(config_path, tmp_path, capsys):
    cv2.imwrite(tmp_path / "query.png", sample_crops(1, (64, 128), 0)[0])
    assert main(["search", str(tmp_path / "query.png"), "--crop", "--json", "--config", str(config_path)]) == 0
    assert json.loads(capsys.readouterr().out)["items"] == []


@pytest.mark.parametrize("has_video", [False, True])
def test_learn_writes_bundle_for_osnet(config_path, film, tmp_path, monkeypatch, has_video):
    monkeypatch.setattr(job, "Detector", BlobDetector)
    sources = [str(film("lobby.mp4", 1, 10, red=(0, 1)))] if has_video else []
    assert main(["learn", *sources, "--config", str(config_path), "--out", str(tmp_path / "bundle")]) == 0
    assert read_bundle(tmp_path / "bundle").manifest.embedder.weights == OSNET
    assert fingerprint(SiteConfig(model=tmp_path / "bundle")) == TRAINING_SPLIT_FINGERPRINT


def test_doctor_checks_osnet(config_path):
    findings = examine(config_path, None, None)
    report = "\n".join(str(next(findings)) for _ in ("config", "detector", "embedder", "store"))
    assert f"embedder: {OSNET} on OpenVINO f32" in report
    assert "tied to this embedder" in report


def test_prepare_store_returns_osnet_config_for_replicas(config_path):
    assert fingerprint(prepare_store(settled(config_path, in_cluster=False))) == TRAINING_SPLIT_FINGERPRINT

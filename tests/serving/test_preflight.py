import pytest

from reid_plugin.config import EmbedderConfig, ServingConfig, SiteConfig, StageConfig
from reid_plugin.errors import UserError
from reid_plugin.serving.preflight import check_gpus, network_stages, settled
from reid_plugin.vision.describer import check_fingerprint, fingerprint
from tests.bundles import random_bundle


def test_only_a_model_that_needs_heads_has_that_stage_and_its_gpus(tmp_path):
    serving = ServingConfig(head=StageConfig(replicas=3, gpus=0.5))
    plain = SiteConfig(serving=serving)
    assert list(network_stages(plain)) == ["detector", "embedder"]
    check_gpus(plain, 0)
    with pytest.raises(UserError, match=r"reserves 1\.5 GPUs"):
        check_gpus(SiteConfig(serving=serving, model=random_bundle(tmp_path).folder), 1)


def test_a_replica_refuses_weights_that_changed_while_the_service_ran(tmp_path):
    (tmp_path / "weights.pth").write_text("The first.")
    config = SiteConfig(embedder=EmbedderConfig(weights=str(tmp_path / "weights.pth")))
    expected = fingerprint(config)
    check_fingerprint(config, expected)
    (tmp_path / "weights.pth").write_text("Trained again.")
    with pytest.raises(UserError, match="not those that the service started with"):
        check_fingerprint(config, expected)


def test_each_association_needs_an_owner(write):
    assert (
        settled(write("a.yaml", "serving: {owners: 2, associations: 2}"), in_cluster=False).serving.layout == "chained"
    )
    with pytest.raises(UserError, match="Raise owners to 2"):
        settled(write("b.yaml", "serving: {associations: 2}"), in_cluster=False)

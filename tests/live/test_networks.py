import numpy as np
import pytest

from reid_plugin.config import EmbedderConfig, SiteConfig
from reid_plugin.live.cameras import NO_HEAD
from reid_plugin.live.networks import load_detector, load_embedder
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.samples import sample_crops, sample_scenes


@pytest.mark.parametrize("backend", ["intel", "osnet"])
def test_a_batch_gives_each_picture_what_it_gets_alone(shared, monkeypatch, backend):
    monkeypatch.setenv("REID_MODELS", str(shared("models")))
    config = SiteConfig(embedder=EmbedderConfig(backend=backend))
    scenes = [*sample_scenes(2, (320, 256), 0), *sample_scenes(1, (256, 192), 0), *sample_scenes(1, (320, 256), 1)]
    detector = Detector(config.detector)
    alone = [detector.find([scene])[0] for scene in scenes]
    assert all(map(len, alone))
    for batched in (detector.find(scenes), load_detector(config)(scenes)):
        assert all(map(np.array_equal, alone, batched, strict=True))

    crops = sample_crops(12, (64, 128), 0)
    cosines = np.array(load_embedder(config)([(crop, NO_HEAD) for crop in crops])) @ Embedder(config.embedder)(crops).T
    assert cosines.argmax(axis=1).tolist() == list(range(12))
    assert cosines.diagonal().min() > 0.85

import pickle

import cv2
import numpy as np
import pytest

from reid_plugin.config import HeadConfig
from reid_plugin.datasets import heads
from reid_plugin.datasets.heads import located_heads
from reid_plugin.errors import UserError


@pytest.fixture
def seen(monkeypatch, tmp_path):
    """Puts in a locator whose box is a picture's shade, with no head in black. Lists what it is given."""
    shades = []

    def locate(crops):
        shades.extend(int(crop.max()) for crop in crops)
        return np.array([[crop.max() or np.nan] * 4 for crop in crops], np.float32)

    monkeypatch.setenv("REID_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(heads, "CHUNK_SIZE", 3)
    monkeypatch.setattr(heads, "HeadLocator", lambda config, device: shades.append("loaded") or locate)
    return shades


@pytest.fixture
def config(tmp_path):
    (tmp_path / "pose.pt").write_text("one")
    return HeadConfig(weights=str(tmp_path / "pose.pt"))


@pytest.fixture
def paths(tmp_path):
    return [paint(tmp_path / f"{shade}.png", shade) for shade in range(8)]


def paint(path, shade):
    cv2.imwrite(str(path), np.full((8, 4, 3), shade, np.uint8))
    return path


def test_each_picture_is_located_once_in_any_order_or_company(seen, config, paths):
    progress = []
    first = located_heads([*paths[:5], paths[1]], config, progress=lambda *counts: progress.append(counts))
    np.testing.assert_array_equal(first[:, 0], [np.nan, 1, 2, 3, 4, 1])
    assert progress == [(3, 5), (5, 5)]
    assert (seen[0], sorted(seen[1:])) == ("loaded", [0, 1, 2, 3, 4])
    seen.clear()
    np.testing.assert_array_equal(located_heads(paths[::-1], config)[:, 3], [7, 6, 5, 4, 3, 2, 1, np.nan])
    assert located_heads(paths[2:4], config).tolist() == [[2] * 4, [3] * 4]
    assert located_heads([], config).shape == (0, 4)
    assert seen == ["loaded", 7, 6, 5]


def test_a_changed_picture_or_locator_is_not_served_from_the_cache(seen, config, paths, tmp_path):
    located_heads(paths, config)
    assert located_heads([paint(paths[1], 99)], config)[0, 0] == 99
    seen.clear()
    located_heads(paths[2:3], config.model_copy(update={"precision": "int8"}))
    located_heads(paths[2:3], config.model_copy(update={"locator": "densepose"}))
    (tmp_path / "pose.pt").write_text("two")
    located_heads(paths[2:3], config)
    assert seen == ["loaded", 2] * 3


def test_an_interrupted_run_keeps_its_chunks(seen, config, paths):
    def interrupted(function, chunks):
        yield pickle.loads(pickle.dumps(function))(chunks[0])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        located_heads(paths, config, spread=interrupted)
    seen.clear()
    located_heads(paths, config, spread=map)
    assert seen == ["loaded", 3, 4, 5, 6, 7]


def test_a_worker_with_other_weights_is_refused(seen, config, paths, tmp_path):
    def elsewhere(function, chunks):
        (tmp_path / "pose.pt").write_text("two")
        return map(function, chunks)

    with pytest.raises(UserError, match="not the same file on every machine"):
        located_heads(paths, config, spread=elsewhere)


@pytest.mark.parametrize("content", [None, b"", b"text"])
def test_a_bad_picture_is_named(seen, config, paths, content):
    paths[4].unlink() if content is None else paths[4].write_bytes(content)
    with pytest.raises(UserError, match=r"4\.png cannot be read"):
        located_heads(paths, config)


def test_a_cache_that_is_damaged_or_cannot_be_written_is_named(seen, config, paths, tmp_path, monkeypatch):
    located_heads(paths, config)
    next((tmp_path / "cache").rglob("*.boxes")).write_bytes(b"cut")
    with pytest.raises(UserError, match=r"boxes cannot be read\. Delete it"):
        located_heads(paths, config)
    monkeypatch.setenv("REID_CACHE", str(paths[0]))
    with pytest.raises(UserError, match="Set REID_CACHE"):
        located_heads(paths, config)

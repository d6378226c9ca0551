from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from benchmarks.heads import VIPER_XYXY, labelled_heads
from reid_plugin.boxes import iou
from reid_plugin.config import HeadConfig
from reid_plugin.errors import UserError
from reid_plugin.vision.heads.keypoints import heads_from_keypoints
from reid_plugin.vision.heads.locator import HeadLocator, cut_head, heads_in_crops, locator_fingerprint
from reid_plugin.vision.networks import build_network
from reid_plugin.vision.samples import photo

NOSE_TO_SHOULDERS = [(51, 22, 1), (53, 20, 1), (48, 20, 1), (56, 21, 1), (44, 21, 1), (64, 36, 1), (37, 37, 1)]
KEYPOINTS = np.array([NOSE_TO_SHOULDERS + [(0, 0, 0)] * 10], np.float32)
MAN_XYXY, HIS_HEAD_XYXY = (50, 398, 246, 904), (100, 398, 166, 475)


@pytest.fixture(scope="module")
def config(weights):
    return HeadConfig(weights=weights("yolo11n-pose.pt"), precision="f32")


@pytest.fixture(scope="module")
def locator(config):
    return HeadLocator(config, "cpu")


def test_pose_heads_match_the_labels_of_people_left_out_of_the_fit(locator, shared):
    crops, boxes, fitting = labelled_heads(shared("viper"))
    rows = np.flatnonzero(~fitting)[::2]
    heads = locator([crops[row] for row in rows])
    assert (iou(heads * VIPER_XYXY, boxes[rows]).diagonal() >= 0.7).mean() >= 0.8
    assert np.isfinite(heads).all(axis=1).mean() > 0.98  # Many are seen from behind.


@pytest.mark.parametrize("crop_xyxy", [MAN_XYXY, (10, 300, 250, 920), (50, 390, 220, 600)])
def test_the_head_is_found_in_tight_loose_and_partial_crops(locator, crop_xyxy):
    x1, y1, x2, y2 = crop_xyxy
    head = locator([photo("bus.jpg")[y1:y2, x1:x2]]) * np.tile([x2 - x1, y2 - y1], 2) + np.tile([x1, y1], 2)
    assert iou(head, np.array([HIS_HEAD_XYXY])) > 0.6


def test_crops_without_a_head_keep_their_rows(locator):
    x1, y1, x2, y2 = MAN_XYXY
    man = photo("bus.jpg")[y1:y2, x1:x2]
    crops = [man[250:], man[100:], man, np.zeros_like(man), man[:0], man[:1, :1], man[:2], man[:, :2]]
    heads = locator(crops)
    assert np.isnan(np.delete(heads, 2, axis=0)).all()
    assert ((heads[2] >= 0) & (heads[2] <= 1)).all()
    assert locator([]).shape == (0, 4)
    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_array_equal(np.concatenate([*threads.map(locator, [[crop] for crop in crops])]), heads)


def test_a_warm_start_does_not_import_torch(locator, config, python):
    script = """
import sys
from reid_plugin.config import HeadConfig
from reid_plugin.datasets.heads import HeadLocator
HeadLocator(HeadConfig.model_validate_json(sys.argv[1]), "cpu")
assert "torch" not in sys.modules
"""
    assert python(script, config.model_dump_json()) == ""


def test_a_detector_without_keypoints_is_refused(shared):
    with pytest.raises(UserError, match=r"yolov8s\.pt does not find COCO's 17 keypoints"):
        build_network("pose", shared("models/yolov8s.pt"))


def test_the_map_commutes_with_shifts_zooms_and_mirroring():
    x1, y1, x2, y2 = box = heads_from_keypoints(KEYPOINTS)[0]
    assert x1 < 44 < 56 < x2
    assert y1 < 20 < 22 < y2 < 37
    moved = heads_from_keypoints(KEYPOINTS * (3, 3, 1) + (500, 70, 0))
    np.testing.assert_allclose(moved[0], 3 * box + (500, 70, 500, 70), rtol=1e-5)
    mirrored = KEYPOINTS[:, [0, 2, 1, 4, 3, 6, 5, *range(7, 17)]] * (-1, 1, 1)
    np.testing.assert_allclose(heads_from_keypoints(mirrored)[0], (-x2, y1, -x1, y2), rtol=1e-5)


def test_one_ear_shows_a_head_but_blanked_keypoints_place_none():
    behind, hidden, blanked, unknown = people = KEYPOINTS.repeat(4, axis=0)
    behind[:4, 2] = hidden[:5, 2] = 0.1
    blanked[0], unknown[5] = 0, np.nan
    assert np.isnan(heads_from_keypoints(people)).sum(axis=1).tolist() == [0, 4, 4, 4]
    assert heads_from_keypoints(people[:0]).shape == (0, 4)


def test_a_head_that_is_mostly_outside_its_crop_or_tiny_is_not_visible():
    heads = np.array([[110, 45, 130, 70], [110, 35, 130, 55], [110, 60, 111, 61], [np.nan] * 4])
    fractions = heads_in_crops(heads, np.tile([100.0, 50, 140, 150], (4, 1)))
    np.testing.assert_allclose(fractions, [[0.25, 0, 0.75, 0.2], *[[np.nan] * 4] * 3])


def test_cut_head_takes_the_box_and_at_least_one_pixel():
    crop = np.random.default_rng(0).integers(1, 256, (100, 40, 3), np.uint8)
    np.testing.assert_array_equal(cut_head(crop, np.array([0.25, 0.1, 0.75, 0.3]), 20), crop[10:30, 10:30])
    np.testing.assert_array_equal(cut_head(crop, np.array([0, 0, 0.5, 0.1]), 64), cv2.resize(crop[:10, :20], (64, 64)))
    assert (cut_head(crop, np.ones(4), 8) == crop[-1, -1]).all()
    assert not cut_head(crop, np.full(4, np.nan), 8).any()


def test_the_fingerprint_follows_content_and_method_but_not_names_or_precision(tmp_path):
    def fingerprint(name, content, **settings):
        (tmp_path / name).write_text(content)
        return locator_fingerprint(HeadConfig(weights=str(tmp_path / name), **settings))

    assert fingerprint("a.pt", "one") == fingerprint("b.pt", "one", precision="int8")
    prints = [fingerprint("a.pt", "one"), fingerprint("a.pt", "two"), fingerprint("a.pt", "one", locator="densepose")]
    (tmp_path / "model.yaml").write_text("_BASE_: base.yaml")
    for base in ("VERSION: 1", "VERSION: 2"):
        (tmp_path / "base.yaml").write_text(base)
        prints.append(fingerprint("a.pt", "one", locator="detectron2", config_file=str(tmp_path / "model.yaml")))
    assert len(set(prints)) == 5

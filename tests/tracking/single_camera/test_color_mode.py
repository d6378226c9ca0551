import cv2
import numpy as np
import pytest

from reid_plugin.tracking.single_camera.color_mode import ColorModeDetector
from tests.tracking.single_camera.frames import (
    STEP_S,
    add_noise,
    get_final_versions,
    make_texture,
    render_frame,
    run_tracker,
)

HOSTS = pytest.mark.parametrize("host", ["frames", "crops"])


def convert_to_monochrome(image_bgr, gains_bgr=(1, 1, 1), offsets_bgr=(0, 0, 0)):
    luma = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY)[..., None]
    return (luma * np.array(gains_bgr) + offsets_bgr).round().clip(0, 255).astype(np.uint8)


def render_walkers(index):
    return render_frame((make_texture(1), 10 + index, 10), (make_texture(2), 150 + index, 40))


def embed_color_mode(crop_bgr):
    is_gray = (crop_bgr[..., 0] == crop_bgr[..., 2]).all()
    return np.eye(2, dtype=np.float32)[int(is_gray)]


@pytest.mark.parametrize(
    ("gains_bgr", "offsets_bgr"), [((1, 1, 1), (0, 0, 0)), ((1.1, 0.85, 1.1), (0, 0, 0)), ((1, 1, 1), (20, -5, 12))]
)
def test_update_detects_monochrome_in_first_crop_with_tint_and_noise(gains_bgr, offsets_bgr):
    detector = ColorModeDetector()
    detector.update(0, [add_noise(convert_to_monochrome(make_texture(1), gains_bgr, offsets_bgr), 3, seed=0)])
    assert detector.is_monochrome


def test_update_keeps_either_mode_between_thresholds():
    faint_bgr = make_texture(1, saturation=1.5)
    detector = ColorModeDetector()
    modes = []
    for time_s, crop_bgr in enumerate([faint_bgr, make_texture(1, saturation=0), faint_bgr, make_texture(1)]):
        detector.update(time_s, [crop_bgr])
        modes.append(detector.is_monochrome)
    assert modes == [False, True, True, False]


def test_update_keeps_color_mode_for_gray_crop_in_color_frame():
    gray_bgr = make_texture(1, saturation=0)
    detector = ColorModeDetector()
    detector.update(0, [gray_bgr], render_frame((gray_bgr, 10, 10))[0])
    assert not detector.is_monochrome


@pytest.mark.parametrize("level", [0, 128, 255])
def test_update_ignores_flat_crop_for_mode(level):
    detector = ColorModeDetector()
    detector.update(0, [make_texture(1)])
    detector.update(1, [np.full((128, 48, 3), level, np.uint8)])
    assert not detector.is_monochrome


def test_update_accepts_clipped_crops_after_max_flash_s():
    detector = ColorModeDetector()
    detector.update(0, [make_texture(1)])
    crops_bgr = [make_texture(1), np.full((128, 48, 3), 255, np.uint8)]
    assert [detector.update(time_s, crops_bgr)[1] for time_s in (1, 1.5, 2.5, 6)] == [False, False, True, True]


@HOSTS
def test_tracker_cuts_tracklets_at_each_mode_switch(host):
    frames = [render_walkers(index) for index in range(45)]
    frames[15:30] = [(convert_to_monochrome(frame_bgr), detections) for frame_bgr, detections in frames[15:30]]
    tracklets = get_final_versions(run_tracker(frames, host, embed_color_mode))
    spans = [(tracklet.points["frame"][0], tracklet.points["frame"][-1]) for tracklet in tracklets]
    assert spans == [(0, 14)] * 2 + [(15, 29)] * 2 + [(30, 44)] * 2
    assert [tracklet.is_monochrome for tracklet in tracklets] == [False] * 2 + [True] * 2 + [False] * 2
    assert [tracklet.vector.tolist() for tracklet in tracklets] == [[1, 0]] * 2 + [[0, 1]] * 2 + [[1, 0]] * 2


@HOSTS
def test_tracker_does_not_embed_flash(host):
    frames = [render_walkers(index) for index in range(12)]
    frames[2:7] = [(np.full_like(frame_bgr, 252), detections) for frame_bgr, detections in frames[2:7]]
    tracklets = get_final_versions(run_tracker(frames, host, embed_color_mode))
    assert [tracklet.vector.tolist() for tracklet in tracklets] == [[1, 0]] * 2
    assert [tracklet.end_s for tracklet in tracklets] == [11 * STEP_S] * 2

"""Synthetic frames with textured figures, and drivers for the trackers of all hosts."""

import cv2
import numpy as np

from reid_plugin.camera.tracker import CameraTracker
from reid_plugin.records import Detections

STEP_S = 0.16
FIGURE_SIZE_WH = (48, 128)


def make_texture(seed, size_wh=FIGURE_SIZE_WH, saturation=25.0):
    """Return a smooth random BGR image whose channels deviate from its luma by about `saturation` levels."""
    rng = np.random.default_rng(seed)
    grid_size = (size_wh[1] // 10, size_wh[0] // 10)
    cells = rng.uniform(40, 190, (*grid_size, 1)) + rng.normal(0, saturation, (*grid_size, 3))
    return cv2.resize(cells, size_wh, interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)


BACKGROUND_BGR = make_texture(1000, (320, 200), saturation=8)


def render_frame(*figures):
    """Return a frame and its detections. Each figure is (image_bgr, x, y), and later ones occlude earlier ones."""
    frame_bgr, boxes_xyxy = BACKGROUND_BGR.copy(), []
    for image_bgr, x, y in figures:
        height, width = image_bgr.shape[:2]
        frame_bgr[y : y + height, x : x + width] = image_bgr
        boxes_xyxy.append((x, y, x + width, y + height))
    boxes_xyxy = np.array(boxes_xyxy, np.float32).reshape(-1, 4)
    return frame_bgr, Detections(boxes_xyxy, np.full(len(boxes_xyxy), 0.85, np.float32))


def add_noise(image_bgr, deviation, seed):
    noise = np.random.default_rng(seed).standard_normal(image_bgr.shape, np.float32)
    return (image_bgr + deviation * noise).clip(0, 255).astype(np.uint8)


def run_tracker(frames, host="frames", embed=lambda crop_bgr: np.ones(2, np.float32)):
    """Track (frame_bgr, detections) pairs, `STEP_S` apart, and return every tracklet version in the order sent.

    With `host="crops"`, a second tracker gets only the crops that the first samples, as the site does from `ReID`.
    """
    first, second = CameraTracker("lobby", "run"), CameraTracker("lobby", "run", trusts_hints=True)
    tracker = first if host == "frames" else second
    tracklets = []
    for index, (frame_bgr, detections) in enumerate(frames):
        sighting = first.look(index, index * STEP_S, frame_bgr, detections)
        if host == "crops":
            number_by_row = {row: number for number, row in sighting.rows.items()}
            numbers = [number_by_row.get(row) for row in range(len(detections.scores))]
            crop_by_number = {crop.number: crop.image_bgr for crop in sighting.crops}
            crops_bgr = [crop_by_number.get(number) for number in numbers]
            sighting = second.look_at_crops(index, index * STEP_S, frame_bgr.shape[1], detections, crops_bgr, numbers)
        tracklets += tracker.describe(sighting, [embed(crop.image_bgr) for crop in sighting.crops])
    return tracklets + tracker.end()


def get_final_versions(tracklets):
    """Return the last version of each tracklet, ordered by number."""
    by_number = {tracklet.key.number: tracklet for tracklet in tracklets}
    return [by_number[number] for number in sorted(by_number)]

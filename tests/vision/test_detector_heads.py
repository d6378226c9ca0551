import numpy as np

from reid_plugin.boxes import iou
from reid_plugin.camera.tracker import CameraTracker
from reid_plugin.config import DetectorConfig, HeadConfig
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.heads.locator import HeadLocator
from reid_plugin.vision.samples import photo


def test_a_pose_detector_finds_the_heads_that_the_locator_finds_in_its_crops(weights):
    pose = {"weights": weights("yolo11n-pose.pt"), "precision": "f32"}
    detector = Detector(DetectorConfig(**pose, min_score=0.7), "cpu", with_keypoints=True)
    found = detector(photo("bus.jpg"), 320)
    sighting = CameraTracker("street", "run").look(0, 0, photo("bus.jpg"), found)
    crops = sighting.crops[::-1]
    located = HeadLocator(HeadConfig(**pose), "cpu")([crop.image_bgr for crop in crops])
    overlaps = iou(100 * sighting.head_boxes(found, crops), 100 * located).diagonal()
    assert (overlaps > 0.8).tolist() == [False, True, True], "The first one's head is outside the photo."
    assert detector(np.zeros_like(photo("bus.jpg")), 320).head_boxes.shape == (0, 4)

import shutil

import cv2
import numpy as np
import pytest
import torch

from reid_plugin.boxes import iou
from reid_plugin.config import DetectorConfig
from reid_plugin.records import Detections
from reid_plugin.vision.detector import Detector, detect_with
from reid_plugin.vision.networks import build_network
from reid_plugin.vision.samples import PEOPLE_XYXY, photo
from reid_plugin.vision.weights import find_repository

DETR = "facebook/detr-resnet-50"
ON_THE_BUS_STOP = np.array([box for name, box in PEOPLE_XYXY if name == "bus.jpg"], np.float32)


@pytest.fixture(scope="module")
def detr():
    return Detector(DetectorConfig(weights=DETR, precision="f32"), "cpu")


def assert_same_people(found, boxes_xyxy, scores):
    assert len(found.scores) == len(scores) >= 2
    overlaps = iou(boxes_xyxy, found.boxes_xyxy)
    assert overlaps.max(axis=1).min() > 0.9  # Ours are the mean of the boxes that they suppress.
    np.testing.assert_allclose(found.scores[overlaps.argmax(axis=1)], scores, atol=0.002)


@pytest.mark.parametrize("name", ["yolov8s.pt", "yolo11n-pose.pt"])
def test_yolo_finds_what_ultralytics_does(name, weights):
    from ultralytics import YOLO

    detector, theirs = Detector(DetectorConfig(weights=weights(name), precision="f32"), "cpu"), YOLO(weights(name))
    for picture, size_wh in (("bus.jpg", (256, 320)), ("bus.jpg", (480, 640)), ("zidane.jpg", (416, 224))):
        image, size_px = cv2.resize(photo(picture), size_wh), max(size_wh)
        boxes = theirs.predict(image, imgsz=size_px, conf=0.35, iou=0.6, classes=[0], device="cpu")[0].boxes
        (rows,) = detector.find([image])
        rows = rows[rows[:, 4] >= 0.35]
        assert_same_people(Detections(rows[:, :4], rows[:, 4]), boxes.xyxy.numpy(), boxes.conf.numpy())


def test_doubt_is_discounted_only_where_it_comes_from_shrinking_the_picture():
    def find(fitted_bgr):
        assert fitted_bgr.shape == (192, 448, 3)
        return np.array([(0, 0, 9, height, 0.3) for height in (8, 32, 100)], np.float32)

    found = detect_with(find, DetectorConfig(min_score=0.3), np.zeros((1080, 1920, 3), np.uint8), 448)
    np.testing.assert_allclose(found.boxes_xyxy[:, 3], [45, 180, 562.5])
    np.testing.assert_allclose(found.scores, [0.3, 6 / 13, 0.3], rtol=1e-6)


def test_detr_finds_what_transformers_does(detr):
    from torchvision.ops import nms
    from transformers import DetrForObjectDetection, DetrImageProcessor

    model, processor = DetrForObjectDetection.from_pretrained(find_repository(DETR)), DetrImageProcessor()
    for picture, size_wh in (("bus.jpg", (352, 480)), ("zidane.jpg", (576, 320))):
        image = cv2.resize(photo(picture), size_wh)
        with torch.inference_mode():
            outputs = model(**processor(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), do_resize=False, return_tensors="pt"))
        (theirs,) = processor.post_process_object_detection(outputs, 0.35, [size_wh[::-1]])
        people = theirs["labels"] == model.config.label2id["person"]
        boxes, scores = theirs["boxes"][people], theirs["scores"][people]
        kept = nms(boxes, scores, 0.6)
        assert_same_people(detr(image, max(size_wh) * 2 // 3), boxes[kept].numpy(), scores[kept].numpy())


@pytest.mark.parametrize("name", ["yolov8s.pt", DETR])
def test_boxes_are_in_the_pictures_own_pixels_at_the_chosen_precision(name, weights):
    detector = Detector(DetectorConfig(weights=weights(name)), "cpu")
    for size_px in (300, 352):
        found = detector(photo("bus.jpg"), size_px)
        assert iou(ON_THE_BUS_STOP, found.boxes_xyxy).max(axis=1).min() > 0.8
        assert ((found.boxes_xyxy >= 0) & (found.boxes_xyxy <= [810, 1080] * 2)).all()


@pytest.mark.parametrize("shape", [(360, 640), (1, 1), (3, 2000), (721, 33)])
@pytest.mark.parametrize("name", ["yolov8s.pt", DETR])
def test_a_blank_picture_of_any_shape_holds_nobody(name, shape, weights):
    detector = Detector(DetectorConfig(weights=weights(name), precision="f32"), "cpu")
    found = detector(np.full((*shape, 3), 90, np.uint8), 320)
    assert (found.boxes_xyxy.shape, found.scores.shape) == ((0, 4), (0,))


def test_a_path_that_ultralytics_would_rewrite_loads(weights, tmp_path):
    path = shutil.copyfile(weights("yolo11n-pose.pt"), tmp_path / "O'Neill's yolov5n.pth")
    assert build_network("yolo", path)(torch.zeros(1, 64, 64, 3)).shape == (1, 8 * 8 + 4 * 4 + 2 * 2, 5)

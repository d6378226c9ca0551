import cv2
import numpy as np
import pytest

from reid_plugin.camera.sampler import crop_weights
from reid_plugin.camera.tracker import PICTURE_HEIGHT_PX, CameraTracker
from reid_plugin.records import Detections, TrackKey


def found(*boxes):
    return Detections(np.array(boxes, np.float32), np.full(len(boxes), 0.85, np.float32))


def test_a_covered_or_cut_person_weighs_less():
    near, behind, at_side = (100, 100, 200, 400), (150, 100, 250, 380), (0, 100, 50, 400)
    assert crop_weights(found(near, behind, at_side), 640) == pytest.approx([1, 0.25, 0.5])


def test_a_tracklet_keeps_every_box_and_the_mean_of_a_few_crops():
    tracker, image = CameraTracker("lobby", "run"), np.full((480, 640, 3), (200, 30, 30), np.uint8)
    given = []
    for frame in range(250):
        sighting = tracker.look(frame, frame / 25, image, found((100, 100, 200, 400)))
        vectors = [np.eye(2, dtype=np.float32)[len(given) % 2] for _ in sighting.crops]
        given += vectors
        tracker.describe(sighting, vectors)
    (tracklet,) = tracker.finish(249, 9.96)
    assert (tracklet.key, tracklet.ended) == (TrackKey("lobby", "run", 1), True)
    assert tracklet.points["frame"].tolist() == list(range(250))
    assert 8 <= len(given) <= 25
    assert tracklet.vector == pytest.approx(np.mean(given, axis=0), abs=1e-5)
    picture = cv2.imdecode(np.frombuffer(tracklet.picture_jpeg, np.uint8), cv2.IMREAD_COLOR)
    assert len(picture) == PICTURE_HEIGHT_PX
    assert picture.mean(axis=(0, 1)) == pytest.approx((200, 30, 30), abs=3)
    assert tracker.finish(249, 9.96) == []


def test_glances_fill_in_boxes_and_start_nothing():
    tracker, image = CameraTracker("lobby", "run"), np.zeros((480, 640, 3), np.uint8)
    for frame in range(9):
        if frame % 4:
            tracker.glance(frame, frame / 25, found((400, 100, 500, 400), (105, 100, 205, 400)))
        else:
            sighting = tracker.look(frame, frame / 25, image, found((100, 100, 200, 400)))
            tracker.describe(sighting, [np.ones(1)] * len(sighting.crops))
    (tracklet,) = tracker.finish(8, 0.32)
    assert tracklet.points["box_xyxy"][:, 0].tolist() == [100, 105, 105, 105, 100, 105, 105, 105, 100]


def test_crops_outlive_a_reused_frame_buffer():
    image = np.full((480, 640, 3), 9, np.uint8)
    (crop,) = CameraTracker("lobby", "run").look(0, 0, image, found((100, 100, 200, 400))).crops
    image[:] = 0
    assert (crop.image_bgr == 9).all()


def test_only_those_in_the_last_look_stay_until_the_last_frame():
    tracker, image = CameraTracker("lobby", "run"), np.zeros((480, 640, 3), np.uint8)
    stays, leaves = (100, 100, 200, 400), (400, 100, 500, 400)
    for frame, boxes in ((0, [stays, leaves]), (4, [stays])):
        sighting = tracker.look(frame, frame / 25, image, found(*boxes))
        tracker.describe(sighting, [np.ones(1)] * len(sighting.crops))
    assert [tracklet.points["frame"].tolist() for tracklet in tracker.finish(7, 0.28)] == [[0, 4, 7], [0]]

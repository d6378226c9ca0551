"""The adapters behind the real supervision, BoxMOT and Norfair. Of the drawn people, white is a dog."""

import numpy as np
import pytest
import supervision as sv

from reid_plugin.errors import UserError
from reid_plugin.integrations import label
from reid_plugin.integrations import supervision as adapter
from tests.drawn import scene

FPS = 10
MISSING = "pip install --no-deps --ignore-requires-python --group trackers"


def frames(start_s, colours):
    """Each picture with its time, and its rows of box, score and class."""
    for frame in range(3 * FPS):
        image, boxes = scene(**dict.fromkeys(colours, frame / FPS))
        kinds = [16 * (colour == "white") for colour in colours]
        yield start_s + frame / FPS, image, np.c_[boxes, [0.9] * len(boxes), kinds].astype(np.float32)


def with_supervision(camera, shown):
    tracker = pytest.importorskip("trackers", reason=MISSING).ByteTrackTracker(frame_rate=FPS)
    for time_s, image, rows in shown:
        found = tracker.update(sv.Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int)))
        found = adapter.identify(camera, image, found, time=time_s)
        sv.LabelAnnotator().annotate(image, found, adapter.labels(found))
    return adapter.labels(found[np.argsort(found.xyxy[:, 1])])


def with_boxmot(camera, shown):
    tracker = pytest.importorskip("boxmot", reason=MISSING).ByteTrack()
    from reid_plugin.integrations.boxmot import identify

    for time_s, image, rows in shown:
        tracks = tracker.update(rows, image)
        answers = identify(camera, image, tracks, time=time_s)
    return [label(answers[row]) for row in np.argsort(np.asarray(tracks)[:, 1])]


def with_norfair(camera, shown):
    norfair = pytest.importorskip("norfair", reason=MISSING)
    from reid_plugin.integrations.norfair import identify

    tracker = norfair.Tracker("iou", 0.7)
    for time_s, image, rows in shown:
        objects = tracker.update([norfair.Detection(row[:4].reshape(2, 2), label=int(row[5])) for row in rows])
        answers = identify(camera, image, objects, time=time_s)
    return [label(answers[row]) for row in np.argsort([each.estimate[0, 1] for each in objects])]


@pytest.mark.parametrize("host", [with_supervision, with_boxmot, with_norfair])
def test_people_are_known_in_the_next_camera_and_a_dog_is_left_alone(reid, host):
    red, green, blue, dog = host(reid.camera("lobby"), frames(0, ["red", "green", "blue", "white"]))
    assert ({red, green, blue}, dog) == ({"#1", "#2", "#3"}, "")
    assert host(reid.camera("yard"), frames(10, ["blue", "red"])) == [red, blue]
    assert host(reid.camera("yard"), frames(20, [])) == []


def test_detections_without_a_tracker_and_with_other_classes(reid):
    for time_s, image, rows in frames(0, ["red", "green"]):
        found = sv.Detections(rows[:, :4], data={"class_name": np.array(["Worker", "robot"])})
        answered = adapter.identify(reid.camera("lobby"), image, found, time=time_s, classes="worker")
    assert answered["identity"].tolist() == [1, None]
    assert "identity" not in found.data
    with pytest.raises(UserError, match=r"reid\.camera"):
        adapter.identify(reid, image, found)

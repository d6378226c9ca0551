"""`attach`, on Ultralytics' own loaders, trackers and results. The people are drawn, and white is a dog."""

import json

import numpy as np
import pytest
from ultralytics.utils.plotting import Annotator

from reid_plugin.errors import UserError
from tests.drawn import colour_of, scene
from tests.integrations.yolo import find_drawn, scripted_yolo

OPTIONS = {"tracker": "bytetrack.yaml", "verbose": False}


def by_colour(result):
    crops = (result.orig_img[y1:y2, x1:x2] for x1, y1, x2, y2 in result.boxes.xyxy.int().tolist())
    return dict(zip(map(colour_of, crops), result.identities, strict=True))


@pytest.mark.parametrize("has_tracked", [False, True])
def test_frame_by_frame_with_labels_in_the_plot(reid, has_tracked, monkeypatch):
    model = scripted_yolo(find_drawn)

    def step(frame):
        image = scene(**dict.fromkeys(["red", "green", "white"], frame / 10))[0]
        return model.track(image, persist=True, **OPTIONS)[0]

    if has_tracked:
        step(0)
    attachment = reid.attach(model, camera="lobby", fps=10)
    *_, result = map(step, range(20))
    assert by_colour(result) == {"red": 1, "green": 2, "white": None}
    assert (result[1:].identities, result.cpu().numpy().identities) == ([2, None], [1, 2, None])
    assert [row["identity"] for row in json.loads(result.to_json())] == [1, 2, None]
    assert [(track.camera, track.track_id) for track in reid.tracks()] == [("lobby", 1), ("lobby", 2)]

    written = []
    monkeypatch.setattr(Annotator, "box_label", lambda _, box, label, **__: written.append(label))
    result.plot(conf=False)
    assert sorted(written) == ["id:1 person #1", "id:2 person #2", "id:3 dog"]
    attachment.detach()
    assert not hasattr(step(20), "identities")


def test_each_video_is_a_camera_with_its_own_times(reid, film):
    videos = film("lobby.mp4", 2, 10, red=(0, 2), green=(0, 2)), film("yard.mp4", 2, 10, green=(0, 2), blue=(0, 2))
    reid.attach(model := scripted_yolo(find_drawn))
    lobby, yard = (by_colour(model.track(video, **OPTIONS)[-1]) for video in videos)
    assert (lobby, yard) == ({"red": 1, "green": 2}, {"green": 2, "blue": 3})
    assert {(track.camera, track.start, track.end) for track in reid.tracks()} == {("lobby", 0, 1.9), ("yard", 0, 1.9)}


def test_several_streams_in_one_call(reid, film, write):
    videos = film("a.mp4", 2, 10, red=(0, 2), green=(0, 2)), film("b.mp4", 2, 10, green=(0, 2), blue=(0, 2))
    streams = write("site.streams", "\n".join(map(str, videos)))
    reid.attach(model := scripted_yolo(find_drawn), camera=["lobby", "yard"])
    lobby, yard = map(by_colour, model.track(str(streams), stream_buffer=True, **OPTIONS)[-2:])
    assert lobby["green"] == yard["green"]
    assert {*lobby.values(), *yard.values()} == {1, 2, 3}
    assert {track.camera for track in reid.tracks()} == {"lobby", "yard"}


def test_mistakes_and_a_model_that_outlives_the_plugin(reid):
    image = np.zeros((64, 64, 3), np.uint8)
    with pytest.raises(UserError, match="an Ultralytics model"):
        reid.attach("yolo11n.pt")
    reid.attach(model := scripted_yolo(find_drawn, {0: "cat", 1: "dog"}))
    with pytest.raises(UserError, match="found cat, dog"):
        model(image, verbose=False)
    reid.attach(model, classes="cat")
    assert model(image, verbose=False)[0].identities == []
    reid.close()
    assert not hasattr(model(image, verbose=False)[0], "identities")

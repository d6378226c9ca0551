import csv
from collections import defaultdict

import av
import numpy as np
import pytest

from reid_plugin.boxes import iou
from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS, DetectorConfig, EmbedderConfig
from reid_plugin.demo_scene import write_scene
from reid_plugin.errors import UserError
from reid_plugin.metric.vectors import unit
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.embedder import Embedder


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene") / "new folder")


@pytest.fixture(scope="module")
def truth(scene):
    """Boxes by camera and frame, then by identity."""
    boxes = defaultdict(dict)
    with scene.truth.open() as file:
        for row in csv.DictReader(file):
            boxes[row["camera"], int(row["frame"])][row["identity"]] = [int(row[k]) for k in ("x1", "y1", "x2", "y2")]
    return boxes


@pytest.fixture(scope="module")
def stills(scene, truth):
    """One frame a second, as camera, picture and boxes by identity."""
    found = []
    for camera, path in scene.videos.items():
        with av.open(path) as video:
            frames = enumerate(video.decode(video=0))
            found += [
                (camera, frame.to_ndarray(format="bgr24"), truth[camera, i]) for i, frame in frames if i % 25 == 5
            ]
    return found


def test_two_views_show_everybody_together_and_in_another_order(scene, truth):
    orders = set()
    for camera, path in scene.videos.items():
        with av.open(path) as video:
            stream = video.streams.video[0]
            codec = stream.codec_context
            assert (codec.name, codec.width, codec.height) == ("h264", 640, 360)
            assert (stream.average_rate, stream.frames) == (25, 200)
        assert sum(len(truth[camera, frame]) == scene.people for frame in range(200)) >= 25
        orders.add(tuple(dict.fromkeys(identity for frame in range(200) for identity in truth[camera, frame])))
    assert (scene.people, len(orders)) == (3, 2)


def test_the_scene_is_the_same_every_time(scene, tmp_path):
    write_scene(tmp_path)
    for path in (scene.truth, *scene.videos.values()):
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()


def test_an_unwritable_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="file/demo cannot be written"):
        write_scene(tmp_path / "file" / "demo")


@pytest.mark.parametrize("weights", ["yolov8s.pt", "facebook/detr-resnet-50"])
def test_detectors_find_the_people(weights, stills, shared):
    detector = Detector(DetectorConfig(weights=weights if "/" in weights else str(shared(f"models/{weights}"))), "cpu")
    for _, image, boxes in stills:
        found = detector(image, 320).boxes_xyxy
        inside = found[(found[:, 0] > 10) & (found[:, 2] < 630)]
        overlaps = iou(np.array(list(boxes.values()), np.float32).reshape(-1, 4), found)
        assert (overlaps.max(axis=1, initial=0) > 0.6).all()
        assert len(inside) <= len(boxes)


@pytest.mark.parametrize(
    "weights", [f"{DEFAULT_EMBEDDER_WEIGHTS}.xml", "osnet_x1_0_msmt17.pt", "facebook/dinov2-small"]
)
def test_embedders_tell_the_people_apart_across_views(weights, stills, shared):
    embedder = Embedder(EmbedderConfig(weights=weights if "/" in weights else str(shared(f"models/{weights}"))), "cpu")
    crops = defaultdict(list)
    for camera, image, boxes in stills:
        for identity, (x1, y1, x2, y2) in boxes.items():
            if x1 > 0 and x2 < 640:
                crops[camera, identity].append(image[y1:y2, x1:x2])
    vectors = unit(np.array([embedder(views).mean(axis=0) for views in crops.values()]))
    identities = [identity for _, identity in crops]
    cosines, same = vectors @ vectors.T, np.equal.outer(identities, identities)
    assert len(crops) == 6
    assert cosines[same].min() > cosines[~same].max() + 0.05

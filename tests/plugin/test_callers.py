"""What ordinary callers give to `update`."""

import numpy as np
import pytest
import torch

from reid_plugin import ReID
from reid_plugin.errors import UserError
from tests.drawn import identities, scene

IMAGE, BOXES = scene(red=0, green=0)


@pytest.fixture
def camera(drawn_networks):
    with ReID(wait=True) as reid:
        yield reid.camera("lobby")


@pytest.mark.parametrize(
    "given",
    [
        (IMAGE, BOXES.tolist(), [1, 2]),
        (IMAGE, BOXES.astype(int), np.float32([[1], [2]])),
        (torch.from_numpy(IMAGE), torch.tensor(BOXES, requires_grad=True), torch.tensor([1, 2])),
        (IMAGE, list(torch.tensor(BOXES, dtype=torch.bfloat16)), ["a", "b"]),
        (IMAGE, BOXES, None),
        (IMAGE, BOXES, [-1, float("nan")]),
        (IMAGE, BOXES, [5, 5]),
        (np.dstack([IMAGE, IMAGE[..., 0]]), BOXES, [1, None]),
        (IMAGE, BOXES - np.array([15, 0, 0, 0]), [1, 2]),
    ],
)
def test_every_usual_form_gives_the_same_answers(camera, given):
    for _ in range(50):
        answers = camera.update(*given)
    assert identities(answers) == [1, 2]


def test_grey_images_empty_frames_and_boxes_outside(camera):
    for nobody in (None, [], np.empty((0, 4)), torch.empty(0)):
        assert camera.update(IMAGE, nobody) == []
    for _ in range(50):
        answers = camera.update(IMAGE.max(axis=2), [[400, 0, 450, 90], BOXES[0]], [1, 2])
    assert [(answer.identity, answer.status) for answer in answers] == [(None, "pending"), (1, "provisional")]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"boxes_xyxy": BOXES / 320}, "expected pixels, found normalised coordinates"),
        ({"boxes_xyxy": np.ones((2, 6))}, r"expected shape \(n, 4\), found \(2, 6\)"),
        ({"boxes_xyxy": [[100, 100, 24, 60]] * 2}, "not a point and a size"),
        ({"track_ids": [1]}, r"expected shape \(2,\), one for each box, found \(1,\)"),
        ({"image_bgr": None}, "Check that the frame was read"),
        ({"image_bgr": IMAGE.transpose(2, 0, 1)}, r"found \(3, 280, 320\)"),
        ({"image_bgr": IMAGE / 255}, "expected uint8, found float64"),
        ({"scores": [90, 80]}, "from 0 to 1, found 90"),
        ({"time": 1.7e12}, "milliseconds"),
        ({"keypoints": np.ones((2, 5, 3))}, r"expected shape \(2, 17, 3\)"),
    ],
)
def test_a_mistake_says_what_was_expected_and_found(camera, change, words):
    with pytest.raises(UserError, match=words):
        camera.update(**{"image_bgr": IMAGE, "boxes_xyxy": BOXES, "track_ids": [1, 2]} | change)
    assert len(camera.update(IMAGE, BOXES)) == 2


def test_a_forked_child_is_told_to_make_its_own(camera, monkeypatch):
    with monkeypatch.context() as child:
        child.setattr("os.getpid", lambda: 0)
        with pytest.raises(UserError, match="another process"):
            camera.update(IMAGE, BOXES)

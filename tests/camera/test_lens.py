import numpy as np
import pytest

from reid_plugin.camera.lens import Lens
from reid_plugin.config import DetectorConfig

WALL = np.zeros((288, 360, 3), np.uint8)


def test_at_a_higher_rate_every_frame_is_detected_and_glances_get_the_lean_picture():
    lens = Lens((360, 288), DetectorConfig(per_second=1000))
    aims = [lens.aim(frame / 25, WALL, pytest.fail) for frame in range(5)]
    assert aims == [
        (225, False),
        *[(191, True)] * 3,
        (225, False),
    ]


def test_a_still_frame_is_detected_only_after_a_failure():
    lens = Lens((360, 288), DetectorConfig(size_px=400))
    assert [lens.aim(time_s, WALL, pytest.fail).size_px for time_s in (0, 0.2)] == [400, 0]
    lens.start_afresh()
    assert lens.aim(0.4, WALL, pytest.fail).size_px == 400

import numpy as np
import pytest

from reid_plugin.camera.zoom import DETECTABLE_PX, HOLD_S, Zoom
from reid_plugin.records import Detections


def scene(long_px, *heights_px):
    """A detector that finds people only when they are large enough in its picture."""

    def detect(size_px):
        seen = [(0, 0, height / 3, height) for height in heights_px if height * size_px / long_px >= DETECTABLE_PX]
        return Detections(np.array(seen).reshape(-1, 4), np.full(len(seen), 0.8))

    return detect


@pytest.mark.parametrize("size_wh", [(1920, 1080), (1080, 1920), (1280, 720), (3840, 2160), (768, 576)])
def test_small_people_in_a_large_frame_are_kept(size_wh):
    detect = scene(max(size_wh), 500, 60)
    assert len(detect(Zoom(size_wh).size_px(0, detect)).scores) == 2


def test_the_picture_is_small_again_some_time_after_they_leave():
    zoom = Zoom((1920, 1080))
    assert zoom.size_px(0, scene(1920, 500)) < 350
    large_px = zoom.size_px(4, scene(1920, 500, 70))
    assert zoom.size_px(10, scene(1920, 500)) == large_px > 800
    assert zoom.size_px(5 + HOLD_S, scene(1920, 500)) < 350


def test_a_small_frame_needs_no_scout():
    assert Zoom((360, 288)).size_px(0, lambda _: pytest.fail("scouted")) == 225
    assert Zoom((360, 288), coarseness=1.4).size_px(0, lambda _: pytest.fail("scouted")) == 315


def test_a_sliver_of_a_frame_gets_a_bounded_picture():
    assert Zoom((4000, 2)).size_px(0, scene(4000, 60)) <= 3240


def test_most_people_are_made_clear_and_the_smallest_detectable():
    assert Zoom((1920, 1080)).size_px(0, scene(1920, *[500] * 9, 140)) == 448
    assert Zoom((1920, 1080)).size_px(0, scene(1920, *[140] * 9, 500)) == 640


def test_a_lean_picture_is_smaller_only_where_the_people_allow_it():
    assert Zoom((360, 288)).size_px(0, scene(360), lean=True) == 191
    assert Zoom((480, 360)).size_px(0, scene(480), lean=True) == Zoom((480, 360)).size_px(0, scene(480)) == 240
    zoom = Zoom((1920, 1080))
    assert zoom.size_px(0, scene(1920, 500), lean=True) == 272
    detect = scene(1920, 500, 200)
    assert len(detect(zoom.size_px(4, detect, lean=True)).scores) == 2

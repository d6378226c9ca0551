import numpy as np
import pytest

from reid_plugin.outputs.rows import rows_in_order
from reid_plugin.records import POINT, TrackKey, Tracklet

TIMES_S = np.arange(20_000) / 25


def tracklet(number, frames, identity=1, answers=(), left=1000):
    points = np.array([(f, f / 25, (left + 2 * f, 0, left + 2 * f + 40, 100), 0.9) for f in frames], POINT)
    return Tracklet(TrackKey("a", "run", number), points, np.ones(1), 1, identity=identity, answers=answers)


def rows(*tracklets):
    return np.concatenate(list(rows_in_order(tracklets, TIMES_S, 50_000)))


def test_skipped_frames_are_interpolated_and_steady_motion_is_kept():
    found = rows(tracklet(1, [4, 8, 12, 16]))
    assert found["frame"].tolist() == list(range(4, 17))
    assert found["box_xyxy"][:, 0] == pytest.approx(1000 + 2 * found["frame"], abs=0.01)


def test_the_live_identity_is_the_answer_that_held_at_each_frame():
    found = rows(tracklet(1, [0, 4, 8], identity=2, answers=((4 / 25, 7), (8 / 25, 2))))
    assert found["live_identity"].tolist() == [0, 0, 0, 0, 7, 7, 7, 7, 2]
    assert set(found["identity"]) == {2}


def test_a_short_gap_in_an_identity_is_filled():
    assert rows(tracklet(1, [0, 4]), tracklet(2, [24, 28]))["frame"].tolist() == list(range(29))


@pytest.mark.parametrize(
    "later", [tracklet(2, [90, 94]), tracklet(2, [24, 28], identity=2), tracklet(2, [24, 28], left=2000)]
)
def test_a_long_gap_another_person_or_a_leap_is_not(later):
    assert len(rows(tracklet(1, [0, 4]), later)) == 10


def test_somebody_who_left_by_the_side_is_not_drawn_in_until_they_return():
    assert len(rows(tracklet(1, [0, 4], left=-8), tracklet(2, [24, 28], left=-8))) == 10


def test_long_footage_comes_in_small_sorted_batches():
    tracklets = [tracklet(n, [n // 2 * 20, n // 2 * 20 + 12], identity=1 + n % 2) for n in range(1000)]
    batches = list(rows_in_order(tracklets, TIMES_S, 50_000))
    assert max(map(len, batches)) < 1000
    found = np.concatenate(batches)[["frame", "identity"]].tolist()
    assert found == [(frame, identity) for frame in range(499 * 20 + 13) for identity in (1, 2)]

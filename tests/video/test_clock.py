from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reid_plugin.video.clock import Clock


def ticks(stamps, **options):
    clock = Clock(fps=1, **options)
    return [clock.tick(stamp) for stamp in stamps]


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        pytest.param([70, 71, 71.5, 900], [0, 1, 1.5, 830], id="variable rate and a pause"),
        pytest.param([None, None, 50, None, 53], [0, 1, 2, 3, 5], id="missing"),
        pytest.param([0, 0, 2, 2, 4, 4], [0, 1, 2, 3, 4, 5], id="repeated"),
        pytest.param([7, 7, 7], [0, 1, 2], id="all alike"),
        pytest.param([10, 11, 0, 1, 3], [0, 1, 2, 3, 5], id="reset"),
    ],
)
def test_times(stamps, expected):
    assert ticks(stamps) == expected


def test_a_jump_past_the_limit_is_a_reset():
    assert ticks([0, 60, 1000, 1002], max_gap_s=60) == [0, 60, 61, 63]


def test_repeated_stamps_leave_no_lasting_error():
    assert ticks([0, 0, 0, *range(1, 10)])[-1] == 9


@given(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=1))
def test_time_starts_at_zero_and_strictly_increases(stamps):
    times = ticks(stamps)
    assert times[0] == 0
    assert all(earlier < later for earlier, later in pairwise(times))

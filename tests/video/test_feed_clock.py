import numpy as np
import pytest

from reid_plugin.video.capture import STALE_AFTER_S
from reid_plugin.video.live_clock import JITTER_S, EventClock, StreamClock

STEP_S = 0.04


def taken(stamps_s, arrivals_s, is_idle=True):
    clock, waits_s = StreamClock(), np.diff(arrivals_s, prepend=arrivals_s[0]) * (0.9 if is_idle else 0.01)
    return np.array([clock.taken_s(*frame) for frame in zip(stamps_s, arrivals_s, waits_s, strict=True)])


def filmed(seconds):
    return 1000 + np.arange(0, seconds, STEP_S)


def test_jitter_is_removed_and_the_quickest_frame_sets_the_anchor():
    true_s = filmed(60)
    arrivals_s = np.maximum.accumulate(true_s + 0.01 + np.random.default_rng(0).exponential(0.03, len(true_s)))
    times_s = taken(true_s - 777, arrivals_s)[100:]
    assert times_s == pytest.approx(true_s[100:] + 0.01, abs=0.01)
    assert np.diff(times_s) == pytest.approx(STEP_S, abs=0.01)


@pytest.mark.parametrize("rate", [0.999, 1.001])
def test_drift_is_followed_for_weeks(rate):
    true_s = np.arange(0, 14 * 86_400, 20.0)
    assert taken(true_s * rate, true_s, is_idle=False) == pytest.approx(true_s, abs=1e-3)


def test_a_camera_that_films_24_frames_a_second_and_stamps_25_does_not_go_stale():
    true_s = filmed(600)
    assert (true_s - taken(true_s * 24 / 25, true_s)).max() < JITTER_S + STEP_S


@pytest.mark.parametrize("jump_s", [3600, -3600, -(2**32) / 90_000])
def test_a_jump_of_the_stamps_changes_nothing(jump_s):
    true_s = filmed(4)
    assert taken(true_s + jump_s * (true_s > 1002), true_s) == pytest.approx(true_s, abs=1e-6)


@pytest.mark.parametrize("stamps_s", [[None, 5.0, 5.2, None, 5.6], [None] * 5, [5.0] * 5])
def test_arrivals_stand_in_for_missing_or_stuck_stamps(stamps_s):
    true_s = np.arange(5) * 0.2
    assert taken(stamps_s, true_s) == pytest.approx(true_s)


def test_a_reader_that_is_slightly_too_slow_is_seen_to_fall_behind():
    true_s = filmed(60)
    arrivals_s = 1000 + (true_s - 1000) * 1.03
    assert (arrivals_s - taken(true_s, arrivals_s, is_idle=False))[-1] > STALE_AFTER_S


def test_frames_that_a_stall_held_up_keep_their_times():
    true_s = filmed(10)
    arrivals_s = np.where((true_s > 1002) & (true_s < 1005), 1005 + (true_s - 1002) / 1000, true_s + 0.003)
    assert taken(true_s, arrivals_s) == pytest.approx(true_s, abs=0.02)


@pytest.mark.parametrize("step_s", [30, -30])
def test_event_time_goes_forward_and_returns_to_a_wall_clock_that_was_set(step_s):
    clock, taken_s = EventClock(), filmed(400)
    offsets_s = 1.8e9 + step_s * (taken_s > 1010)
    times_s = np.array([clock.time_s(*frame) for frame in zip(taken_s, offsets_s, strict=True)])
    assert np.diff(times_s).min() > 0.8 * STEP_S
    assert times_s[-1] == pytest.approx(taken_s[-1] + offsets_s[-1], abs=1e-3)


def test_frames_of_one_instant_get_different_event_times():
    clock = EventClock()
    assert clock.time_s(5, 1.8e9) < clock.time_s(5, 1.8e9)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reid_plugin.camera.linker import MAX_DURATION_S, Linker
from reid_plugin.records import Detections


def people(*lefts, score=0.9):
    boxes = np.array([(x, 50, x + 40, 150) for x in lefts], np.float32).reshape(-1, 4)
    return Detections(boxes, np.full(len(lefts), score, np.float32))


@pytest.mark.parametrize("per_second", [5, 7, 25, 60])
def test_a_walker_is_one_tracklet_at_any_rate(per_second):
    linker = Linker()
    for step in range(5 * per_second):
        assert linker.link(step / per_second, people(90 * step / per_second)) == ({1: 0}, [])


def test_no_tracklet_holds_both_of_two_people_who_meet_and_turn_back():
    linker, rows_of = Linker(), {}
    for step in range(-20, 21):
        apart = 2 + 4 * abs(step)
        for number, row in linker.link(step * 0.16, people(200 - apart, 200 + apart))[0].items():
            rows_of.setdefault(number, set()).add(row)
    assert len(rows_of) > 2
    assert all(len(rows) == 1 for rows in rows_of.values())


def test_a_missed_detection_is_bridged_and_a_longer_absence_is_not():
    linker = Linker()
    linker.link(0, people(10))
    assert linker.link(0.16, people()) == ({}, [])
    assert linker.link(0.32, people(12)) == ({1: 0}, [])
    assert linker.link(0.8, people()) == ({}, [1])


def test_a_pause_in_the_footage_cuts():
    linker = Linker()
    linker.link(0, people(10))
    assert linker.link(5, people(10)) == ({2: 0}, [1])


def test_a_doubtful_box_continues_a_tracklet_but_starts_none():
    linker = Linker()
    assert linker.link(0, people(10, score=0.4)) == ({}, [])
    linker.link(0.16, people(10))
    assert linker.link(0.32, people(10, score=0.4)) == ({1: 0}, [])


def test_somebody_who_stands_still_is_cut_into_bounded_pieces():
    linker = Linker()
    numbers = [next(iter(linker.link(step / 2, people(10))[0])) for step in range(200)]
    assert max(numbers.count(number) for number in numbers) <= 2 * MAX_DURATION_S + 1


@settings(deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 200), max_size=5), max_size=20))
def test_each_box_is_in_one_tracklet_and_an_ended_one_never_returns(frames):
    linker, gone = Linker(), set()
    for step, lefts in enumerate(frames):
        rows, ended = linker.link(step * 0.16, people(*lefts))
        gone.update(ended)
        assert sorted(rows.values()) == list(range(len(lefts)))
        assert not gone & rows.keys()


def test_a_flood_of_boxes_starts_only_so_many_tracklets_and_the_surest_first():
    boxes = np.tile(np.array([10, 10, 50, 110], np.float32), (200, 1))
    detections, linker = Detections(boxes, np.linspace(0.6, 1, 200)), Linker()
    started = [linker.link(step / 5, detections)[0] for step in range(11)]
    assert [len(rows) for rows in started] == [100, *[6] * 10]
    assert min(started[0].values()) == 100

from dataclasses import replace

import numpy as np
import pytest

from reid_plugin.ground import Ground, footprints, mapped
from reid_plugin.mining.overlaps import find_overlap
from reid_plugin.mining.survey import survey
from reid_plugin.topology import UNKNOWN, Overlap, Topology
from tests.learning.floor import KNOWN, TRUE, VIEWS, crowd, followed, seen

CAMERAS = TRUE.cameras


def gained(tracklets, current=UNKNOWN):
    return survey(sorted(tracklets, key=lambda each: each.start_s), None, current).gained


def miss(overlap, person=99):
    return np.nanmedian(Ground.of(overlap).misses(*(footprints(seen(person, camera).points) for camera in CAMERAS)))


@pytest.mark.parametrize(("start_s", "clock_s"), [(0, 0), (0, 2), (1.8e9, -17.3)])
def test_the_floor_and_the_clocks_are_found(start_s, clock_s):
    (overlap,) = gained(crowd(start_s=start_s, clock_s=clock_s)).overlaps
    assert overlap.clock_offset_s == pytest.approx(clock_s, abs=0.1)
    assert miss(overlap) < 0.06


def test_three_wrong_links_in_ten_do_no_harm():
    walks = [(seen(each, "east").points, seen(each + 50 * (each < 3), "north").points) for each in range(10)]
    assert miss(find_overlap(CAMERAS, walks, None)) < 0.06


def test_the_same_clothes_on_unrelated_walks_give_nothing():
    assert not gained(
        [seen(each, camera, 4 * each, path=each * len(camera)) for each in range(1, 11) for camera in CAMERAS]
    )


def test_people_who_stand_still_prove_no_overlap():
    def standing(each):
        points = each.points.copy()
        points["box_xyxy"] = points["box_xyxy"][0]
        return replace(each, points=points)

    assert not gained(map(standing, crowd(4))).overlaps


def test_cameras_that_show_people_in_turn_are_apart():
    found = gained(seen(each, camera, 100 * each + 50 * len(camera)) for each in range(1, 5) for camera in CAMERAS)
    assert (found.overlaps, found.apart) == ((), (CAMERAS,))


def test_a_good_overlap_stays_and_that_of_a_moved_camera_is_replaced():
    assert not gained(crowd(), KNOWN)
    assert gained(crowd(shift_px=40), KNOWN).overlaps


@pytest.mark.parametrize("clock_s", [0, 3])
def test_position_tells_apart_people_who_dress_alike(clock_s):
    twins = [seen(each, "east", looks=0) for each in (1, 2, 3)]
    twins += [seen(each, "north", looks=0, clock_s=clock_s) for each in (3, 1, 2)]
    _, people = followed(twins, Topology(overlaps=(TRUE.model_copy(update={"clock_offset_s": clock_s}),)))
    assert [people["east", each] for each in (1, 2, 3)] == [people["north", each] for each in (1, 2, 3)]
    assert len(set(people.values())) == 3


def test_a_moved_camera_is_distrusted_until_it_is_put_back(caplog):
    before, moved = crowd(3), crowd(8, 30, 11, shift_px=80)
    engine, people = followed(before + moved, KNOWN)
    assert engine.distrusted_overlaps == [CAMERAS]
    assert "'east' and 'north' do not agree" in caplog.text
    assert all(people["east", each] == people["north", each] for each in range(11, 19))
    assert not followed(moved + crowd(5, 80, 21), KNOWN)[0].distrusted_overlaps


def test_look_alikes_at_once_in_cameras_that_are_apart_are_two_people():
    twins = [seen(1, "east", looks=0), seen(2, "north", looks=0)]
    assert len(set(followed(twins)[1].values())) == 1
    assert len(set(followed(twins, Topology(apart=(("EAST", "North"),)))[1].values())) == 2


def test_people_off_the_shared_floor_cast_no_doubt_on_it(caplog):
    strip = np.array([(0, 0), (3, 0), (3, 10), (0, 10)], float)
    shared = Overlap(cameras=CAMERAS, points=np.hstack([mapped(view, strip) for view in VIEWS.values()]).tolist())
    stays = [seen(each, "east", 2 * each, 3) for each in range(2, 30)]
    off = [each for each in stays if not Ground.of(shared).covers(footprints(each.points)).any()]
    guard = seen(1, "north", seconds=70)
    guard.points["box_xyxy"] = np.tile(mapped(VIEWS["north"], strip.mean(axis=0, keepdims=True)), 2) + np.array(
        [-20, -100, 20, 0]
    )
    both = seen(1, "east", seconds=70)
    both.points["box_xyxy"] = np.tile(mapped(VIEWS["east"], strip.mean(axis=0, keepdims=True)), 2) + np.array(
        [-20, -100, 20, 0]
    )
    assert len(off) > 5
    followed([guard, both, *off], Topology(overlaps=(shared.model_copy(update={"error": 0.2}),)))
    assert "do not agree" not in caplog.text


def test_the_latest_people_are_enough_after_a_camera_has_moved():
    assert gained(crowd(30) + crowd(10, 200, 31, shift_px=60), KNOWN).overlaps


def test_slow_cameras_that_take_turns_are_not_apart():
    slow = [replace(each, points=each.points[5 * (each.key.camera == "east") :: 10]) for each in crowd()]
    assert not gained(slow).apart

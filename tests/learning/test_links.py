from dataclasses import replace

import numpy as np

from reid_plugin.mining.links import mine_people
from reid_plugin.mining.traces import Traces
from reid_plugin.records import Pin, TrackKey
from tests.learning.floor import seen

OTHERS = [seen(each, camera, 20 * each) for each in range(10, 22) for camera in ("east", "north")]


def are_linked(first, second, *more):
    traces = Traces.of([first, second, *more, *OTHERS])
    people = mine_people(traces, traces.likeness(traces.means, traces.trace_cameras, None), 0.9)[traces.numbers]
    assert (people[-24::2] == people[-23::2]).all()
    return people[0] == people[1]


def pinned(tracklet):
    return replace(tracklet, pin=Pin(tracklet.identity))


def test_looks_link_and_the_engines_own_numbers_do_not():
    assert are_linked(seen(1, "east"), seen(2, "north", looks=1))
    assert not are_linked(seen(1, "east"), seen(1, "north", looks=2))


def test_operators_override_looks():
    assert not are_linked(pinned(seen(1, "east")), pinned(seen(2, "north", looks=1)))
    assert are_linked(pinned(seen(1, "east")), pinned(seen(1, "north", looks=2)))


def test_twins_whom_one_camera_saw_at_once_are_not_linked_through_another():
    assert not are_linked(seen(1, "east"), seen(2, "east", looks=1), seen(3, "north", looks=1))


def test_a_chain_of_links_must_close():
    """The second is like the first and the third, who are opposites in all else."""
    first, third = seen(1, "east"), replace(seen(2, "north"), key=TrackKey("west", "west", 1))
    between = replace(seen(3, "north"), vector=(first.vector + third.vector) / 2)
    first, third = (replace(a, vector=a.vector - 0.6 * b.vector) for a, b in ((first, third), (third, first)))
    assert are_linked(first, between)
    assert not are_linked(first, third, between)


def test_past_the_limit_the_best_seen_traces_are_kept():
    traces = Traces.of([replace(seen(each, "east"), weight=weight) for each, weight in enumerate([3, 1, 2], 1)], 2)
    assert [each.weight for each in traces.tracklets] == [3, 2]


def test_a_single_trace_stays_alone():
    assert mine_people(Traces.of([seen(1, "east")]), np.ones((1, 1)), 0.9).tolist() == [0]

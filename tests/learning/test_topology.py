import pytest

from reid_plugin.config_file import load_config
from reid_plugin.errors import UserError
from reid_plugin.topology import Route, Topology
from tests.learning.floor import KNOWN, TRUE

EAST_NORTH = Route(cameras=("east", "north"), travel_s=8)


def test_a_config_states_any_of_it(write):
    stated = """
Topology:
  apart: [[01, no]]
  Routes:
    - {cameras: [a, b], Travel-S: 20, exit: {x: 1, y: 2, radius: 3}}
    -
  overlaps:
    - cameras: [b, c]
      points: [[0, 0, 0, 0], [9, 0, 9, 1], [9, 9, 8, 8], [0, 9, 1, 9]]
"""
    topology = load_config(write("site.yaml", stated)).topology
    assert topology.apart == (("01", "no"),)
    assert (topology.routes[0].spread_s, topology.routes[0].exit.y) == (6, 2)
    assert topology.overlap(("C", "b")).points[1] == (9, 1, 9, 0)


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ("apart: [a, b]", "topology.apart lacks a list. Write each entry as a list of its own"),
        ("apart: [[a, b, c]]", "has a list of 3. Give 2"),
        ("apart: [[a, A]]", "names one camera twice"),
        ("apart: [[a, ~]]", "is empty"),
        ("routes: [{cameras: [a, b]}]", "has no travel_s"),
        ("routes: [{cameras: [a, b], travel_s: 20 s}]", "no unit"),
        ("routes: [{cameras: [a, b], travel: 3}]", "Did you mean travel_s"),
        ("routes: [{cameras: [a, b], travel_s: 3}, {cameras: [A, b], travel_s: 9}]", "twice"),
        ("overlaps: [{cameras: [a, b]}, {cameras: [b, a]}]", "twice"),
        ("overlaps: [{cameras: [a, b], points: [[0,0,0,0], [1,1,1,0], [2,2,0,1], [5,0,1,1]]}]", "three on a line"),
        ("overlaps: [{cameras: [a, b], points: [[0,0,0,0], [9,0,9,9], [9,9,9,0], [0,9,0,9]]}]", "same order"),
        ("{overlaps: [{cameras: [a, b]}], apart: [[b, a]]}", "also under overlaps"),
    ],
)
def test_a_mistake_is_named(write, stated, words):
    with pytest.raises(UserError, match=f"line 2: .*{words}"):
        load_config(write("site.yaml", f"topology:\n  {stated}"))


def test_the_upper_one_settles_each_pair():
    apart = Topology(apart=(("NORTH", "east"),), routes=(EAST_NORTH,))
    assert apart.over(KNOWN) == apart
    assert KNOWN.over(apart) == KNOWN
    back = Route(cameras=("north", "east"), travel_s=5)
    assert apart.over(Topology(routes=(back, EAST_NORTH.model_copy(update={"travel_s": 1})))).routes == (
        EAST_NORTH,
        back,
    )


def test_a_stated_clock_keeps_the_learned_floor():
    stated = Topology.model_validate({"overlaps": [{"cameras": ("north", "east"), "clock_offset_s": 2}]})
    overlap = stated.over(KNOWN).overlap(TRUE.cameras)
    assert (overlap.points, overlap.clock_offset_s) == (TRUE.points, -2)

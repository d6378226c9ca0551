"""A running site, on real stores."""

from contextlib import closing

import numpy as np
import pytest

from reid_plugin.live import association, surveyor
from reid_plugin.live.association import Association
from reid_plugin.live.pairs import Loaded, PairsInUse
from reid_plugin.stores.opening import open_store
from reid_plugin.topology import Topology
from reid_plugin.vision.describer import Comparison
from tests.harness import wait_for
from tests.learning.floor import TRUE, crowd, fill, seen, updates


@pytest.fixture(params=["sqlite", "redis"])
def url(request, tmp_path, monkeypatch):
    monkeypatch.setattr(association, "TICK_S", 0.02)
    return request.getfixturevalue("redis_url") if request.param == "redis" else str(tmp_path / "site.sqlite")


def running(url, **topologies):
    in_use = PairsInUse(Loaded(None, None, Comparison(0, None, **topologies), 0))
    return closing(Association(url, "synthetic", None, in_use, keeps_learning=True))


def test_it_learns_as_it_runs_and_then_tells_twins_apart(url, monkeypatch):
    monkeypatch.setattr(surveyor, "MIN_REST_S", 0)
    monkeypatch.setattr(surveyor, "BUSY_SHARE", 0.5)
    with running(url) as site:
        site.update(updates(crowd(6)))
        wait_for(lambda: site.pairs().topology.overlaps)
        twins = [seen(each, camera, 60, 4, looks=0) for each in (11, 12, 13) for camera in TRUE.cameras]
        answers = site.update(updates(twins))
        people = [answers[each.key].identity for each in twins]
        assert people[::2] == people[1::2]
        assert len(set(people)) == 3


def test_an_erasure_drops_all_that_was_learned(url):
    fill(url, crowd(), "synthetic")
    with running(url) as site, closing(open_store(url)) as store:
        wait_for(lambda: site.pairs().topology)
        store.erase(3, "test")
        wait_for(lambda: not site.pairs().topology)


def test_what_the_config_states_stays(url):
    fill(url, crowd() + [seen(each, "east", 100 + 60 * each) for each in range(20, 23)], "synthetic")
    stated = Topology.model_validate({"overlaps": [{"cameras": ("north", "east"), "clock_offset_s": 0.1}]})
    with running(url, stated=stated) as site:
        (overlap,) = wait_for(lambda: [each for each in site.pairs().topology.overlaps if each.points])
        assert (overlap.cameras, overlap.clock_offset_s) == (("north", "east"), 0.1)


def test_a_quiet_pair_is_not_forgotten_and_a_clock_that_was_set_back_still_teaches(url, monkeypatch):
    monkeypatch.setattr(surveyor, "MIN_REST_S", 0)
    monkeypatch.setattr(surveyor, "BUSY_SHARE", np.inf)
    monkeypatch.setattr(surveyor, "MAX_TRACKLETS", 16)
    one, by = surveyor.Surveyor(), Comparison(0, None)
    with closing(open_store(url)) as store:
        for tracklets, is_learned in (
            ([seen(each, "east", 1e9 + 20 * each) for each in range(20, 36)], False),
            (crowd(), True),
            ([seen(each, "east", 20 * each) for each in range(40, 56)], True),
        ):
            fill(url, tracklets, "synthetic")
            one.learn(store, by)
            assert bool(one.topology(by).overlaps) == is_learned

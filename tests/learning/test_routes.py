"""On a simulated site."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated_site import SimulatedSite
from reid_plugin.mining.survey import survey
from reid_plugin.topology import UNKNOWN, Door, Route, Topology
from reid_plugin.tracking.association.affinity import ClusterAffinity
from reid_plugin.tracking.association.params import DEFAULT_PARAMS
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.association.transition_prior import TransitionPrior
from reid_plugin.tracking.gallery.gallery import Gallery
from reid_plugin.tracking.topology.routes import RouteTable
from tests.learning.floor import followed, seen

SITE = SimulatedSite(3, 2)


def surveyed(footage, current=UNKNOWN):
    tracklets = [replace(each, identity=number) for number, each in enumerate(footage, 1)]
    return survey(sorted(tracklets, key=lambda each: each.start_s), None, current).gained


@pytest.fixture(scope="module")
def footage():
    return [each.tracklet for each in SITE.footage(150, 12, 1)]


def test_routes_are_found_with_their_times_and_doors_and_none_skips_a_camera(footage):
    found = surveyed(footage)
    assert {each.cameras: each.travel_s for each in found.routes} == pytest.approx(SITE.travel_s, rel=0.2)
    assert not found.overlaps
    for route in found.routes:
        way = np.subtract(*(SITE.places[camera] for camera in route.cameras[::-1])) * (600, 280)
        assert (route.exit.x - 640, route.exit.y - 400) == pytest.approx(tuple(way), abs=30)
        assert (640 - route.entry.x, 400 - route.entry.y) == pytest.approx(tuple(way), abs=30)


def test_only_a_route_that_has_changed_is_replaced(footage):
    first, *rest = surveyed(footage).routes
    stale = Topology(routes=(first.model_copy(update={"travel_s": first.travel_s + 40}), *rest))
    assert surveyed(footage, stale).routes == (first,)


def test_wrong_links_make_no_route(footage):
    order = np.random.default_rng(0).permutation(len(footage))
    assert not surveyed(
        replace(each, vector=footage[row].vector) for each, row in zip(footage, order, strict=True)
    ).routes


def test_prior_is_highest_at_route_travel_time_from_exit_zone():
    departure = Gallery().upsert(seen(1, "east", seconds=2), is_reassignable=True)
    x, y = departure.tracklet.points["box_xyxy"][-1, 2:] - (20, 0)
    prior = TransitionPrior.create_default(DEFAULT_PARAMS.prior, gallery_size=500)
    prior = prior.fit_new_person_interval(np.arange(500) * 60.0, camera_count=2)

    def compute_log_odds(gap_s, exit_x=x):
        """Only the prior depends on the arguments."""
        route = Route(cameras=("East", "north"), travel_s=60, exit=Door(x=exit_x, y=y, radius=30))
        model = SiteModel.create_default(DEFAULT_PARAMS, 0, None)
        model = replace(model, prior=prior, routes=RouteTable(Topology(routes=(route,))))
        tracklet = seen(2, "north", departure.end_s + gap_s)
        arrival = Gallery().upsert(replace(tracklet, vector=departure.tracklet.vector), is_reassignable=True)
        return ClusterAffinity([[arrival], [departure]], model, 1).compute_log_odds(np.arange(1))[0, 1]

    assert compute_log_odds(60) > compute_log_odds(60, x + 200) > compute_log_odds(600)
    assert compute_log_odds(60) > compute_log_odds(5) > compute_log_odds(600)


def test_an_unusual_journey_is_no_ban():
    topology = Topology(routes=(Route(cameras=("east", "north"), travel_s=10),), apart=(("east", "north"),))
    assert len(set(followed([seen(1, "north"), seen(1, "east", 500)], topology)[1].values())) == 1

"""The site model is estimated from unlabeled synthetic tracklets."""

import numpy as np
import pytest

from reid_plugin.tracking.association.calibrator import CalibratorParams
from reid_plugin.tracking.engine import Engine
from tests.tracking.association.crowd import CrowdSite, Sighting, schedule_walks
from tests.tracking.synthetic import SyntheticSite


@pytest.fixture(scope="module")
def corridor():
    site = CrowdSite()
    site.observe(schedule_walks(range(150)))
    return site


def get_odds(engine, source, target, gap_s, time_s=1e9):
    prior = engine.model.prior
    cells = prior.locate_cells([source, target], np.array([0]), np.array([1]), np.array([gap_s]))
    return prior.get_odds(cells, np.array([time_s])).item()


def test_prior_peaks_at_travel_time_and_in_direction_of_travel(corridor):
    due_odds = get_odds(corridor.engine, "door", "hall", 45)
    assert due_odds > 20 * get_odds(corridor.engine, "door", "hall", 600)
    assert due_odds > 20 * get_odds(corridor.engine, "hall", "door", 45)


def test_estimation_keeps_150_people_apart_and_together(corridor):
    assert corridor.score().f1 > 98


def test_restart_estimates_same_prior_from_store(corridor):
    corridor.score()
    expected_odds = get_odds(corridor.engine, "door", "hall", 45)
    assert get_odds(Engine(corridor.store), "door", "hall", 45) == pytest.approx(expected_odds, rel=0.3)


def test_clear_match_holds_against_usual_direction_and_time():
    site = CrowdSite(noise=0.3)
    first_answers = site.observe(schedule_walks(range(60)))
    assert site.observe([Sighting(50_000, "door", 0)]) == first_answers[:1]


def test_estimation_matches_people_whose_times_tell_nothing():
    site, random = CrowdSite(), np.random.default_rng(0)
    people = [*range(35)] * 3 + [*range(35, 70)]
    site.observe(Sighting(random.uniform(0, 36_000), f"c{index // 35}", person) for index, person in enumerate(people))
    assert site.score().f1 > 95


def test_genuine_mode_follows_embedder_noise():
    modes = []
    for noise in (0.3, 0.9):
        site = CrowdSite(noise)
        site.observe(schedule_walks(range(50)))
        modes.append(site.engine.model.scorers["body"].calibrator.genuine_modes[0])
    assert modes[0] > 1.3 * modes[1]


def test_prior_rises_once_all_arrivals_are_regulars():
    site, random = CrowdSite(), np.random.default_rng(0)
    site.observe(Sighting(100.0 * person, "ab"[person % 2], person) for person in range(20))
    initial_odds = get_odds(site.engine, "a", "b", 1000)
    site.observe(Sighting(2000 + 100.0 * index, "ab"[index % 2], random.integers(20)) for index in range(150))
    assert get_odds(site.engine, "a", "b", 1000) > 10 * initial_odds
    assert get_odds(site.engine, "a", "b", 1000) > 5 * get_odds(site.engine, "a", "b", 1000, time_s=1000)
    assert site.score().identities == 20


def test_night_camera_shares_people_and_keeps_strangers_apart():
    site = CrowdSite(noise=0.4)
    site.observe(each._replace(is_monochrome=each.camera == "hall") for each in schedule_walks(range(40)))
    assert site.score().f1 > 90


def test_switch_to_night_mode_keeps_identities():
    site = CrowdSite(noise=0.4)
    site.observe(Sighting(0, "door", person) for person in range(4))
    site.observe(Sighting(5, "door", person, is_monochrome=True) for person in range(4))
    assert site.score().f1 == 100


def test_fragments_that_match_nobody_do_not_add_up_to_identity():
    site = SyntheticSite()
    site.observe("lobby", "a", "b", "c")
    fragments = [site.observe("lobby", "table leg", frame_count=1, crop_weight=0.25)[0] for _ in range(10)]
    assert site.read_identities(fragments) == [None] * 10


def test_prior_falls_when_crowd_follows_regulars():
    site, random = CrowdSite(), np.random.default_rng(0)
    site.observe(Sighting(100.0 * index, "ab"[index % 2], random.integers(10)) for index in range(600))
    site.observe(Sighting(60_000 + 100.0 * index, "ab"[index % 2], 10 + index) for index in range(150))
    assert get_odds(site.engine, "a", "b", 1000) < 0.02


def test_runs_whose_clocks_overlap_give_no_impostors():
    store = SyntheticSite().store
    for run in range(6):
        site = SyntheticSite(store, f"run{run}")
        identities = site.read_identities([site.observe("door", person)[0] for person in range(8)])
    assert identities == list(range(1, 9))
    assert site.engine.model.scorers["body"].calibrator.impostor_scales[0] < CalibratorParams().impostor_scale


def test_update_ignores_embedding_that_is_not_finite():
    site = CrowdSite()
    site.people[3] = np.nan
    site.observe(schedule_walks(range(20)))
    scores = site.score()
    assert (scores.identities, scores.pending, scores.precision) == (19, 2, 100)


def test_crowd_that_appears_at_once_in_many_cameras_stays_apart():
    site = CrowdSite()
    for visit in range(2):
        site.observe(Sighting(8 * visit + person / 20, f"c{(person + visit) % 50}", person) for person in range(150))
    assert site.score().f1 > 95

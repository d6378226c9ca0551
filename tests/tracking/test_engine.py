"""The engine on synthetic embeddings."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reid_plugin.records import POINT, TrackKey, Tracklet
from reid_plugin.stores.contract import StoreError
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking.association.affinity import ClusterAffinity
from reid_plugin.tracking.association.params import DEFAULT_PARAMS
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.association.transition_prior import TransitionPrior
from reid_plugin.tracking.gallery.gallery import WINDOW_SIZE
from reid_plugin.tracking.gallery.node import Node
from tests.tracking.synthetic import FRAME_INTERVAL_S, OrthogonalSite, SyntheticSite, make_direction


def test_update_matches_people_across_cameras():
    site = SyntheticSite()
    first, second = site.observe("lobby", "a", "b", "c"), site.observe("yard", "c", "d", "a")
    assert site.read_identities(first + second) == [1, 2, 3, 3, 4, 1]


def test_update_distinguishes_people_who_arrive_one_at_a_time():
    site = SyntheticSite()
    keys = [site.observe("door", person)[0] for person in "abcabdc"]
    assert site.read_identities(keys) == [1, 2, 3, 1, 2, 4, 3]


def test_update_keeps_one_identity_for_the_only_person():
    site = SyntheticSite()
    keys = [site.observe(camera, "a")[0] for camera in ["lobby", "yard"] * 80]
    assert set(site.read_identities(keys)) == {1}


def test_update_separates_simultaneous_twins():
    site = SyntheticSite()
    assert site.read_identities(site.observe("lobby", "a", "a")) == [1, 2]


def test_update_separates_twins_by_motion_across_a_gap():
    site = SyntheticSite()
    site.observe("lobby", "a", "a")
    assert site.read_identities(site.observe("lobby", "a", gap_s=0.3, left_px=200)) == [2]


def test_fragment_joins_an_identity_but_creates_none():
    site = SyntheticSite()
    site.observe("lobby", "a", "b", "c")
    fragments = site.observe("lobby", "b", "z", frame_count=2, crop_weight=0.3)
    assert site.read_identities(fragments) == [2, None]
    assert len(site.read_tracklets(fragments)) == 1


def test_motionless_low_score_detection_gets_no_identity():
    site = SyntheticSite()
    site.observe("lobby", "a", "b", "c")
    assert site.read_identities(site.observe("lobby", "chair", "b", frame_count=40, score=0.6)) == [None, 2]


def test_reclustering_corrects_first_assignment_and_stores_both():
    site = SyntheticSite()
    site.observe("lobby", "a", "b", "c")
    (tracklet,) = site.read_tracklets(site.observe("yard", "b", frame_count=20, appearances=["a"] + ["b"] * 19))
    assert (tracklet.answers[0], tracklet.answers[-1][1], tracklet.identity) == ((tracklet.start_s, 1), 2, 2)


def test_merge_keeps_older_identity_and_never_reuses_the_other():
    site = SyntheticSite()
    site.observe("lobby", "a", "b", "c")
    (tracklet,) = site.read_tracklets(site.observe("yard", "b", frame_count=40, appearances=["x"] * 3 + ["b"] * 37))
    assert [identity for _, identity in tracklet.answers] == [4, 2]
    assert site.store.aliases() == {4: 2}
    assert site.read_identities(site.observe("yard", "z")) == [5]


def test_large_gallery_matches_after_restart():
    site = SyntheticSite()
    known = site.read_identities(
        [key for n in range(0, 300, 5) for key in site.observe("lobby", *range(n, n + 5), frame_count=4)]
    )
    assert known == list(range(1, 301))
    later = SyntheticSite(site.store, "next", site.time_s + 86_400)
    assert later.read_identities(later.observe("yard", 7, 150, "new", 299)) == [8, 151, 301, 300]


def test_simultaneous_twins_in_crowded_camera_stay_separate_after_restart():
    site = SyntheticSite()

    def make_tracklet(number, person, *times_s):
        points = np.array([(0, time_s, (200 * number, 0, 200 * number + 40, 100), 0.9) for time_s in times_s], POINT)
        return Tracklet(TrackKey("lobby", "run", number), points, make_direction(person), 5, ended=True)

    crowd = [make_tracklet(number, number % 5, number / 5, number / 5 + 0.1) for number in range(2, WINDOW_SIZE + 10)]
    first, twin = make_tracklet(1, "a", 0, 20), make_tracklet(99, "a", 16, 19)
    site.engine.update(20, [first, *crowd, twin])
    before = site.read_identities([first.key, twin.key])
    later = SyntheticSite(site.store, "next", 1000)
    later.observe("yard", "a")
    assert later.read_identities([first.key, twin.key]) == before
    assert before[0] != before[1]


def test_gallery_keeps_a_bounded_number_of_tracklets():
    site = SyntheticSite()
    keys = [key for _ in range(150) for key in site.observe("lobby", "a", "b", "c", frame_count=3)]
    assert site.read_identities(keys) == [1, 2, 3] * 150
    assert sum(site.engine.get_identity(key) is not None for key in keys) <= WINDOW_SIZE + 6


def run_writer(url, number, barrier):
    """Each camera has its own order of people, or writers would number them alike even without replication."""
    camera = f"camera {number}"
    with closing(open_store(url)) as store:
        site, assignments = OrthogonalSite(store, camera), []
        for first in range(0, 200, 5):
            people = np.roll(range(first, first + 5), number).tolist()
            barrier.wait(60)
            assignments += zip(people, site.read_identities(site.observe(camera, *people, frame_count=4)), strict=True)
    return assignments


@pytest.mark.parametrize("kind", ["sqlite", "redis"])
def test_four_concurrent_writers_create_200_identities_for_200_people(kind, request, tmp_path):
    url = request.getfixturevalue("redis_url") if kind == "redis" else str(tmp_path / "site.sqlite")
    barrier = threading.Barrier(4)
    with ThreadPoolExecutor(4) as writers:
        runs = [writers.submit(run_writer, url, n, barrier) for n in range(4)]
        assignments = [pair for run in runs for pair in run.result()]
    assert len(assignments) == 800
    assert len(set(assignments)) == 200
    with closing(open_store(url)) as store:
        assert {identity for _, identity in assignments} == {summary.identity for summary in store.identities()}
        assert (len(store.identities()), store.head().last_identity) == (200, 200)


@pytest.mark.parametrize("writers", [1, 4])
def test_reclustering_corrects_misleading_first_crops_in_all_cameras(writers):
    store, cameras = SqliteStore(), ["lobby", "yard", "door", "gate"]
    sites = dict(zip(cameras, cycle([SyntheticSite(store) for _ in range(writers)])))
    known, new = [], [TrackKey(camera, "later", 1) for camera in cameras]
    for camera, site in sites.items():
        site.time_s = 0
        known.append(site.observe(camera, "a", "c", "d", frame_count=4)[0])
        site.engine.flush(site.time_s)
    points = np.array([(n, 10 + n * FRAME_INTERVAL_S, (0, 0, 40, 100), 0.9) for n in range(24)], POINT)
    for count, time_s in enumerate(points["time_s"], 1):
        for key, site in zip(new, sites.values(), strict=True):
            crops = [site.embed_crop(key.camera, "a" if n < 2 else "b", key.camera, n) for n in range(count)]
            site.time_s = time_s
            site.engine.sync_from_store()
            site.engine.update(time_s, [Tracklet(key, points[:count], np.mean(crops, axis=0), count, ended=False)])
    assert sorted(sites["lobby"].read_identities(known + new)) == [1] * 4 + [4] * 4
    assert len(set(sites["lobby"].read_identities(new))) == 1


def test_update_assigns_nothing_when_commit_fails():
    site = SyntheticSite()
    site.store.close()
    with pytest.raises(StoreError):
        site.observe("lobby", "a")
    assert site.engine.get_identity(TrackKey("lobby", "run", 1)) is None


VISITS = st.tuples(
    st.sampled_from(["lobby", "yard"]),
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=4),
    st.integers(1, 6),
    st.sampled_from([0.2, 1.0, 40.0]),
)


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.lists(VISITS, max_size=12))
def test_update_never_assigns_one_identity_twice_in_a_frame(script):
    site, simultaneous_keys = SyntheticSite(), []
    for camera, people, frame_count, gap_s in script:
        simultaneous_keys.append(site.observe(camera, *people, frame_count=frame_count, gap_s=gap_s))
        live = [identity for key in simultaneous_keys[-1] if (identity := site.engine.get_identity(key))]
        assert len(live) == len(set(live))
    for keys in simultaneous_keys:
        final = [identity for identity in site.read_identities(keys) if identity]
        assert len(final) == len(set(final))


def test_prior_depends_only_on_last_sighting_before_arrival():
    model = SiteModel.create_default(DEFAULT_PARAMS, 0, None)
    model = replace(model, prior=TransitionPrior.create_default(DEFAULT_PARAMS.prior, gallery_size=1000))

    def make_node(camera, person, start_s):
        points = np.array([(0, time_s, (0, 0, 40, 100), 0.9) for time_s in (start_s, start_s + 1)], POINT)
        tracklet = Tracklet(TrackKey(camera, "run", start_s), points, make_direction(person), 3)
        return replace(Node.from_outline(tracklet.outline), tracklet=tracklet)

    def compute_log_odds(*starts_s):
        clusters = [[make_node("yard", "b", 500)], [make_node("lobby", "a", start_s) for start_s in starts_s]]
        return ClusterAffinity(clusters, model, mergeable_count=1).compute_log_odds(np.arange(1))[0, 1]

    assert compute_log_odds(100, 1000) == compute_log_odds(0, 100) < compute_log_odds(0, 490) - 5

"""`fit_metrics` on synthetic vectors, judged on people whom it has not seen."""

import pickle
from dataclasses import replace
from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Descriptions, similarities
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.sides import rescaled
from reid_plugin.metric.space import OTHER_CAMERA
from reid_plugin.metric.views import Views
from tests.metric.synthetic import WIDTH, World

TRAIN, TEST = range(300), range(1000, 1200)
AWKWARD = World(noise={"door": 1.0}, swapped=("yard",))


@cache
def awkward(method="auto"):
    return fit_metrics(AWKWARD.samples(TRAIN), method)


def scores(metrics, test):
    x = test.descriptions
    return metrics.similarities(x, test.cameras, x, test.cameras) if metrics else similarities(x, x)


def rank1(metrics, test, a=0, b=1):
    alike = scores(metrics, test)[test.cameras == a][:, test.cameras == b]
    return np.mean(test.identities[test.cameras == b][alike.argmax(axis=1)] == test.identities[test.cameras == a])


def kept(report):
    return {step.name for step in report.steps if step.setting}


def test_a_pair_that_sees_people_differently_gains_from_a_metric_of_its_own():
    (metrics, report), test = awkward(), AWKWARD.samples(TEST)
    site = replace(metrics, spaces={"body": replace(metrics.spaces["body"], pairs={})})
    assert rank1(None, test) + 0.3 < rank1(site, test)
    assert 1 - rank1(metrics, test) < (1 - rank1(site, test)) / 2
    assert ("lobby", "yard") in metrics.own_pairs
    assert {"camera means", "whitening", "rescaling", "pairs' own metrics"} <= kept(report)
    assert report.pairs[0].cosine.map < report.pairs[0].site.map < report.pairs[0].fitted.map


def test_jirw_alone_drops_a_nuisance_in_every_pair():
    (metrics, report), test = awkward("jirw"), AWKWARD.samples(TEST)
    assert rank1(metrics, test, 0, 2) > rank1(None, test, 0, 2) + 0.1
    assert (len(metrics.own_pairs), report.steps) == (3, ())


def test_where_the_cosine_is_right_already_nothing_is_lost():
    world = World(bias=0, pose=0, noise=dict.fromkeys(World.cameras, 0.9))
    (metrics, report), test = fit_metrics(world.samples(TRAIN)), world.samples(TEST)
    assert not kept(report) & {"JIRW", "camera means"}
    assert rank1(metrics, test) > rank1(None, test) - 0.02


@pytest.mark.parametrize("method", ["auto", "jirw"])
@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_one_threshold_gives_every_pair_the_asked_false_matches(method, rate):
    metrics, test = awkward(method)[0], AWKWARD.samples(TEST)
    matched, differ = scores(metrics, test) >= metrics.threshold(rate), test.identities[:, None] != test.identities
    for a, b in combinations_with_replacement(range(3), 2):
        assert 0.6 * rate < matched[differ & (test.cameras[:, None] == a) & (test.cameras == b)].mean() < 1.6 * rate


def test_a_pair_with_few_people_a_camera_with_itself_and_a_new_camera_use_the_sites_metric():
    metrics, report = fit_metrics(AWKWARD.samples(TRAIN, sees=lambda person, camera: camera != "door" or person < 15))
    assert metrics.own_pairs == (("lobby", "yard"),) == tuple(pair.cameras for pair in report.pairs)
    space = metrics.spaces["body"]
    x = space.reduced(AWKWARD.samples(range(9)).descriptions.body, space.means[0])
    for a, b in (0, 2), (1, 1), (0, OTHER_CAMERA):
        likeness = space.likeness(x, np.full(len(x), a), x, np.full(len(x), b))
        assert np.corrcoef(likeness.ravel(), space.site.scores(*[space.site(x)] * 2).ravel())[0, 1] > 0.99999
    assert (metrics.place("LOBBY"), metrics.place("gate")) == (0, OTHER_CAMERA)


def test_a_data_set_without_cameras_gets_one_metric():
    world = World(cameras=("any",))
    metrics, report = fit_metrics(replace(world.samples(TRAIN, each=3), cameras=None, camera_names=()))
    assert (metrics.cameras, metrics.own_pairs, report.pairs) == ((), (), ())
    assert report.site.fitted.map > report.site.cosine.map + 30


def test_cameras_that_share_nobody_are_learned_from_and_that_is_said():
    metrics, report = fit_metrics(World().samples(TRAIN, 3, lambda person, camera: World.cameras[person % 3] == camera))
    test = World().samples(TEST)
    assert rank1(metrics, test) > rank1(None, test) + 0.3
    assert "any two pictures" in report.notes[0]


@pytest.mark.parametrize("method", ["auto", "jirw"])
@pytest.mark.parametrize("people", [8, 20])
def test_a_handful_of_people_is_enough_for_finite_scores(method, people):
    world = World(cameras=("a", "b"))
    metrics, report = fit_metrics(world.samples(range(people), each=1), method)
    assert np.isfinite(scores(metrics, world.samples(TEST))).all()
    assert f"only {people} people" in report.notes[0]


def test_too_few_people_are_refused():
    with pytest.raises(UserError, match="Only 7 of the training people"):
        fit_metrics(World().samples(range(7)))


def test_pairs_can_be_fitted_in_other_processes_and_in_any_order():
    def spread(function, jobs):
        return [pickle.loads(pickle.dumps(function))(job) for job in reversed(jobs)][::-1]

    elsewhere, here = fit_metrics(AWKWARD.samples(TRAIN), "auto", spread)[0].tensors(), awkward()[0].tensors()
    assert elsewhere.keys() == here.keys()
    assert all(np.allclose(elsewhere[name], here[name], atol=1e-4) for name in here)


def test_a_pair_distrusts_the_body_part_that_one_of_its_cameras_sees_badly():
    world = World(pose=0, noise={"door": np.repeat([0.3, 2.0], WIDTH // 2)})
    clear, covered, _ = fit_metrics(world.samples(TRAIN, blocks=("upper", "lower")))[1].pairs
    assert covered.trust["lower"] < 0.3 < 0.4 < clear.trust["lower"] < 0.6


def with_heads(samples, share):
    """The heads tell people apart, and the bodies hardly."""
    heads = World(pose=0).samples(np.unique(samples.identities) + 5000).descriptions.body
    heads[np.random.default_rng(0).random(len(heads)) > share] = 0
    return replace(samples, descriptions=Descriptions(samples.descriptions.body, heads))


def test_heads_add_evidence_and_a_hidden_head_adds_none():
    world = World(noise=dict.fromkeys(World.cameras, 1.5))
    metrics, test = fit_metrics(with_heads(world.samples(TRAIN), 0.8))[0], with_heads(world.samples(TEST), 0.8)
    assert rank1(metrics, test) > rank1(metrics, world.samples(TEST)) + 0.2
    hidden = ~test.descriptions.head.any(axis=1)
    assert scores(metrics, test)[hidden] == pytest.approx(scores(metrics, world.samples(TEST))[hidden])


def test_with_hardly_any_heads_only_bodies_get_a_metric():
    metrics, report = fit_metrics(with_heads(World().samples(TRAIN), 0.02))
    assert list(metrics.spaces) == ["body"]
    assert "only bodies" in report.notes[0]


def test_tensors_give_the_same_metrics_back():
    metrics, test = awkward()[0], AWKWARD.samples(range(20))
    again = PairMetrics.from_tensors(metrics.cameras, metrics.tensors())
    assert scores(again, test) == pytest.approx(scores(metrics, test), abs=1e-3)
    assert again.threshold(0.01) == pytest.approx(metrics.threshold(0.01), abs=1e-4)


@pytest.mark.parametrize("damage", [None, lambda tensor: tensor[:-1], lambda tensor: tensor * np.nan])
def test_any_damaged_tensor_is_refused(damage):
    metrics = awkward()[0]
    for name, tensor in (tensors := metrics.tensors()).items():
        others = {key: each for key, each in tensors.items() if key != name}
        with pytest.raises(ValueError, match=r"missing|shape|finite"):
            PairMetrics.from_tensors(metrics.cameras, others | ({name: damage(tensor)} if damage else {}))


def test_an_index_entry_times_a_query_is_their_likeness():
    space, test = awkward()[0].spaces["body"], AWKWARD.samples(range(10))
    cameras = np.where(np.arange(len(test.cameras)) % 7, test.cameras, OTHER_CAMERA)
    x = space.reduced(test.descriptions.body, space.means[cameras])
    for camera in 0, 1, OTHER_CAMERA:
        products = space.queries(x, camera) @ space.entries(x, cameras, camera).T
        assert products == pytest.approx(space.likeness(x, np.full(len(x), camera), x, cameras), abs=1e-4)


def test_rescaling_gives_the_gaussian_log_likelihood_ratio():
    correlations, (a, b) = np.array([0.9, 0.5, 0.1]), np.random.default_rng(0).normal(size=(2, 6, 3))
    same = multivariate_normal(cov=np.eye(6) + np.kron([[0, 1], [1, 0]], np.diag(correlations)))
    literal = same.logpdf(np.hstack([a, b])) - multivariate_normal(cov=np.eye(6)).logpdf(np.hstack([a, b]))
    side = rescaled(np.eye(3), correlations)
    assert np.diag(side.scores(side(a), side(b))) == pytest.approx(
        literal + np.log(1 - correlations**2).sum() / 2, abs=1e-4
    )


def test_the_graph_of_matches_equals_a_literal_one():
    random = np.random.default_rng(0)
    people, cameras, x = random.integers(8, size=40), random.integers(3, size=40), random.normal(size=(40, 5))
    matches = (people[:, None] == people) & (cameras[:, None] != cameras)
    shares = matches / matches.sum(axis=1, keepdims=True).clip(1)
    graph = (shares + shares.T) / 2
    degrees, product = Views(x, people, cameras, cameras, np.arange(40)).links()
    assert np.hstack([degrees, product]) == pytest.approx(np.column_stack([graph.sum(axis=1), graph @ x]), abs=1e-5)

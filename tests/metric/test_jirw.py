"""JIRW on synthetic people, against the paper's formulas written out."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from reid_plugin.metric import JIRW, triplets
from reid_plugin.metric.triplets import MARGIN, View, mean_scatters

LAYOUTS = {
    "single-shot": (np.arange(20), np.arange(20)),
    "multi-shot": (np.arange(24) % 5, np.arange(17) % 6),
    "mostly in one camera": (np.arange(20) // 2, np.arange(8, 25)),
    "one set": (np.arange(30) % 17, None),
}


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def cameras(ids_a, ids_b, features=8, seed=0):
    """The arguments of `fit`. The first half of the features tell people apart, and the rest are louder noise."""
    rng = np.random.default_rng(seed)
    is_telling = np.arange(features) < features // 2
    people = rng.normal(size=(1000, features)) * is_telling

    def seen(ids):
        return people[ids] + rng.normal(size=(len(ids), features)) * np.where(is_telling, 0.2, 1.5), ids

    a = seen(ids_a)
    return (*a, *(a if ids_b is None else seen(ids_b)))


def literal_scatters(x_a, ids_a, x_b, ids_b, start, instance_weights):
    pairs, pushes, weights = [], [np.zeros((len(start), len(start)))], []
    for x, ids, y, other_ids in (x_a, ids_a, x_b, ids_b), (x_b, ids_b, x_a, ids_a):
        for i, j in np.argwhere(ids[:, None] == other_ids):
            if x is y and i == j:
                continue
            match = x[i] - y[j]
            pairs.append(np.outer(match, match))
            for stranger in x[i] - y[other_ids != ids[i]]:
                excess = np.sum((match @ start) ** 2) - np.sum((stranger @ start) ** 2)
                weights.append(max(excess, 0) if instance_weights else float(excess + MARGIN > 0))
                pushes.append(weights[-1] * (pairs[-1] - np.outer(stranger, stranger)))
    return np.mean(pairs, axis=0), np.sum(pushes, axis=0) / (sum(weights) or 1)


def literal_fit(x_a, ids_a, x_b, ids_b, fitted):
    k, covariance = fitted.n_components, np.cov(np.vstack([x_a, x_b]).T, bias=True)
    start = np.linalg.eigh(covariance)[1][:, -k:] / np.trace(covariance) ** 0.5
    pull, push = literal_scatters(x_a, ids_a, x_b, ids_b, start, fitted.instance_weights)
    m = (pull + fitted.push * push) / np.diag(covariance).mean()
    mu3, d, objective = fitted.sparsity * fitted.feature_weights, np.eye(len(m)), []
    for _ in fitted.objective_:
        components = np.linalg.eigh(m + mu3 * d)[1][:, :k]
        rows = np.linalg.norm(components, axis=1)
        d = np.diag(1 / (2 * rows))
        objective.append(np.trace(components.T @ m @ components) + mu3 * rows.sum())
    return components, objective


def subspace(components):
    return components @ components.T


def rank1(a, b):
    return np.mean(np.square(a[:, None] - b).sum(axis=2).argmin(axis=1) == np.arange(len(a)))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("instance_weights", [True, False])
@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("pairs_at_once", [1, 100, 10_000])
def test_the_laplacian_gives_the_sums_over_triplets(layout, instance_weights, ties, pairs_at_once, monkeypatch):
    monkeypatch.setattr(triplets, "PAIRS_AT_ONCE", pairs_at_once)
    x_a, ids_a, x_b, ids_b = data = cameras(*LAYOUTS[layout])
    if ties:
        x_a[:], x_b[:] = np.sign(x_a), np.sign(x_b)
    start = np.eye(8)[:, 2:6] / 8
    a = View(x_a, x_a @ start, ids_a)
    b = a if x_b is x_a else View(x_b, x_b @ start, ids_b)
    expected = literal_scatters(*data, start, instance_weights)
    assert expected[1].any()
    np.testing.assert_allclose(mean_scatters(a, b, instance_weights), expected, atol=1e-10)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("instance_weights", [True, False])
@pytest.mark.parametrize("feature_weights", [True, False])
def test_the_subspace_is_the_papers(layout, instance_weights, feature_weights):
    data = cameras(*LAYOUTS[layout])
    fitted = JIRW(3, instance_weights=instance_weights, feature_weights=feature_weights).fit(*data)
    components, objective = literal_fit(*data, fitted)
    np.testing.assert_allclose(subspace(fitted.components_), subspace(components), atol=1e-8)
    np.testing.assert_allclose(fitted.feature_weights_, np.linalg.norm(components, axis=1), atol=1e-8)
    np.testing.assert_allclose(fitted.objective_, objective, atol=1e-8)


@settings(deadline=None, derandomize=True, max_examples=300)
@given(st.data(), st.sampled_from(list(LAYOUTS)), st.integers(2, 60), st.floats(0, 10), st.floats(0, 10), st.booleans())
def test_the_objective_never_rises(draws, layout, features, push, sparsity, instance_weights):
    data = cameras(*LAYOUTS[layout], features, seed=draws.draw(st.integers(0, 10**6)))
    k = draws.draw(st.integers(1, min(features, 30)))
    fitted = JIRW(k, push=push, sparsity=sparsity, instance_weights=instance_weights).fit(*data)
    assert np.all(np.diff(fitted.objective_) <= 1e-9)
    np.testing.assert_allclose(fitted.components_.T @ fitted.components_, np.eye(k), atol=1e-9)


def test_unseen_people_are_matched_better():
    x_a, ids, x_b, _ = cameras(np.arange(300), np.arange(300), features=20)
    fitted = JIRW(10).fit(x_a[:200], ids[:200], x_b[:200], ids[:200])
    assert rank1(x_a[200:], x_b[200:]) < 0.3
    assert rank1(fitted.transform(x_a[200:]), fitted.transform(x_b[200:])) > 0.95


def test_feature_weights_switch_noisy_features_off():
    data = cameras(np.arange(200), np.arange(200), features=20)
    weights, without = (JIRW(10, feature_weights=on).fit(*data).feature_weights_ for on in (True, False))
    assert weights[:10].min() > 0.99
    assert weights[10:].sum() < 0.8 * without[10:].sum()
    assert JIRW(10, sparsity=1).fit(*data).feature_weights_[10:].max() < 0.01


@pytest.mark.parametrize("instance_weights", [True, False])
@pytest.mark.parametrize(("scale", "shift", "copies"), [(1e-12, 0, 1), (1e12, 0, 1), (1, 1e4, 1), (1, 0, 10)])
def test_scale_origin_and_sample_count_do_not_matter(scale, shift, copies, instance_weights):
    x_a, ids_a, x_b, ids_b = data = cameras(*LAYOUTS["multi-shot"])
    changed = [np.repeat(each, copies, axis=0) for each in (x_a * scale + shift, ids_a, x_b * scale + shift, ids_b)]
    plain, other = (JIRW(instance_weights=instance_weights).fit(*each) for each in (data, changed))
    np.testing.assert_allclose(subspace(other.components_), subspace(plain.components_), atol=1e-8)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_lists_names_float32_and_the_cameras_order_give_the_same(layout):
    x_a, ids_a, x_b, ids_b = data = cameras(*LAYOUTS[layout])
    expected = subspace(JIRW().fit(*data).components_)
    for other in [
        (x_a.tolist(), [f"p{n}" for n in ids_a], x_b.tolist(), np.array([f"p{n}" for n in ids_b])),
        (x_a.astype(np.float32), ids_a, x_b.astype(np.float32), ids_b),
        (x_b, ids_b, x_a, ids_a),
    ]:
        np.testing.assert_allclose(subspace(JIRW().fit(*other).components_), expected, atol=1e-4)


def test_with_few_samples_only_directions_that_they_differ_in_are_used():
    x_a, _, x_b, _ = data = cameras(np.arange(10), np.arange(10), features=5000)
    components = JIRW().fit(*data).components_
    differences = np.vstack([x_a[1:], x_b]) - x_a[0]
    assert components.shape == (5000, 11)
    np.testing.assert_allclose(np.linalg.pinv(differences) @ (differences @ components), components, atol=1e-9)


def test_constant_features_get_no_weight():
    x_a, _, x_b, _ = data = cameras(*LAYOUTS["single-shot"])
    x_a[:, :2] = x_b[:, :2] = 7
    assert JIRW(5).fit(*data).feature_weights_[:2].max() < 1e-9


def test_people_who_are_apart_already_stay_apart():
    x = np.array([[0, 0.0], [10, 0], [20, 0]])
    y = x + np.array([[0, 1], [0, -2], [0, 1]])
    np.testing.assert_allclose(
        np.abs(JIRW().fit(x, ["a", "b", "c"], y, ["a", "b", "c"]).transform(y)), x[:, :1], atol=1e-9
    )


def test_transform_projects_and_the_input_is_left_alone():
    data = cameras(*LAYOUTS["one set"])
    before, model = data[0].copy(), JIRW(n_components=3)
    assert model.fit(*data) is model
    np.testing.assert_array_equal(data[0], before)
    np.testing.assert_allclose(model.transform(before), before @ model.components_)
    assert model.transform(before[:0]).shape == (0, 3)


X, Y, IDS = np.eye(4)[:, :3], np.eye(4)[:, 1:], [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[0], IDS, Y, IDS), r"x_a must have the shape .* \(3,\)"),
        ((X, IDS, Y[:, :2], IDS), "x_a has 3 features and x_b has 2"),
        ((X, IDS, Y, IDS[:3]), r"ids_b must have the shape \(4,\)"),
        ((X, [1, 2, 3, np.nan], Y, IDS), "ids_a has None or NaN"),
        (([[1, 2], [3]], IDS, Y, IDS), "x_a must hold real numbers"),
        ((X, IDS, Y.astype(str), IDS), "x_b must hold real numbers"),
        ((X, IDS, np.where(Y, np.nan, 0), IDS), "x_b has NaN or infinity in row 1"),
        ((X, IDS, Y, [5, 6, 7, 8]), "Nobody is in both"),
        ((X, IDS, Y, list("1234")), "Nobody is in both"),
        ((X[:0], [], Y, IDS), "Nobody is in both"),
        ((X, IDS, X, IDS), "nobody has two samples"),
        ((X, [1] * 4, Y, [1] * 4), "of one person"),
        ((X * 0, IDS, Y * 0, IDS[::-1]), "the same vector"),
    ],
)
def test_bad_data_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        JIRW().fit(*arguments)


@pytest.mark.parametrize(
    ("name", "value"), [*(("n_components", k) for k in (0, -1, 4, 1.5, "2")), ("push", -1), ("sparsity", np.nan)]
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(ValueError, match=f"{name} is {value!r}"):
        JIRW(**{name: value}).fit(X, IDS, Y, IDS)


def test_transform_needs_a_fit_on_such_features():
    with pytest.raises(ValueError, match="Call fit before transform"):
        JIRW().transform(X)
    with pytest.raises(ValueError, match="x has 2 features, but fit was given 3"):
        JIRW().fit(X, IDS, Y, IDS).transform(X[:, :2])


def test_it_needs_numpy_and_scipy_only():
    code = "import sys; from reid_plugin.metric import JIRW; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "numpy" in loaded
    assert not loaded & {"torch", "cv2", "pydantic", "faiss", "ray"}

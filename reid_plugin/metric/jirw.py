"""Joint instance and feature importance re-weighting (Zhou, Zheng, Yang, Wang and Su). docs/jirw.md maps the paper."""

from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from reid_plugin.metric.triplets import View, mean_scatters
from reid_plugin.records import Floats, Ints

KEPT_SHARE = 0.6
"""Of the directions in which the samples differ, unless `n_components` is given."""
ROW_FLOOR = 1e-9
TOLERANCE = 1e-4
"""UDFS stops when an iteration gains less than this share of the least possible penalty."""
MAX_ITERATIONS = 50


@dataclass(eq=False)
class JIRW:
    """Learns a subspace in which Euclidean distance tells whether two cameras saw the same person."""

    n_components: int | None = None
    _: KW_ONLY
    push: float = 0.7
    """The paper's mu2: how much pushing impostors away counts, against pulling matches together."""
    sparsity: float = 0.1
    """The paper's mu3: the price of using a feature."""
    instance_weights: bool = True
    """Without them, every triplet that violates the margin counts the same."""
    feature_weights: bool = True
    """Without them, `sparsity` is 0."""

    components_: Floats = field(init=False, repr=False)
    """The paper's L: (d, k), with orthonormal columns."""
    feature_weights_: Floats = field(init=False, repr=False)
    """(d,) lengths of its rows, from 0 for an unused feature to 1."""
    objective_: Floats = field(init=False, repr=False)
    """Equation 8 after each iteration."""

    def fit(self, x_a: ArrayLike, ids_a: ArrayLike, x_b: ArrayLike, ids_b: ArrayLike) -> Self:
        """Takes each camera's (n, d) features and (n,) identities. For a set without cameras, pass it as both."""
        a, b = _features(x_a, "x_a"), _features(x_b, "x_b")
        if a.shape[1] != b.shape[1]:
            raise ValueError(f"x_a has {a.shape[1]} features and x_b has {b.shape[1]}. Describe both in the same way.")
        people_a, people_b = _people(_ids(ids_a, len(a), "a"), _ids(ids_b, len(b), "b"))
        single = np.array_equal(people_a, people_b) and np.array_equal(a, b)
        _check_people(people_a, people_b, single)
        x = _standardised(a if single else np.vstack([a, b]))
        self._check_settings(*x.shape)

        axes, k = _principal_axes(x, self.n_components)
        x = (x @ axes).astype(np.result_type(a, b))
        start = np.ascontiguousarray(x[:, :k])
        view_a = View(x[: len(a)], start[: len(a)], people_a)
        view_b = view_a if single else View(x[len(a) :], start[len(a) :], people_b)
        pull, push = mean_scatters(view_a, view_b, self.instance_weights)
        m = (pull + self.push * push) * len(pull)
        self.components_, self.objective_ = udfs(m, axes, k, self.sparsity if self.feature_weights else 0)
        self.feature_weights_ = np.linalg.norm(self.components_, axis=1)
        return self

    def transform(self, x: ArrayLike) -> Floats:
        """(n, d) features as (n, k)."""
        if not hasattr(self, "components_"):
            raise ValueError("This JIRW is not fitted. Call fit before transform.")
        features = _features(x, "x")
        if features.shape[1] != len(self.components_):
            raise ValueError(f"x has {features.shape[1]} features, but fit was given {len(self.components_)}.")
        return features @ self.components_.astype(features.dtype)

    def _check_settings(self, samples: int, features: int) -> None:
        k, most = self.n_components, min(samples, features)
        if k is not None and not (isinstance(k, Integral) and 1 <= k <= most):
            raise ValueError(
                f"n_components is {k!r}. With {samples} samples of {features} features, "
                f"give a whole number from 1 to {most}, or leave it out."
            )
        for name, value in ("push", self.push), ("sparsity", self.sparsity):
            if not 0 <= value < np.inf:
                raise ValueError(f"{name} is {value!r}. Give a finite number that is 0 or more.")


def udfs(m: Floats, axes: Floats, k: int, sparsity: float) -> tuple[Floats, Floats]:
    """Minimises equation 8 over orthonormal (d, k) L in the span of `axes`, in whose coordinates `m` is given.

    Returns L, and the objective after each iteration.
    """
    objective: list[float] = []
    penalty = np.zeros_like(m)  # The same eigenvectors as with D = I.
    for _ in range(MAX_ITERATIONS):
        vectors = np.linalg.eigh(m + sparsity * penalty)[1][:, :k]
        components = axes @ vectors
        rows = np.linalg.norm(components, axis=1)
        objective.append(np.sum(vectors * (m @ vectors)) + sparsity * rows.sum())
        if not sparsity or (len(objective) > 1 and objective[-2] - objective[-1] < TOLERANCE * sparsity * k):
            break
        scaled = axes / np.sqrt(2 * np.maximum(rows, ROW_FLOOR))[:, None]
        penalty = scaled.T @ scaled
    return components, np.array(objective)


def _principal_axes(x: Floats, k: int | None) -> tuple[Floats, int]:
    """The (d, r) directions in which the samples differ, widest first, and how many components to end with.

    Any other direction would cost nothing in equation 8, and so be chosen although it tells nobody apart.
    """
    variances: Floats
    axes: Floats
    if len(x) < x.shape[1]:
        _, spreads, rows = np.linalg.svd(x, full_matrices=False)
        variances, axes = spreads**2, rows.T
    else:
        variances, axes = (values[..., ::-1] for values in np.linalg.eigh(x.T @ x))
    rank = int((variances > 1e-10 * variances[0]).sum())
    k = k or round(KEPT_SHARE * rank)
    return np.ascontiguousarray(axes[:, : max(rank, k)]), k


def _standardised(x: Floats) -> Floats:
    """Centred, and scaled as a whole so that the variances add up to 1."""
    if (x == x[0]).all():
        raise ValueError("All samples are the same vector, so there is nothing to learn. Check the features.")
    centred: Floats = x - x.mean(axis=0, dtype=float)
    centred /= np.linalg.norm(centred) / np.sqrt(len(x))
    return centred


def _features(x: ArrayLike, name: str) -> Floats:
    """float32 stays so, as it halves the time. All else becomes float64."""
    try:
        features = np.asarray(x)
        features = features.astype(
            np.float32 if features.dtype == np.float32 else float, casting="same_kind", copy=False
        )
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers, in rows of one length.") from error
    if features.ndim != 2 or not features.shape[1]:
        raise ValueError(f"{name} must have the shape (samples, features), but has {features.shape}.")
    if not np.isfinite(features).all():
        row = np.isfinite(features).all(axis=1).argmin()
        raise ValueError(f"{name} has NaN or infinity in row {row}. Leave such samples out.")
    return features


def _ids(ids: ArrayLike, samples: int, camera: str) -> list[object]:
    labels = np.asarray(ids, dtype=object)
    if labels.shape != (samples,):
        raise ValueError(
            f"ids_{camera} must have the shape ({samples},) to go with x_{camera}, but has {labels.shape}."
        )
    if any(label is None or label != label for label in labels):
        raise ValueError(f"ids_{camera} has None or NaN. Leave out the samples whose identity is unknown.")
    return list(labels)


def _people(ids_a: list[object], ids_b: list[object]) -> tuple[Ints, Ints]:
    numbers: dict[object, int] = {}
    people = np.array([numbers.setdefault(label, len(numbers)) for label in ids_a + ids_b], np.int32)
    return people[: len(ids_a)], people[len(ids_a) :]


def _check_people(a: Ints, b: Ints, single: bool) -> None:
    if not np.isin(a, b).any():
        raise ValueError("Nobody is in both ids_a and ids_b. Give each person the same id in both cameras.")
    if single and np.bincount(a).max() < 2:
        raise ValueError("x_a and x_b are one set, in which nobody has two samples. Add more samples of each person.")
    if not (a.any() or b.any()):
        raise ValueError("All samples are of one person. Add other people to tell them from.")

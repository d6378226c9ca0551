import numpy as np
import pytest

from reid_plugin.metric.evidence import reliability
from reid_plugin.tracking.association.calibrator import CalibratorParams, LabeledScores, LlrCalibrator, PairScores

DEFAULT_CALIBRATOR = LlrCalibrator.create_default(CalibratorParams())


def make_scores(similarities, weight=5.0, other_weight=5.0):
    """Return comparisons between color clusters with these crop weights."""
    similarities = np.atleast_1d(similarities)
    reliabilities = np.full(len(similarities), np.sqrt(reliability(weight) * reliability(other_weight)))
    return PairScores(similarities, reliabilities, np.zeros(len(similarities)), np.zeros(len(similarities)))


def fit_impostors(similarities):
    count = len(similarities)
    impostors = LabeledScores(make_scores(similarities), np.ones(count), np.arange(count) // 2, np.ones(count, bool))
    return DEFAULT_CALIBRATOR.fit_impostors(impostors)


def test_compute_llrs_increases_with_similarity():
    llrs = DEFAULT_CALIBRATOR.compute_llrs(make_scores(np.linspace(-0.7, 0.95, 50), 3.0, 3.0))
    assert (np.diff(llrs) > 0).all()
    assert llrs[21] < 0 < llrs[-10]


def test_compute_llrs_penalizes_low_similarity_less_for_low_crop_weight():
    clear, poor = (DEFAULT_CALIBRATOR.compute_llrs(make_scores(0.1, weight)).item() for weight in (5.0, 0.3))
    assert clear < poor


def test_fit_impostors_lowers_llr_where_impostors_are_similar():
    random = np.random.default_rng(0)
    varied, uniformed = (fit_impostors(random.normal(mean, 0.1, 600)) for mean in (0, 0.5))
    assert (varied.impostor_means[0], uniformed.impostor_means[0]) == pytest.approx((0, 0.5), abs=0.02)
    assert uniformed.compute_llrs(make_scores(0.6)).item() < 0 < varied.compute_llrs(make_scores(0.6)).item()

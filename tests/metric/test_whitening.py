import numpy as np
import pytest

from reid_plugin.metric.bias import CameraView
from reid_plugin.metric.whitening import MAX_RANK, fit_whitenings

VIEWS = [CameraView("lobby"), CameraView("yard")]


@pytest.mark.parametrize("dimension", [16, 2 * MAX_RANK])
def test_apply_equalizes_each_views_dominant_direction(dimension):
    view_indices = np.arange(6000) % 2
    embeddings = np.random.default_rng(0).standard_normal((6000, dimension), np.float32)
    embeddings[np.arange(6000), view_indices] *= 10
    (whitening,) = fit_whitenings(embeddings, VIEWS, view_indices, [1e-6])
    whitened = whitening.apply(embeddings, VIEWS, view_indices)
    for index in range(2):
        deviations = whitened[view_indices == index].std(axis=0)
        assert deviations[index] == pytest.approx(np.median(deviations), rel=0.3)


def test_apply_changes_nothing_with_large_ridge():
    embeddings, view_indices = np.random.default_rng(0).standard_normal((50, 8), np.float32), np.zeros(50, int)
    (whitening,) = fit_whitenings(embeddings, VIEWS, view_indices, [1e6])
    assert whitening.apply(embeddings, VIEWS, view_indices) == pytest.approx(embeddings, abs=1e-4)

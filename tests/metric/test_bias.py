import numpy as np
import pytest

from reid_plugin.metric.bias import BiasParams, CameraView, fit_view_bias


def test_fit_view_bias_recovers_each_cameras_mean_from_many_people():
    views = [CameraView("lobby"), CameraView("yard")]
    expected_means = np.float32([np.full(16, 2), np.full(16, -1)])
    embeddings = expected_means.repeat(400, axis=0) + np.random.default_rng(0).standard_normal((800, 16), np.float32)
    row_views = [view for view in views for _ in range(400)]
    bias = fit_view_bias(embeddings, np.full(800, 5.0), row_views, np.arange(800), BiasParams())
    assert bias.get_means(views, 16) == pytest.approx(expected_means, abs=0.25)


@pytest.mark.parametrize(("tracklet_count", "weight"), [(1, 1000.0), (200, 5.0)])
def test_fit_view_bias_keeps_most_of_a_single_persons_embedding(tracklet_count, weight):
    views = [CameraView("lobby")] * tracklet_count
    embeddings = np.ones((tracklet_count, 4), np.float32)
    people = np.zeros(tracklet_count, int)
    bias = fit_view_bias(embeddings, np.full(tracklet_count, weight), views, people, BiasParams())
    assert (embeddings - bias.get_means(views, 4) > 0.5).all()


def test_fit_view_bias_estimates_each_color_mode_separately():
    people = np.eye(8, dtype=np.float32)[:4]
    night_bias = np.float32([0] * 7 + [3])
    views = [CameraView("lobby")] * 4 + [CameraView("lobby", is_monochrome=True)] * 4
    bias = fit_view_bias(np.vstack([people, people + night_bias]), np.ones(8), views, np.arange(8), BiasParams())
    color_mean, night_mean = bias.get_means(views[3:5], 8)
    assert color_mean[7] == 0
    assert night_mean[7] > 1

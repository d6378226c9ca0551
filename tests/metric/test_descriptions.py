import numpy as np
import pytest

from reid_plugin.metric.descriptions import Descriptions, similarities
from reid_plugin.metric.vectors import unit


@pytest.fixture
def strangers():
    """The second hundred have no head."""
    bodies, heads = unit(np.random.default_rng(0).normal(size=(2, 200, 64)))
    heads[100:] = 0
    return Descriptions(bodies, heads)


def test_with_both_heads_it_is_the_cosine_of_the_joined_vectors(strangers):
    joined = unit(np.hstack([strangers.body, strangers.head]))[:100]
    assert similarities(strangers[:100], strangers[:100]) == pytest.approx(joined @ joined.T)


@pytest.mark.parametrize("head_weight", [0.15, 0.5])
def test_without_a_head_bodies_alone_count_and_strangers_stand_out_no_more(strangers, head_weight):
    headed, headless = np.split(similarities(strangers[:50], strangers[50:150], "both", head_weight), 2, axis=1)
    assert np.corrcoef(headless.ravel(), (strangers.body[:50] @ strangers.body[100:150].T).ravel())[0, 1] > 0.9999
    assert headless.std() == pytest.approx(headed.std(), rel=0.05)


def test_by_head_alone_a_missing_head_comes_last(strangers):
    assert (similarities(strangers[:5], strangers[100:], "head") == -1).all()

import numpy as np
import pytest

from reid_plugin.metric.vectors import unit
from reid_plugin.tracking.gallery import index, lsh
from reid_plugin.tracking.gallery.lsh import LshIndex
from tests.tracking.association.test_pair_metrics import PairMetricSite, fit_pair_metrics

VECTORS = unit(np.random.default_rng(0).standard_normal((20_000, 64), np.float32))


@pytest.mark.parametrize("count", [100, len(VECTORS)])
def test_search_agrees_with_exhaustive_search_after_removal_and_insertion(count):
    lsh_index, queries = LshIndex(64, 64), unit(np.random.default_rng(1).standard_normal((200, 64), np.float32))
    lsh_index.add(range(1, count + 1), -VECTORS[:count])
    lsh_index.remove(range(1, count + 1))
    assert lsh_index.search(queries, 3) == []
    lsh_index.add(range(1, count + 1), VECTORS[:count])
    assert np.mean(lsh_index.search(queries, 1) == (queries @ VECTORS[:count].T).argmax(axis=1) + 1) >= 0.99


def test_remove_deletes_all_vectors_of_a_label():
    lsh_index = LshIndex(64, 64)
    lsh_index.add([7, 8, 7], VECTORS[:3])
    assert sorted(lsh_index.search(VECTORS[:1], 10)) == [7, 7, 8]
    lsh_index.remove([7])
    assert lsh_index.search(VECTORS[:1], 10) == [8]


def test_pair_metrics_match_people_with_binary_codes_and_shared_partition(monkeypatch):
    monkeypatch.setattr(index, "MAX_CAMERA_ENTRY_COUNT", 50)
    monkeypatch.setattr(lsh, "MAX_EXACT_SIZE", 30)
    monkeypatch.setattr(lsh, "MAX_SHORTLIST_SIZE", 32)
    site, people = PairMetricSite(metrics=fit_pair_metrics()), range(60)
    assert np.mean(np.equal(site.identify_people("lobby", people), site.identify_people("yard", people))) > 0.8

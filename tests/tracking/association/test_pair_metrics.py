"""The engine with fitted pair metrics, on synthetic embeddings."""

from functools import cache

import numpy as np
import pytest

from reid_plugin.metric.bias import CameraView
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.tracking.association.features import ViewSums
from reid_plugin.tracking.association.params import DEFAULT_PARAMS
from reid_plugin.tracking.association.site_model import SiteModel
from reid_plugin.tracking.gallery.embedding_sum import EmbeddingSum
from tests.metric.synthetic import World
from tests.tracking.synthetic import SyntheticSite

WORLD = World(swapped=("yard",), noise=dict.fromkeys(World.cameras, 0.3))
LONG_GAP_S = 2 * DEFAULT_PARAMS.prior.recent_span_s


@cache
def fit_pair_metrics():
    return fit_metrics(WORLD.samples(range(1000, 1600)))[0]


class PairMetricSite(SyntheticSite):
    def __init__(self, world=WORLD, **options):
        super().__init__(**options)
        self.world, self.random = world, np.random.default_rng(0)

    def embed_crop(self, camera, person, *noise_seed):
        return self.world.see(person, camera, self.random)

    def identify_people(self, camera, people):
        return self.read_identities(
            [self.observe(camera, person, frame_count=3, gap_s=LONG_GAP_S)[0] for person in people]
        )


def measure_match_rate(site, people=range(40)):
    return np.mean(np.equal(site.identify_people("lobby", people), site.identify_people("yard", people)))


def test_pair_metrics_match_people_whom_cosine_misses():
    assert (
        measure_match_rate(PairMetricSite())
        < 0.5
        < 0.9
        < measure_match_rate(PairMetricSite(metrics=fit_pair_metrics()))
    )


def test_set_metrics_rollback_restores_search_and_keeps_identities():
    site, people = PairMetricSite(metrics=fit_pair_metrics()), range(30)
    known = site.identify_people("lobby", people)
    before, revision = site.engine.search(query := site.embed_crop("yard", 3), 5, "yard"), site.store.head().revision
    site.engine.set_metrics(0, None)
    assert site.engine.search(query, 5, "yard") != before
    site.engine.set_metrics(0, fit_pair_metrics())
    assert np.array(site.engine.search(query, 5, "yard")) == pytest.approx(np.array(before), abs=1e-3)
    assert site.store.head().revision == revision
    assert np.mean(np.equal(site.identify_people("yard", people), known)) > 0.9


def test_search_probability_matches_accuracy_with_pair_metrics():
    site = PairMetricSite(metrics=fit_pair_metrics())
    known = dict(enumerate(site.identify_people("lobby", range(60))))
    noisy = World(swapped=WORLD.swapped, noise=WORLD.noise)
    people = np.tile(np.arange(85), 4).tolist()
    top_hits = [site.engine.search(noisy.see(person, "yard", site.random), 1, "yard")[0] for person in people]
    is_correct = [identity == known.get(person) for person, (identity, _) in zip(people, top_hits, strict=True)]
    assert np.mean([confidence for _, confidence in top_hits]) == pytest.approx(np.mean(is_correct), abs=0.1)


def test_unknown_camera_matches_by_site_metric_and_own_mean():
    site, people = PairMetricSite(metrics=fit_pair_metrics()), range(40)
    assert np.mean(np.equal(site.identify_people("gate", people), site.identify_people("lobby", people))) > 0.8


def test_erasure_removes_identity_from_all_partitions():
    site = PairMetricSite(metrics=fit_pair_metrics())
    (erased, *_), _ = site.identify_people("lobby", range(5)), site.identify_people("yard", range(5))
    site.store.erase(erased, "test")
    site.engine.sync_from_store()
    for camera in ("lobby", "yard", ""):
        assert erased not in dict(site.engine.search(site.embed_crop("lobby", 0), 10, camera))


def test_compare_without_pair_terms_keeps_the_calibrated_level():
    """Estimation compares without pair terms, and a shifted level would drive the prior to 0."""
    scorer = SiteModel.create_default(DEFAULT_PARAMS, 0, fit_pair_metrics()).scorers["body"]
    random, clusters = np.random.default_rng(0), [[EmbeddingSum()] for _ in range(10)]
    for person, (embedding_sum,) in enumerate(clusters):
        embedding_sum.add(CameraView("unknown"), WORLD.see(person, "lobby", random), 1.0)
    features = [scorer.extract_features(ViewSums.stack(clusters), with_pair_terms=flag) for flag in (True, False)]
    expected, actual = (scorer.compare(each, each).similarities for each in features)
    assert actual == pytest.approx(expected, abs=1e-2)

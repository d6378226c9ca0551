"""A running engine learns pair metrics from synthetic tracklets whose lighting varies in a few directions."""

import threading
import time
from dataclasses import replace
from itertools import batched

import pytest

from reid_plugin.records import Change, TrackKey
from reid_plugin.tracking.association import model_updater
from reid_plugin.tracking.engine import Engine
from tests.tracking.association.crowd import CrowdSite, schedule_walks

WALKS = schedule_walks(range(130), cameras=("door", "hall", "yard"), travel_s=7.0)


def run_site():
    site = CrowdSite(noise=0.5, lighting=0.9)
    return site, site.observe(WALKS)


@pytest.fixture(scope="module")
def learned():
    return run_site()


def test_engine_adopts_metric_that_passes_validation(learned):
    metric = learned[0].engine.model.learned_metric
    assert metric.learned_map > metric.baseline_map
    assert learned[0].engine.model.scorers["body"].whitening is metric.whitening


def test_restart_restores_metric_with_projection_for_each_camera(learned):
    learned[0].score()
    metric = Engine(learned[0].store).model.learned_metric
    assert {view.camera for view in metric.whitening.view_corrections} == {"door", "hall", "yard"}


def test_slow_learning_thread_changes_no_answer(learned, monkeypatch):
    learn_metric, threads = model_updater.learn_metric, set()

    def learn_slowly(*arguments):
        threads.add(threading.current_thread())
        time.sleep(0.3)
        return learn_metric(*arguments)

    monkeypatch.setattr(model_updater, "learn_metric", learn_slowly)
    assert run_site()[1] == learned[1]
    assert threads
    assert threading.current_thread() not in threads


def test_engine_rejects_metric_where_noise_has_no_structure():
    site = CrowdSite()
    site.observe(WALKS[:240])
    assert site.engine.model.learned_metric is None
    assert site.engine.model.scorers["body"].whitening is None


def test_failed_learning_thread_is_logged_and_tried_again(monkeypatch, caplog):
    learn_metric, errors = model_updater.learn_metric, [ValueError("The first job fails.")]

    def fail_once(*arguments):
        if errors:
            raise errors.pop()
        return learn_metric(*arguments)

    monkeypatch.setattr(model_updater, "learn_metric", fail_once)
    assert run_site()[0].engine.model.learned_metric
    assert "The first job fails." in caplog.text


def test_metric_is_adopted_while_old_tracklets_expire():
    site = CrowdSite(noise=0.5, lighting=0.9)
    for index, sightings in enumerate(batched(sorted(WALKS), 3, strict=True)):
        site.observe(sightings)
        site.engine.flush(sightings[-1].time_s)
        # A dropped run is deleted as an expired tracklet is, without waiting for the store's clock.
        expiring = replace(next(site.store.read(site.keys[:1])), key=TrackKey("gate", f"run{index}", 1))
        site.store.commit(Change([expiring], dropped_runs=[f"run{index - 1}"]), site.store.head().revision)
        site.engine.run_maintenance(sightings[-1].time_s)
    assert site.engine.model.learned_metric


def test_erasure_replaces_metric_at_once(learned):
    store = learned[0].store
    engine = Engine(store)
    person_count = engine.model.learned_metric.person_count
    store.erase(store.identities()[0].identity, "test")
    engine.sync_from_store()
    assert engine.model.learned_metric.person_count == person_count - 1

"""From the config file to the engine, in one process. A dictionary stands in for Ray's head, and the tests poll."""

import json
import logging
import shutil
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from reid_plugin.bundle import PAIRS, read_bundle
from reid_plugin.config import EmbedderConfig, SiteConfig
from reid_plugin.errors import UserError
from reid_plugin.live import pairs
from reid_plugin.metric.vectors import unit
from reid_plugin.records import POINT, TrackKey, Tracklet
from reid_plugin.serving import roster, swapping
from reid_plugin.serving.preflight import prepare_store, settled
from reid_plugin.site import Query
from reid_plugin.stores.opening import open_store
from reid_plugin.vision.describer import fingerprint
from tests.fitted import WIDTH, pairs_bundle

LOOKS = unit(np.random.default_rng(7).normal(size=(4, WIDTH)).astype(np.float32))
CAMERAS = {"lobby": "rtsp://127.0.0.1/a", "yard": "rtsp://127.0.0.1/b"}


class Site:
    def __init__(self, folder, settings):
        self.path, self.settings = folder / "site.yaml", {"cameras": CAMERAS} | settings
        self.path.write_text(json.dumps(self.settings))
        self.config = prepare_store(settled(self.path, in_cluster=False))
        self.roster, self.expected = roster.Roster(self.config), fingerprint(self.config)
        self._config_watch, self.association = roster.ConfigWatch(self.path, self.roster), None
        self.restart()

    def restart(self):
        if self.association:
            self.association.close()
        self.association = swapping.start_association(self.config, self.roster, self.expected)
        self._model_watch = swapping.ModelWatch(self.config, self.roster, self.expected, self.association)

    def configure(self, **settings):
        self.settings |= settings
        self.path.write_text(json.dumps(self.settings))
        return self.settle()

    def settle(self):
        for watch in (self._config_watch, self._model_watch):
            watch.poll()
            watch.poll()
        return self.association.pairs()

    def see(self, camera, time_s, *people):
        points = np.zeros((len(people), 2), POINT)
        points["frame"], points["time_s"], points["score"] = (0, 25), (time_s - 1, time_s), 0.9
        points["box_xyxy"] = [[(100 * person, 0, 100 * person + 24, 60)] for person in people]
        tracklets = [
            Tracklet(TrackKey(camera, f"run{time_s}", person + 1), each, LOOKS[person], 5.0, ended=True)
            for person, each in zip(people, points, strict=True)
        ]
        return [answer.identity for answer in self.association.update([(time_s, tracklets)]).values()]

    def confidence(self, camera="yard"):
        """For a poor likeness of the first person."""
        return next(
            hit.confidence
            for hit in self.association.search(unit(LOOKS[0] + 2 * LOOKS[3]), Query(9, camera=camera))
            if hit.identity == 1
        )


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """No network runs, so any file serves as weights."""
    monkeypatch.setenv("REID_MODELS", str(tmp_path))

    def make(name, cameras=CAMERAS, seed=0, weights="osnet_x1_0_msmt17.pt"):
        (tmp_path / weights).write_text(weights)
        return pairs_bundle(tmp_path / name, tmp_path / weights, *cameras, seed=seed)

    return make


@pytest.fixture
def start(tmp_path, monkeypatch, caplog):
    head, sites = {}, []
    monkeypatch.setattr(
        roster, "internal_kv", SimpleNamespace(_internal_kv_get=head.get, _internal_kv_put=head.__setitem__)
    )
    monkeypatch.setattr(swapping, "POLL_S", 1e6)
    monkeypatch.setattr(logging.getLogger("reid_plugin"), "propagate", True)

    def start(**settings):
        """Start a site whose config selects no embedder, on a store that OSNet filled."""
        with closing(open_store(str(tmp_path / "site.sqlite"))) as store:
            store.claim(fingerprint(SiteConfig(embedder=EmbedderConfig(backend="osnet"))))
        sites.append(Site(tmp_path, settings))
        return sites[-1]

    yield start
    for site in sites:
        site.association.close()


def test_metrics_are_added_changed_and_rolled_back_and_people_keep_their_identities(start, bundle, caplog):
    first, second = bundle("first"), bundle("second", seed=1)
    site = start()
    assert site.see("lobby", 10, 0, 1, 2) == [1, 2, 3]
    assert (site.settle().bundle, site.association.pairs().digest) == (None, None)
    confidences = [site.confidence()]
    for model in (first, second, first, None):
        before = site.association.pairs()
        now = site.configure(model=model and model.name)
        assert (now.bundle, now.digest) == (model and str(model), model and read_bundle(model).manifest.pairs.sha256)
        assert (now.known, now.refusal) == (("lobby", "yard") if model else (), None)
        assert now.since_s > before.since_s
        confidences.append(site.confidence())
    assert len(set(confidences[:3])) == 3
    assert confidences[3] == pytest.approx(confidences[1])
    assert "next start" not in caplog.text

    swapped = site.configure(model="second")
    assert site.see("yard", 20, 2, 0) == [3, 1]
    assert site.configure(retention_hours=5) == swapped
    assert "next start" in caplog.text


def test_a_bundle_that_is_missing_damaged_or_of_other_networks_is_refused(start, bundle, caplog):
    bundle("first")
    bundle("other", weights="other.pt")
    (bundle("damaged", seed=1) / PAIRS).write_bytes(b"cut")
    site = start(model="first")
    site.see("lobby", 10, 0, 1, 2)
    before, confidence = site.settle(), site.confidence()
    for model, cause in [("absent", "There is no bundle"), ("other", "other networks"), ("damaged", "cut short")]:
        now = site.configure(model=model)
        assert cause in now.refusal
        assert (now.digest, now.since_s, site.confidence()) == (before.digest, before.since_s, confidence)
        site.settle()
        assert caplog.text.count(now.refusal) == 1
    site.restart()
    assert site.settle() == now

    mended = bundle("damaged", seed=1)
    assert (site.settle().bundle, site.association.pairs().refusal) == (str(mended), None)


def test_a_restart_comes_back_with_the_bundle_in_use_wherever_its_link_points(start, bundle, tmp_path):
    first, second, link = bundle("first"), bundle("second", seed=1), tmp_path / "current"

    def point(target):
        link.unlink(missing_ok=True)
        link.symlink_to(target)

    point(first)
    site = start(model="current")
    site.see("lobby", 10, 0, 1, 2)
    point(second)
    swapped = site.settle()
    assert swapped.bundle == str(second)
    shutil.rmtree(first)
    point(bundle("other", weights="other.pt"))
    site.restart()
    assert site.association.pairs() == swapped
    assert site.roster.in_use.read().over(site.config).model == second
    assert site.see("yard", 20, 1) == [2]

    shutil.rmtree(second)
    with pytest.raises(UserError, match=r"no bundle .*second"):
        site.restart()
    point(third := bundle("third"))
    site.restart()
    assert site.association.pairs().bundle == str(third)


def test_cameras_that_the_bundle_does_not_know_are_logged_once_at_each_change(start, bundle, caplog, monkeypatch):
    def news():
        site.settle()
        notes = [message for message in caplog.messages if "site's metric" in message]
        caplog.clear()
        return notes

    bundle("named", ("Lobby", "yard"))
    bundle("numbered", ("1", "2"))
    bundle("single", ())
    site = start(model="numbered")
    assert news() == [site.association.pairs().note]
    assert "cameras ('lobby', 'yard') is among the bundle's ('1', '2')" in site.association.pairs().note
    assert news() == []
    assert (site.configure(model="named").unknown, news()) == ((), [])

    site.configure(cameras=CAMERAS | {"gate": "rtsp://127.0.0.1/c"})
    assert ["('gate') are new" in note for note in news()] == [True]
    site.configure(cameras=CAMERAS)
    site.see("gate", 5, 1)
    site.see("door", 10, 0)
    assert ["('door') are new" in note for note in news()] == [True]
    assert (site.association.pairs().known, site.association.pairs().unknown) == (("lobby", "yard"), ("door",))

    assert (site.configure(model="single").unknown, news()) == ((), [])
    monkeypatch.setattr(pairs, "PUSHED_KEPT_S", 0)
    assert site.configure(model="numbered").unknown == ("lobby", "yard")

"""`learn`, on drawn people and on stores of simulated ones. test_end_to_end.py fine-tunes."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks.simulated_site import SimulatedSite
from benchmarks.unlabelled import spoiled
from reid_plugin.bundle import read_bundle
from reid_plugin.cli import main
from reid_plugin.config import SiteConfig
from reid_plugin.learning import job
from reid_plugin.replay import job as tracking
from reid_plugin.vision.describer import comparison, fingerprint
from tests.drawn import BlobDetector, ColourDescriber
from tests.learning.floor import crowd, fill
from tests.pages import element, text

ODD = '<b>Zoë</b> & "{{ 7 * 7 }}"'


@pytest.fixture
def learn(tmp_path, capsys, shared, monkeypatch):
    """Runs the command. Gives what it wrote or, for exit code 2, its message."""
    monkeypatch.setenv("REID_MODELS", str(shared("models")))

    def run(*arguments, stored=None, out="site", code=0):
        if stored is not None:
            fill(url := tmp_path / f"{out}.sqlite", stored, fingerprint(SiteConfig()))
            arguments += ("--store", url)
        capsys.readouterr()
        assert main(["learn", *map(str, arguments), "--out", str(tmp_path / out)]) == code
        assert not list(tmp_path.glob("*.part"))
        printed, folder = capsys.readouterr(), tmp_path / out
        if code:
            assert not folder.exists()
            return printed.err
        page = (folder / "report/index.html").read_text()
        return SimpleNamespace(said=printed.out, folder=folder, manifest=read_bundle(folder).manifest, page=page)

    return run


@pytest.fixture(scope="module")
def busy():
    """Each visit is cut in three, which differ in a few directions that a metric can learn to ignore."""
    random, tracklets = np.random.default_rng(0), []
    for identity, each in enumerate((each.tracklet for each in SimulatedSite(2, 2).footage(140, 10, 1)), 1):
        for points in np.array_split(each.points, 3):
            vector = each.vector + np.pad(random.normal(0, 0.3, 4), (0, len(each.vector) - 4))
            key = each.key._replace(number=len(tracklets))
            tracklets.append(replace(each, key=key, points=points, vector=vector, identity=identity))
    return tracklets


def test_a_few_people_give_geometry_and_leave_no_vector(learn):
    named = [
        replace(each, key=each.key._replace(camera=each.key.camera.replace("north", ODD))) for each in crowd(clock_s=2)
    ]
    site = learn(stored=named)
    assert f"{ODD} and east overlap" in site.said
    assert "s behind" in site.said
    assert "need 60 people who are each recognised in two cameras, and this footage has 8" in site.said
    assert sorted(path.name for path in site.folder.rglob("*.*")) == ["index.html", "manifest.json"]
    assert f"{ODD} and east 8" in text(element(site.page, "overlaps"))
    assert "<b>Zo" not in site.page
    by = comparison(SiteConfig(model=site.folder))
    assert by.topology.overlap(("east", ODD)).clock_offset_s == pytest.approx(2, abs=0.1)


def test_many_people_give_metrics_which_stay_until_they_are_beaten(learn, busy):
    site = learn(stored=busy)
    assert site.manifest.pairs.cameras == ("c0-0", "c0-1", "c1-0")
    assert "c0-0 to c0-1" in text(element(site.page, "routes"))
    assert "Yes" in element(site.page, "looks")
    assert "model-labelled" in (site.folder / "report/pairs/index.html").read_text()

    little = learn("--model", site.folder, stored=crowd(1), out="little")
    assert "is that one unchanged" in little.said
    for name in ("manifest.json", "pairs.safetensors"):
        assert (little.folder / name).read_bytes() == (site.folder / name).read_bytes()
    more = learn("--model", site.folder, stored=crowd(), out="more").manifest
    assert (more.pairs, more.topology.routes) == (site.manifest.pairs, site.manifest.topology.routes)
    assert more.topology.overlaps


def test_metrics_from_wrong_links_are_not_adopted(learn, busy, monkeypatch):
    monkeypatch.setattr("reid_plugin.learning.looks.refined", lambda traces, people, guard: spoiled(people.copy(), 0.9))
    site = learn(stored=busy)
    assert site.manifest.pairs is None
    assert "no clear gain" in site.said


def test_unrelated_cameras_teach_nothing(learn):
    random = np.random.default_rng(0)
    site = learn(
        stored=[
            replace(
                each,
                vector=random.normal(size=64),
                points=crowd(1, each.start_s, first=each.identity * len(each.key.camera))[0].points,
            )
            for each in crowd(90)
        ]
    )
    assert (site.manifest.pairs, site.manifest.topology.neighbours) == (None, [])


def test_an_empty_store_says_what_is_missing(learn):
    site = learn(stored=[])
    assert "No camera saw anybody" in site.said
    assert "Nothing new was learned" in site.page


def test_videos_are_tracked_in_private_and_the_bundle_suits_track(learn, film, tmp_path, monkeypatch, write):
    monkeypatch.setattr(tracking, "Detector", BlobDetector)
    monkeypatch.setattr(tracking, "Describer", ColourDescriber)
    monkeypatch.setattr(job, "fingerprint", lambda config: config.embedder.weights)
    walks = dict.fromkeys(["red", "green", "blue"], (0, 2))
    videos = film("a.mp4", **walks), film("b.mp4", **dict.fromkeys(walks, (2.2, 4)))
    site = learn(*videos, "--config", write("site.yaml", "store: live.sqlite"))
    assert "a and b show no one at once." in site.said
    assert not list(tmp_path.rglob("*.sqlite"))

    monkeypatch.setattr(ColourDescriber, "comparison", comparison(SiteConfig(model=site.folder)))
    assert main(["track", f"x={videos[0]}", f"y={videos[1]}", "--out", str(tmp_path / "run")]) == 0
    assert (
        "The topology is for the cameras 'a', 'b'"
        in json.loads((tmp_path / "run/summary.json").read_text())["notes"][0]
    )


def test_mistakes_are_named_and_leave_nothing(learn, tmp_path, write):
    assert "nothing to learn from" in learn(code=2)
    assert "no store" in learn("--store", tmp_path / "absent.sqlite", code=2)
    assert "Add --fine-tune" in learn("--store", "x", "--address", "auto", code=2)
    assert "absent.pt" in learn(
        "--store", "x", "--fine-tune", "--recipe", write("r.yaml", "weights: ./absent.pt"), code=2
    )
    fill(tmp_path / "other.sqlite", crowd(1), "another")
    assert "another embedder" in learn("--store", tmp_path / "other.sqlite", code=2)


def test_the_only_visitor_of_a_camera_does_not_become_its_mean(learn, busy):
    visitor = [replace(each, key=each.key._replace(camera="attic")) if each.identity == 5 else each for each in busy]
    assert "attic" not in learn(stored=visitor).manifest.pairs.cameras


def test_metrics_are_not_replaced_by_some_that_know_fewer_cameras(learn, busy):
    site = learn(stored=busy)
    renamed = [replace(each, key=each.key._replace(camera=each.key.camera.replace("c1-0", "new"))) for each in busy]
    later = learn("--model", site.folder, stored=renamed, out="later")
    assert later.manifest.pairs == site.manifest.pairs
    assert "as they also know 'c1-0'" in later.said

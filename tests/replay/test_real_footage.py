"""The command as users run it, with real networks."""

import json
import os
import subprocess
import sys

from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS
from reid_plugin.evaluation.tracks import score_tracks

DEMO_WITHOUT_THE_MAKERS_HUBS = """
import sys
from reid_plugin.cli import main
from reid_plugin.vision import catalog
catalog.ULTRALYTICS_ASSETS = catalog.OPEN_MODEL_ZOO = "file:///nowhere"
sys.exit(main(sys.argv[1:]))
"""


def run(*arguments, models, program=("-m", "reid_plugin"), **variables):
    environment = os.environ | {"REID_MODELS": str(models)} | variables
    return subprocess.run([sys.executable, *program, *arguments], env=environment, capture_output=True, text=True)


def check_demo(done, out):
    assert done.returncode == 0, done.stderr
    scores = score_tracks(out / "synthetic" / "truth.csv", out / "tracks.csv")
    assert scores.identities == scores.people >= 3
    assert scores.idf1 > 85
    assert scores.mixed < 1
    assert "synthetic" in (out / "report.html").read_text()
    assert len(list(out.glob("*.annotated.mp4"))) == 2


def test_demo_on_a_machine_without_the_default_weights(tmp_path):
    done = run("demo", "--out", tmp_path, models=tmp_path, program=("-c", DEMO_WITHOUT_THE_MAKERS_HUBS))
    check_demo(done, tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert ("detr" in summary["detector"]) == ("facebook/detr-resnet-50" in done.stderr)


def test_demo_with_the_default_weights(shared, tmp_path):
    check_demo(run("demo", "--out", tmp_path, models=shared("models")), tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert "yolov8s" in summary["detector"]
    assert summary["embedder"] == f"{DEFAULT_EMBEDDER_WEIGHTS} on OpenVINO f32"


def test_track_never_substitutes_weights(tmp_path, film):
    program = ("-c", DEMO_WITHOUT_THE_MAKERS_HUBS)
    done = run("track", film("a.mp4"), "--out", tmp_path, models=tmp_path, program=program, REID_CACHE=str(tmp_path))
    assert done.returncode == 2
    assert f"{DEFAULT_EMBEDDER_WEIGHTS}.xml is missing" in done.stderr
    assert f".bin in {tmp_path}" in done.stderr


def test_a_real_scene_beats_the_best_peer(shared, tmp_path):
    """The one with the smallest lead. benchmarks/accuracy.py has the others."""
    folder, best_peer = shared("scenes/terrace-handoff"), 77.8
    done = run("track", *folder.glob("*.mp4"), "--out", tmp_path, models=shared("models"))
    assert done.returncode == 0, done.stderr
    assert score_tracks(folder / "truth.csv", tmp_path / "tracks.csv").idf1 > best_peer

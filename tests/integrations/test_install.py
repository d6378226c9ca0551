"""The install for hosts that bring their own libraries, and the examples on drawn people."""

import re
import runpy
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def test_the_client_is_the_same_package_without_opencv_or_ultralytics(tmp_path):
    full, client = project(ROOT), project(ROOT / "client")
    assert client["version"] == f"{full['version']}+client"
    assert {*client["dependencies"], *client["optional-dependencies"]["in-process"]} < set(full["dependencies"])
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT / "client")
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "reid_plugin/plugin/reid.py" in wheel.namelist()
        needs = wheel.read(f"reid_plugin-{client['version']}.dist-info/METADATA").decode()
    assert not any(f"Requires-Dist: {name}" in needs for name in ("opencv", "ultralytics", "ray"))


def test_a_reid_in_process_imports_nothing_that_only_the_full_install_has():
    extra = project(ROOT / "client")["optional-dependencies"]["in-process"]
    names = {re.match(r"[\w-]+", need)[0].lower() for need in {*project(ROOT)["dependencies"]} - {*extra}}
    lacking = [module for module, owners in packages_distributions().items() if owners[0].lower() in names]
    script = f"""import sys
sys.modules |= dict.fromkeys({{*{lacking}}} - {{"cv2", "numpy"}})
import reid_plugin.plugin.local, reid_plugin.api.matches, reid_plugin.api.questions, reid_plugin.api.images"""
    assert "ray" in lacking
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("library", ["ultralytics", "supervision", "boxmot", "norfair"])
def test_each_example_runs(library, drawn_networks, film, tmp_path, monkeypatch, capsys):
    pytest.importorskip("trackers" if library == "supervision" else library)
    from tests.integrations.yolo import find_drawn, scripted_yolo

    videos = film("lobby.mp4", 2, 10, red=(0, 2), green=(0, 2)), film("yard.mp4", 2, 10, green=(0, 2))
    model = scripted_yolo(find_drawn)
    model.overrides["project"] = str(tmp_path)
    monkeypatch.setattr("ultralytics.YOLO", lambda _: model)
    monkeypatch.setattr("sys.argv", ["example", *map(str, videos)])
    monkeypatch.chdir(tmp_path)
    runpy.run_path(ROOT / f"examples/with_{library}.py")
    tracks = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Track(")]
    assert sorted(line[-2] for line in tracks if "None" not in line) in (["1", "2", "2"], ["1", "1", "2"])

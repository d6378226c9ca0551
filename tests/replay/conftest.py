"""`track` with its real decoding, engine, stores and outputs, on drawn people.

test_real_footage.py runs the real networks.
"""

import csv
import json
from types import SimpleNamespace

import pytest

from reid_plugin.cli import main
from reid_plugin.replay import job
from tests.drawn import COLOURS_BGR, BlobDetector, ColourDescriber


def read_results(out):
    with (out / "tracks.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    people = {}
    for row in rows:
        people.setdefault((row["camera"], list(COLOURS_BGR)[int(float(row["y1"]) // 70)]), set()).add(row["identity"])
    return SimpleNamespace(rows=rows, people=people, summary=json.loads((out / "summary.json").read_text()), out=out)


@pytest.fixture
def track(tmp_path, monkeypatch, capsys):
    """Runs the command. Gives its results or, for exit code 2, its message."""
    monkeypatch.setattr(job, "Detector", BlobDetector)
    monkeypatch.setattr(job, "Describer", ColourDescriber)

    def run(*arguments, out="run", config=None, code=0):
        if config:
            (tmp_path / "site.yaml").write_text(config, encoding="utf-8")
            arguments += ("--config", tmp_path / "site.yaml")
        capsys.readouterr()
        assert main(["track", *map(str, arguments), "--out", str(tmp_path / out)]) == code
        return capsys.readouterr().err if code == 2 else read_results(tmp_path / out)

    return run

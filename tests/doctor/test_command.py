import json
import subprocess
import sys

import pytest

from reid_plugin.doctor.finding import attempt
from tests.harness import free_port
from tests.rtsp import RtspServer, missing_programs
from tests.video.clips import clip


def doctor(folder, site, *options):
    """The exit code, and each line's verdict and text by its subject."""
    (folder / "site.yaml").write_text(json.dumps(site | {"http": {"port": free_port()}}))
    command = [sys.executable, "-m", "reid_plugin", "doctor", "--config", folder / "site.yaml", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert "s3cret" not in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    lines = [line.split(maxsplit=1) for line in done.stdout.splitlines()]
    return done.returncode, {text.partition(": ")[0]: f"{verdict} {text.partition(': ')[2]}" for verdict, text in lines}


@pytest.mark.skipif(bool(missing_programs()), reason=f"needs {' and '.join(missing_programs())}")
def test_a_sound_site_passes_and_nothing_is_left_beside_its_config(tmp_path, tmp_path_factory, shared):
    media = tmp_path_factory.mktemp("media")
    with RtspServer(media, "admin", "s3cret#") as server:
        server.publish("lobby", clip(media / "a.mp4"))
        site = {
            "cameras": {
                "lobby": {"source": server.url("lobby"), "user": "admin", "password": "s3cret#"},
                "yard": str(media / "a.mp4"),
            },
            "detector": {"weights": str(shared("models/yolov8s.pt"))},
            "embedder": {"weights": str(shared("models/osnet_x1_0_msmt17.pt"))},
        }
        code, found = doctor(tmp_path, site)
    assert ",".join(found) == "packages,config,detector,embedder,store,http,camera lobby,camera yard,ray"
    assert code == 0, found
    assert found["camera lobby"] == "ok h264 96x64"
    assert "started locally; nodes 1" in found["ray"]
    assert [path.name for path in tmp_path.iterdir()] == ["site.yaml"]


def test_every_failure_is_named_and_none_stops_the_rest(tmp_path, closed_port):
    away = f"127.0.0.1:{closed_port}"
    (tmp_path / "broken.pth").write_text("These are no weights.")
    site = {
        "cameras": {"lobby": f"rtsp://admin:s3cret@{away}/live", "yard": "absent.mp4"},
        "detector": {"weights": "./absent.pt"},
        "embedder": {"weights": "./broken.pth"},
        "store": "unused.sqlite",
    }
    code, found = doctor(tmp_path, site, "--store", f"redis://:s3cret@{away}", "--address", "nowhere")
    causes = {
        "config": "cannot share a file",
        "detector": "There is no weights file",
        "embedder": "broken.pth",
        "store": "Connection refused",
        "camera lobby": "refused the connection",
        "camera yard": "does not exist",
        "ray": "is not a Ray address",
    }
    assert code == 2
    assert found.pop("packages").startswith("ok")
    assert found.pop("http").startswith("ok")
    assert found.keys() == causes.keys()
    for subject, line in found.items():
        assert line.startswith("FAILED")
        assert causes[subject] in line


def test_a_crash_in_a_check_is_one_line_without_its_text():
    assert str(attempt("store", lambda: {}["s3cret"])).startswith("FAILED store: The check crashed with KeyError. R")

"""Trainings that are disturbed halfway, for test_end_to_end.py. Runs in its own namespaces, and prints JSON."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from reid_plugin.training.run_folder import RunFolder
from reid_plugin.vision.weights import cache_folder
from tests.harness import wait_for
from tests.serving import probes

ROOT = Path(__file__).parents[2]
RENAMED = ["--camera", "cam_a=c0", "--camera", "cam_b=c1"]
START_TIMEOUTS = ("RAY_DASHBOARD_STARTUP_TIMEOUT_S", "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT")
"""Ray's own are too short for a busy machine."""


def workers():
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, IndexError):
            if process.cmdline()[0].startswith("ray::RayTrainWorker"):
                found.append(process)
    return found


def started(command, out, epoch):
    """The command, once it has finished an epoch and saved a checkpoint."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    folder = RunFolder.beside(out)

    def is_there():
        assert process.poll() is None, process.stdout.read()
        return len(folder.history()) >= epoch and any(folder.work.glob("ray/checkpoint_manager_snapshot.json"))

    wait_for(is_there, 500, 0.02)
    return process


def killed_worker(config, home):
    """A job on a cluster that is set up as the docs say, one that fits pairs for its bundle, and one that learns."""
    lines = (ROOT / "serve/node.env").read_text().splitlines()
    os.environ.update(line.split("=") for line in lines if not line.startswith("#"))
    os.environ.update(REID_CACHE=str(cache_folder()), RAY_AUTH_TOKEN="0" * 64, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    os.environ.update(HOME=str(home), RAY_TMPDIR=str(home))
    os.environ.update(dict.fromkeys(START_TIMEOUTS, "300"))
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    subprocess.run(["ray", "start", "--head", "--object-store-memory=209715200"], stdout=sys.stderr, check=True)
    submit = ["ray", "job", "submit", "--working-dir", ROOT / "trainers", "--"]
    job = started([*submit, "python", "iranet.py", config, "--out", "bundle"], home / "bundle", 1)
    before = workers()
    before[-1].kill()
    after = wait_for(lambda: [worker.pid for worker in workers() if worker not in before], 200)
    facts = {"workers": len(before), "replaced": bool(after), "output": job.communicate()[0], "code": job.returncode}
    if not job.returncode:
        data = ["--dataset", "csv", "--root", Path(config).with_name("people.csv"), *RENAMED]
        options = ["--model", home / "bundle", "--metric", "jirw", "--precision", "f32", "--out", "pairs"]
        subprocess.run([*submit, "python", "jirw.py", *data, *options], stdout=sys.stderr, check=True)
        options = ["--store", Path(config).with_name("site.sqlite"), "--config", Path(config).with_name("site.yaml")]
        options += ["--fine-tune", "--recipe", Path(config).with_name("brief.yaml"), "--out", "learned"]
        learning = subprocess.run([*submit, "python", "learn.py", *options], stdout=subprocess.PIPE, text=True)
        facts |= {"learning": learning.stdout}
    return facts


def interrupted(config, home):
    """The command on its private cluster."""
    command = [sys.executable, "-m", "reid_plugin", "train", config, "--out", home / "bundle"]
    first = started(command, home / "bundle", 2)
    listeners = probes.listeners()
    first.send_signal(signal.SIGINT)
    facts = {"listeners": listeners, "first": [first.communicate()[0], first.returncode], "left": len(workers())}
    second = subprocess.run([*command, "--resume"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return facts | {"output": second.stdout, "code": second.returncode}


if __name__ == "__main__":
    mishap, config, home = sys.argv[1:]
    print(json.dumps(globals()[mishap](config, Path(home))))

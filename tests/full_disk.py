"""Fills a small disk at many moments of each job that writes. It mounts that disk, so it needs its own namespace.

unshare -rm python -m tests.full_disk EMPTY_FOLDER STEPS
"""

import io
import os
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from itertools import count
from pathlib import Path
from unittest.mock import patch

from reid_plugin.bundle import read_bundle
from reid_plugin.cli import main
from reid_plugin.replay import job
from reid_plugin.site import UnavailableError
from reid_plugin.stores.opening import open_store
from reid_plugin.video import open_footage
from tests.conftest import film
from tests.drawn import BlobDetector, ColourDescriber
from tests.drawn_site import drawn_site
from tests.fitted import pairs_bundle
from tests.harness import wait_for
from tests.live.test_cameras import visit
from tests.stores.samples import everything, plain, tracklet, write

PAGE_BYTES = 4096
DISK = Path("disk")


@contextmanager
def leaving(free_bytes):
    with (DISK / "ballast").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(DISK).free - free_bytes)
    try:
        yield
    finally:
        (DISK / "ballast").unlink()


def succeeds(*command):
    with redirect_stderr(io.StringIO()) as errors, redirect_stdout(io.StringIO()):
        code = main(command)
    said = [line for line in errors.getvalue().splitlines() if line.startswith("reid-plugin:")]
    if code:
        print("   ", *said)
        assert (code, len(said)) == (2, 1)
        assert "space" in said[0].partition(". ")[2]
        assert ".part" not in said[0]
    assert not list(DISK.rglob("*.part*"))
    return not code


def stored(path):
    with closing(open_store(str(path), create=False)) as store:
        return plain(everything(store))


def makes(name, free_bytes, *command):
    """Without room, there is nothing of the new file or folder until the next try."""
    with leaving(free_bytes):
        had_room = succeeds(*command)
    assert had_room or (not (DISK / name).exists() and succeeds(*command))


def track(free_bytes, *options):
    out = shutil.copytree("earlier", DISK / "run")
    command = ["track", "lobby=later.mp4", "--out", str(out), "--video", *options]
    with leaving(free_bytes):
        had_room = succeeds(*command)
    assert all(each in stored(out / "store.sqlite") for each in stored("earlier/store.sqlite"))
    assert len(list(open_footage(out / "lobby.annotated.mp4").frames())) in (10, 20)
    for name, end in {"tracks.csv": "0.9", "report.html": "</html>", "summary.json": "}"}.items():
        assert (out / name).read_text().rstrip().endswith(end)
    assert had_room or succeeds(*command)
    assert len({row.split(",")[4] for row in (out / "tracks.csv").read_text().split()[1:]}) == 2


def results(free_bytes):
    track(free_bytes, "--store", ":memory:")


def backup(free_bytes):
    makes("copy.db", free_bytes, "backup", "disk/copy.db", "--store", "site.db")
    assert stored(DISK / "copy.db") == stored("site.db")


def restore(free_bytes):
    command = ["restore", "site.db", "--store", "disk/new.db"]
    with leaving(free_bytes):
        had_room = succeeds(*command)
    assert had_room or succeeds(*command)
    assert stored(DISK / "new.db") == stored("site.db")


def learn(free_bytes):
    command = ["learn", "--store", "earlier/store.sqlite", "--model", "bundle", "--out", "disk/learned"]
    with patch("reid_plugin.learning.job.check_embedder"):
        makes("learned", free_bytes, *command)
    assert read_bundle(DISK / "learned").metrics()


def serve(free_bytes):
    with drawn_site(str(DISK / "site.db")) as site:
        (red,) = visit(site, "lobby", 0, "red")
        with leaving(free_bytes):
            for start_s in count(10, 10):
                try:
                    visit(site, "yard", start_s, "blue", "green")
                except UnavailableError as error:
                    assert "space" in str(error)  # noqa: PT017
                    break
        wait_for(lambda: not any(stage.queued for stage in site.status().stages), 30, 0.01)
        found = visit(site, "yard", start_s + 10, "red", "blue", "green")
        assert (found[0], len({*found} - {None})) == (red, 3)
    assert len({each["identity"] for each in stored(DISK / "site.db")}) == 3


NEEDS_BYTES = {track: 170_000, results: 36_000, backup: 280_000, restore: 350_000, learn: 95_000, serve: 200_000}


def run(folder, steps):
    os.chdir(folder)
    DISK.mkdir()
    job.Detector, job.Describer = BlobDetector, ColourDescriber
    write_film = film.__wrapped__(Path.cwd())
    write_film("earlier.mp4", 2, 5, red=(0, 2))
    write_film("later.mp4", 2, 10, red=(0, 2), blue=(0, 2))
    assert succeeds("track", "lobby=earlier.mp4", "--out", "earlier", "--video")
    with closing(open_store("site.db")) as store:
        write(store, *(tracklet(number, identity=1, picture_jpeg=bytes(3000)) for number in range(30)))
    Path("weights.pt").touch()
    os.environ["REID_MODELS"] = str(Path.cwd())
    pairs_bundle(Path("bundle"), Path("weights.pt"), width=128)
    for attempt, needs_bytes in NEEDS_BYTES.items():
        for step in range(steps):
            free_bytes = needs_bytes * step // steps // PAGE_BYTES * PAGE_BYTES
            print(f"{attempt.__name__}, with {free_bytes:,} bytes free", flush=True)
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "none", DISK], check=True)
            attempt(free_bytes)


if __name__ == "__main__":
    run(sys.argv[1], int(sys.argv[2]))

"""Times each command and each route as users call them, on a small and a large input.

python -m benchmarks.timings SCENE VIPER_FOLDER [stores] [routes] [footage] [datasets]

Stores are synthetic, with 1,000 and 100,000 tracklets. Commands are timed once, with their start-up.
"""

import base64
import csv
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2

from benchmarks.crowd import fill
from benchmarks.runs import altered, videos
from reid_plugin.records import track_id
from reid_plugin.stores.opening import open_store
from reid_plugin.tracking.gallery.corrections import merge_identities
from reid_plugin.vision.samples import photo
from tests.service import Service

Timings = Iterator[tuple[str, str]]
TRACKLETS, CLIP_S, PEOPLE, ROWS = (1000, 100_000), (4, 80), (40, 632), (5000, 500_000)
REQUESTS = 9
SMALL_WEIGHTS = "osnet_x0_25_msmt17"


def command(name: str, *arguments: object, program: tuple[str, ...] = ("-m", "reid_plugin")) -> tuple[str, str]:
    began_s = time.perf_counter()
    done = subprocess.run([sys.executable, *program, *name.split(), *map(str, arguments)], capture_output=True)
    assert done.returncode in (0, 1), done.stderr.decode()
    return f"`{name}`", f"{time.perf_counter() - began_s:.2f} s"


def site(scratch: Path, size: int) -> Path:
    with closing(open_store(str(path := scratch / "site.sqlite"))) as store:
        fill(store, TRACKLETS[size])
    return path


def stores(scratch: Path, size: int, *_: Path) -> Timings:
    store = ("--store", site(scratch, size))
    cv2.imwrite(str(scratch / "photo.jpg"), photo("bus.jpg"))
    yield command("--help")
    yield "Importing `ReID`", command("", program=("-c", "from reid_plugin import ReID"))[1]
    yield command("doctor", *store)
    yield command("search", scratch / "photo.jpg", *store)
    yield command("erase", 1, *store)
    with closing(open_store(str(store[1]))) as opened:
        merge_identities(opened, 2, 3, "benchmark")
    yield command("labels", "--out", scratch / "labels", *store)
    yield command("backup", scratch / "backup", *store)
    yield command("restore", scratch / "backup", "--store", scratch / "restored.sqlite")


def routes(scratch: Path, size: int, *_: Path) -> Timings:
    with closing(open_store(str(site(scratch, size)))) as store:
        keys = {identity: store.spans(identity)[0].key for identity in range(2, 100)}
    tracks = {identity: {"camera": key.camera, "track": track_id(key)} for identity, key in keys.items()}
    track, jpeg = "/v1/tracks/{camera}/{track}".format_map(tracks[2]), cv2.imencode(".jpg", photo("bus.jpg"))[1]
    crop = base64.b64encode(cv2.imencode(".jpg", photo("bus.jpg")[400:900, 50:250])[1]).decode()
    began_s = time.perf_counter()
    with Service(scratch) as service:
        yield "`serve`, until it answers", f"{time.perf_counter() - began_s:.1f} s"

        def route(name: str, path: str = "", body=lambda turn: {}) -> tuple[str, str]:
            method, _, plain = name.partition(" ")
            replies = [
                service.http.request(method, (path or plain).format(turn=turn), **body(turn)).raise_for_status()
                for turn in range(10, 10 + REQUESTS)
            ]
            return f"`{name}`", f"{1000 * statistics.median(each.elapsed.total_seconds() for each in replies):.0f} ms"

        frame = {"width": 810, "people": [{"box": [50, 400, 250, 900], "image": crop}]}
        yield route("POST /v1/cameras/door/crops", body=lambda _: {"json": frame})
        yield route("POST /v1/answers", body=lambda _: {"json": {"tracks": list(tracks.values())}})
        yield route("POST /v1/search", body=lambda _: {"content": jpeg.tobytes()})
        for path in ("/", "/healthz", "/metrics", "/openapi.json"):
            yield route(f"GET {path}")
        for path in ("cameras", "cameras/door/view", "pairs", "topology", "webhooks", "audit", "progress", "token"):
            yield route(f"GET /v1/{path}")
        for path in ("", "?order=recent", "?order=recent&camera=c3", "/2", "/2/tracks", "/2/picture"):
            yield route(f"GET /v1/identities{path}")
        yield route("GET /v1/tracks/C/T", track)
        yield route("GET /v1/tracks/C/T/picture", f"{track}/picture")
        one = "/v1/identities/{turn}"
        yield route("POST /v1/identities/N/split", f"{one}/split", lambda turn: {"json": {"tracks": [tracks[turn]]}})
        yield route("POST /v1/identities/N/merge", f"{one}/merge", lambda turn: {"json": {"identity": turn + 50}})
        yield route("DELETE /v1/identities/N", one)
        began_s = time.perf_counter()
        with service.http.stream("GET", "/v1/events?after=0") as stream:
            next(line for line in stream.iter_lines() if line.startswith("data:"))
        yield "`GET /v1/events`, until the first", f"{1000 * (time.perf_counter() - began_s):.0f} ms"


def footage(scratch: Path, size: int, scene: Path, _: Path) -> Timings:
    clips = videos(altered(scene, scratch, after=f"-t {CLIP_S[size]} -c copy"))
    yield command("track", *clips, "--out", scratch / "run")
    yield "The same again, with `--video`", command("track", *clips, "--out", scratch / "run", "--video")[1]
    yield command("learn", "--store", scratch / "run/store.sqlite", "--out", scratch / "learned")
    with (rows := scratch / "rows.csv").open("w", newline="") as file:
        boxes = ((f"c{row % 2}", row // 10, row % 10 + row // 5000 * 10, row % 10 * 50) for row in range(ROWS[size]))
        csv.writer(file).writerow(["camera", "frame", "identity", "x1", "y1", "x2", "y2"])
        csv.writer(file).writerows((*box, 0, box[-1] + 40, 100) for box in boxes)
    yield command("eval tracks", rows, rows)
    if not size:
        yield command("demo", "--out", scratch / "demo")


def datasets(scratch: Path, size: int, _: Path, viper: Path) -> Timings:
    for camera in ("cam_a", "cam_b"):
        (scratch / "viper" / camera).mkdir(parents=True)
        for path in sorted((viper / camera).iterdir())[: PEOPLE[size]]:
            shutil.copy(path, scratch / "viper" / camera)
    data = ("--dataset", "viper", "--root", scratch / "viper")
    model = "{width: x0_25, body_height_px: 128, body_width_px: 64, head_px: 32}"
    recipe = f"weights: {SMALL_WEIGHTS}\nmodel: {model}\nheads: {{locator: pose}}\nbatch: {{people: 8}}"
    (scratch / "recipe.yaml").write_text(recipe)
    yield command("eval retrieval", *data, "--weights", SMALL_WEIGHTS)
    yield command("fit-pairs", *data, "--weights", SMALL_WEIGHTS, "--out", scratch / "pairs")
    yield command("train", scratch / "recipe.yaml", *data, "--epochs", 1, "--out", scratch / "iranet")


if __name__ == "__main__":
    groups = {group.__name__: group for group in (stores, routes, footage, datasets)}
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print("| Call | Small | Large |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        for name in sys.argv[3:] or groups:
            table = defaultdict(list)
            for size in (0, 1):
                (scratch := Path(temporary, str(size))).mkdir(exist_ok=True)
                for call, took in groups[name](scratch, size, *map(Path, sys.argv[1:3])):
                    table[call].append(took)
            print(
                *(f"| {call} | {' | '.join([*took, ''][:2])} |" for call, took in table.items()), sep="\n", flush=True
            )

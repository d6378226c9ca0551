"""`ReID` behind Ultralytics' ByteTrack, in this process or against a real `reid-plugin serve`.

usage: python -m benchmarks.plugin accuracy SCENE... [--remote] [--paced] [--cache FOLDER]
       python -m benchmarks.plugin speed SCENE [--remote]
       python -m benchmarks.plugin restart SCENE [--cache FOLDER]

accuracy  IDF1 of the host's ids, of the answers as they were given, and of `tracks()` at the end.
speed     The time of `update` at 1080p with 10 people, and the host's frame rate without and with it.
restart   The service is killed while the host plays the scene at its own rate, and started again.
--paced   Frames come at the footage's own rate, and `update` does not wait for their answers.
--cache   Keeps the detections for the next run.
"""

import argparse
import signal
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from benchmarks.hosts import byte_track, detections_of
from benchmarks.runs import videos
from benchmarks.scoring import Sheet, frames
from reid_plugin import ReID
from reid_plugin.records import Floats, Image
from reid_plugin.video import open_footage
from reid_plugin.vision.weights import find_weights
from tests.service import Service

WEIGHTS, SIZE_PX = "yolov8s.pt", 320
PEOPLE, SIZE_WH, FPS, TIMED_S = 10, (1920, 1080), 30, 20
KILL_S = 40
HOST_FRAMES, WARM_UP_FRAMES = 250, 20


class Host:
    """One camera's tracker, as its makers' examples run it."""

    def __init__(self) -> None:
        from ultralytics import YOLO

        self._model = YOLO(find_weights(WEIGHTS))

    def __call__(self, image_bgr: Image) -> Floats:
        options = {"persist": True, "tracker": "bytetrack.yaml", "classes": [0], "imgsz": SIZE_PX, "verbose": False}
        return rows_of(self._model.track(image_bgr, **options)[0])


def rows_of(result) -> Floats:
    """x1, y1, x2, y2, id and score."""
    return result.boxes.data.numpy()[:, :6] if result.boxes.is_track else np.empty((0, 6), np.float32)


@contextmanager
def plugin(is_remote: bool, wait: bool = False) -> Iterator[ReID]:
    """One that knows nobody yet."""
    if not is_remote:
        with ReID(wait=wait) as reid:
            yield reid
        return
    with (
        tempfile.TemporaryDirectory() as scratch,
        Service(scratch) as service,
        ReID(str(service.http.base_url), token=service.token, wait=wait) as reid,
    ):
        yield reid


def hosts_rows(scene: Path, cache: Path) -> dict[str, Floats]:
    """For each camera and frame, as in `c0 17`."""
    return {
        f"{video.stem} {index}": rows_of(result)
        for video in videos(scene)
        for index, result in enumerate(byte_track(video, detections_of(video, cache)))
    }


def accuracy(scene: Path, rows: dict[str, Floats], reid: ReID, is_paced: bool) -> str:
    sheet, start_s = Sheet(), time.monotonic()
    for name, frame in frames(scene):
        if is_paced:
            time.sleep(max(start_s + frame.time_s - time.monotonic(), 0))
        found = rows[f"{name} {frame.index}"]
        boxes, ids, scores = found[:, :4], found[:, 4], found[:, 5]
        answers = reid.camera(name).update(frame.to_bgr(), boxes, ids, scores=scores, time=frame.time_s)
        sheet.note(name, frame, boxes, ids, answers)
    reid.flush()
    drops = sum(reid.camera(video.stem).drops for video in videos(scene))
    return f"{sheet.accuracy(scene, reid.tracks())}  {drops} drops"


def restart(scene: Path, rows: dict[str, Floats], service: Service, reid: ReID) -> str:
    """Compares who the scene's people are told to be before the kill, and afterwards."""

    def kill_and_start() -> None:
        service.stop(signal.SIGKILL)
        service.start()

    killer, sheets = threading.Timer(KILL_S, kill_and_start), defaultdict(Sheet)
    calls_ms, away_s, start_s, first_s = [], [], time.monotonic(), time.time()
    killer.start()
    # The scene is played twice, as a start can take most of it.
    for turn in range(2):
        first_s += (ahead_s := time.monotonic() - start_s)
        start_s += ahead_s
        for name, frame in frames(scene):
            time.sleep(max(start_s + frame.time_s - time.monotonic(), 0))
            found, image_bgr, before_s = rows[f"{name} {frame.index}"], frame.to_bgr(), time.perf_counter()
            answers = reid.camera(name).update(image_bgr, found[:, :4], found[:, 4], time=first_s + frame.time_s)
            calls_ms.append(1000 * (time.perf_counter() - before_s))
            away_s += [first_s + frame.time_s] * bool(reid.camera(name).problem)
            if frame.time_s < KILL_S:
                sheets[turn].note(name, frame, found[:, :4], found[:, 4], answers)
    killer.join()
    pairs = [(old, new) for old, new in zip(sheets[0].live, sheets[1].live, strict=True) if old and new]
    known = {old for old, _ in pairs}
    return (
        f"Unavailable for {away_s[-1] - away_s[0]:.0f} s. update: p99 {np.percentile(calls_ms, 99):.1f} ms, "
        f"most {max(calls_ms):.1f} ms. Of {len(pairs)} boxes that were answered before the kill and again after it, "
        f"{fmean(old == new for old, new in pairs):.1%} got the same identity, and "
        f"{fmean(new in known for _, new in pairs):.1%} one from before it"
    )


def update_times(scene: Path, reid: ReID) -> str:
    """Synthetic: ten boxes of 130x400 pixels walk over an enlarged frame of the scene, at a camera's rate."""
    image_bgr = cv2.resize(next(frames(scene))[1].to_bgr(), SIZE_WH)
    places = np.float32([[100 + 340 * (each % 5), 80 + 500 * (each // 5)] for each in range(PEOPLE)])
    camera, times_ms, start_s = reid.camera("timed"), [], time.monotonic()
    for index in range(FPS * TIMED_S):
        time.sleep(max(start_s + index / FPS - time.monotonic(), 0))
        corners = places + np.float32([100 * np.sin(index / FPS), 0])
        boxes, ids = np.c_[corners, corners + np.float32([130, 400])], np.arange(PEOPLE)
        before_s = time.perf_counter()
        camera.update(image_bgr, boxes, ids)
        times_ms.append(1000 * (time.perf_counter() - before_s))
    median, p99, most = np.percentile(times_ms, [50, 99, 100])
    return f"update: median {median:.2f} ms  p99 {p99:.2f} ms  most {most:.2f} ms  {camera.drops} drops"


def frame_rate(scene: Path, reid: ReID | None) -> float:
    """As fast as the host can go, on one camera from the middle of the scene."""
    footage, host, start_s = open_footage(videos(scene)[0]), Host(), 0.0
    middle = footage.frame_count // 2
    for count, frame in enumerate(islice(footage.frames(), middle - WARM_UP_FRAMES, None), -WARM_UP_FRAMES):
        if count == HOST_FRAMES:
            break
        start_s = start_s if count else time.monotonic()
        found = host(image_bgr := frame.to_bgr())
        if reid:
            reid.camera("host").update(image_bgr, found[:, :4], found[:, 4], scores=found[:, 5], time=frame.time_s)
    if reid:
        reid.flush()
    return count / (time.monotonic() - start_s)


def main(measure: str, scenes: list[Path], remote: bool, paced: bool, cache: Path | None) -> None:
    for scene in scenes:
        if measure == "accuracy":
            with tempfile.TemporaryDirectory() as scratch:
                rows = hosts_rows(scene, cache or Path(scratch))
            with plugin(remote, wait=not paced) as reid:
                print(f"{scene.name:16} {accuracy(scene, rows, reid, paced)}", flush=True)
        elif measure == "restart":
            with tempfile.TemporaryDirectory() as scratch:
                rows = hosts_rows(scene, cache or Path(scratch))
                with Service(scratch) as service, ReID(str(service.http.base_url), token=service.token) as reid:
                    print(restart(scene, rows, service, reid))
        else:
            without = frame_rate(scene, None)
            with plugin(remote) as reid:
                print(f"host: {without:.1f} frames/s without the plugin, {frame_rate(scene, reid):.1f} with it")
                print(update_times(scene, reid))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("measure", choices=("accuracy", "speed", "restart"))
    parser.add_argument("scenes", type=Path, nargs="+")
    parser.add_argument("--remote", action="store_true")
    parser.add_argument("--paced", action="store_true")
    parser.add_argument("--cache", type=Path)
    main(**vars(parser.parse_args()))

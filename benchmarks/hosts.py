"""IDF1 of other trackers on a labelled scene, alone and through their adapters.

usage: python -m benchmarks.hosts SCENE [--cache FOLDER] [--hosts NAME...] [--in-turn]

All hosts get the same detections of every frame, and keep their default settings.
"""

import argparse
import csv
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.runs import videos
from reid_plugin import ReID
from reid_plugin.config import DetectorConfig
from reid_plugin.evaluation.tracks import score_tracks
from reid_plugin.video import open_footage
from reid_plugin.vision.detector import Detector

os.environ.update(YOLO_AUTOINSTALL="false", YOLO_OFFLINE="true")

SIZE_PX = 320
TRACK_SCORE, PREDICT_SCORE = 0.1, 0.25
"""The lowest scores that Ultralytics' `track` and `predict` give. The first is for ByteTrack's second round."""
COLUMNS = ("camera", "frame", "x1", "y1", "x2", "y2", "track", "identity", "live_identity")


def detections_of(video: Path, cache: Path) -> list[np.ndarray]:
    """Each frame's rows of box, score and class."""
    if not (path := cache / f"{video.resolve().parent.name}-{video.stem}.npz").exists():
        detector = Detector(DetectorConfig(min_score=TRACK_SCORE))
        found = (detector(image, SIZE_PX) for image in images_of(video))
        np.savez(path, *(np.c_[each.boxes_xyxy, each.scores, np.zeros_like(each.scores)] for each in found))
    with np.load(path) as saved:
        return list(saved.values())


def images_of(video: Path) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video))
    while (image := capture.read()[1]) is not None:
        yield image


def byte_track(video: Path, detections: list[np.ndarray], reid: ReID | None = None) -> Iterator:
    """Ultralytics' results for each frame."""
    from tests.integrations.yolo import scripted_yolo

    rows = iter(detections)
    model = scripted_yolo(lambda _: next(rows))
    if reid:
        reid.attach(model)
    return model.track(video, tracker="bytetrack.yaml", stream=True, verbose=False)


# A host gives, for each frame, its boxes with their track ids and their identities so far.


def ultralytics(reid, video, detections, fps):
    for result in byte_track(video, detections, reid):
        boxes = result.boxes.numpy()
        yield zip(boxes.xyxy, boxes.id, result.identities, strict=True) if boxes.is_track else ()


def supervision(reid, video, detections, fps):
    from supervision import Detections
    from trackers import ByteTrackTracker

    from reid_plugin.integrations.supervision import identify

    camera, tracker = reid.camera(video.stem), ByteTrackTracker(frame_rate=fps)
    for frame, (image, rows) in enumerate(zip(images_of(video), detections, strict=True)):
        found = tracker.update(Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int)))
        found = identify(camera, image, found, time=frame / fps)
        found = found[found.tracker_id >= 0]
        yield zip(found.xyxy, found.tracker_id, found["identity"], strict=True)


def boxmot(reid, video, detections, fps):
    from boxmot import ByteTrack

    from reid_plugin.integrations.boxmot import identify

    camera, tracker = reid.camera(video.stem), ByteTrack(frame_rate=round(fps))
    for frame, (image, rows) in enumerate(zip(images_of(video), detections, strict=True)):
        tracks = tracker.update(rows, image)
        answers = identify(camera, image, tracks, time=frame / fps)
        yield [(track[:4], track[4], answer.identity) for track, answer in zip(tracks, answers, strict=True)]


def norfair(reid, video, detections, fps):
    from norfair import Detection, Tracker

    from reid_plugin.integrations.norfair import identify

    camera, tracker = reid.camera(video.stem), Tracker("iou", 0.7)
    for frame, (image, rows) in enumerate(zip(images_of(video), detections, strict=True)):
        sure = rows[rows[:, 4] >= PREDICT_SCORE]
        objects = tracker.update([Detection(row[:4].reshape(2, 2), row[[4, 4]]) for row in sure])
        answers = identify(camera, image, objects, time=frame / fps)
        boxes = [np.sort(each.estimate, axis=0).ravel() for each in objects]  # Its filter can turn one inside out.
        yield [(box, each.id, answer.identity) for box, each, answer in zip(boxes, objects, answers, strict=True)]


HOSTS = {host.__name__: host for host in (ultralytics, supervision, boxmot, norfair)}


def run(host, scene: Path, options: argparse.Namespace) -> list[list]:
    """Rows of `COLUMNS`."""
    rates = {video.stem: open_footage(video).fps for video in videos(scene)}
    with ReID(wait=True) as reid:
        cameras = {
            video.stem: host(reid, video, detections_of(video, options.cache), rates[video.stem])
            for video in videos(scene)
        }
        told = list(in_turn(cameras) if options.in_turn else together(cameras))
    stretches = defaultdict(list)
    for track in reid.tracks():
        stretches[track.camera, track.track_id].append(track)
    rows = []
    for camera, frame, people in told:
        for box, track_id, live in people:
            # A box that the host only predicts belongs to its track's latest stretch.
            begun = [each for each in stretches[camera, track_id] if each.start <= (frame + 0.5) / rates[camera]]
            rows.append([camera, frame, *box, f"{camera}-{track_id}", begun[-1].identity if begun else None, live])
    return rows


def together(cameras: dict[str, Iterator]) -> Iterator[tuple[str, int, list]]:
    for frame, people in enumerate(zip(*cameras.values(), strict=False)):
        yield from ((camera, frame, list(each)) for camera, each in zip(cameras, people, strict=True))


def in_turn(cameras: dict[str, Iterator]) -> Iterator[tuple[str, int, list]]:
    for camera, frames in cameras.items():
        yield from together({camera: frames})


def write(path: Path, rows: list[list]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return path


def host_per_camera(scene: Path, tracks: Path, scratch: Path) -> float:
    """The host's IDF1 against a truth in which each camera has people of its own, as the host knows of no others."""
    with (scene / "truth.csv").open(newline="") as file:
        rows = [
            [*(row[name] for name in COLUMNS[:6]), "", f"{row['camera']}-{row['identity']}", ""]
            for row in csv.DictReader(file)
        ]
    return score_tracks(write(scratch / "truth.csv", rows), tracks, "track").idf1


def main(options: argparse.Namespace, scratch: Path) -> None:
    options.cache = options.cache or scratch
    options.cache.mkdir(parents=True, exist_ok=True)
    for name in options.hosts:
        tracks = write(scratch / "tracks.csv", run(HOSTS[name], options.scene, options))
        own, final, live = (score_tracks(options.scene / "truth.csv", tracks, column) for column in COLUMNS[-3:])
        print(
            f"{name:12} host {own.idf1:.1f} ({host_per_camera(options.scene, tracks, scratch):.1f} within cameras, "
            f"{own.identities} tracks)  final {final.idf1:.1f}  live {live.idf1:.1f}  ceiling {final.ceiling:.1f}  "
            f"{final.identities} identities for {final.people} people",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scene", type=Path)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the detections for the next run")
    parser.add_argument("--hosts", nargs="+", choices=HOSTS, default=list(HOSTS))
    parser.add_argument("--in-turn", action="store_true", help="play each video to its end before the next")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))

"""Labeled videos, as the updates that `track` gives to the engine."""

import csv
import tempfile
import threading
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.association.market import load_cached
from benchmarks.runs import videos
from reid_plugin.config import EmbedderConfig, SiteConfig
from reid_plugin.evaluation.tracks import score_tracks
from reid_plugin.outputs.rows import rows_in_order
from reid_plugin.records import Floats, Recording, Tracklet
from reid_plugin.replay.pipeline import Pipeline, Reader
from reid_plugin.stores.contract import Store, resolve
from reid_plugin.stores.sqlite import SqliteStore
from reid_plugin.tracking.association.params import AssociationParams
from reid_plugin.tracking.engine import Engine
from reid_plugin.video import open_footage
from reid_plugin.vision.describer import Describer
from reid_plugin.vision.detector import Detector


@dataclass
class SceneRecording:
    """Takes the engine's role in the pipeline, and keeps what it is given."""

    updates: list[tuple[float, list[Tracklet]]] = field(default_factory=list)
    end_s: float = 0.0
    cameras: dict[str, tuple[Floats, int]] = field(default_factory=dict)
    """Each camera's frame times and frame width."""

    def update(self, time_s: float, tracklets: list[Tracklet]) -> None:
        self.updates.append((time_s, [replace(tracklet, picture_jpeg=b"") for tracklet in tracklets]))

    def flush(self, time_s: float) -> None:
        self.end_s = time_s


def record_scene(scene: Path, weights: str) -> SceneRecording:
    config, recording = SiteConfig(embedder=EmbedderConfig(weights=weights)), SceneRecording()
    readers = [
        Reader(open_footage(video), Recording("", video.stem, video.stem, "", 0.0, np.zeros(0)), config.detector)
        for video in videos(scene)
    ]
    pipeline = Pipeline(Detector(config.detector, config.device), Describer(config), recording)
    pipeline.run(readers, threading.Event(), lambda frame_count: None)
    for reader in readers:
        recording.cameras[reader.recording.camera] = reader.recording.frame_times_s, reader.footage.size_wh[0]
    return recording


def score_scene(scene: Path, weights: str, cache_directory: Path, params: AssociationParams) -> dict[str, float]:
    path = cache_directory / f"scene-{scene.name}-{weights}.pickle"
    recording = load_cached(path, lambda: record_scene(scene, weights))
    with closing(SqliteStore()) as store, tempfile.TemporaryDirectory() as directory:
        engine = Engine(store, params=params)
        for time_s, tracklets in recording.updates:
            engine.update(time_s, tracklets)
        engine.flush(recording.end_s)
        write_rows(store, recording, tracks := Path(directory, "tracks.csv"))
        final, live = (score_tracks(scene / "truth.csv", tracks, column) for column in ("identity", "live_identity"))
        scores = {"idf1": final.idf1, "live_idf1": live.idf1, "identities": final.identities, "people": final.people}
        return scores | count_events(store)


def count_events(store: Store) -> dict[str, int]:
    counts = Counter(event.kind for _, event in store.events(0, store.event_range()[1] + 1))
    return {kind: counts[kind] for kind in ("new", "merged", "split")}


def write_rows(store: Store, recording: SceneRecording, path: Path) -> None:
    aliases = store.aliases()
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["camera", "frame", "identity", "live_identity", "x1", "y1", "x2", "y2"])
        for camera, (frame_times_s, width_px) in recording.cameras.items():
            stored = store.read(store.keys_of_run(camera))
            tracklets = [replace(each, identity=resolve(each.identity, aliases)) for each in stored if each.identity]
            for rows in rows_in_order(tracklets, frame_times_s, width_px):
                columns = (rows[name].tolist() for name in ("frame", "identity", "live_identity", "box_xyxy"))
                for frame, identity, live_identity, box_xyxy in zip(*columns, strict=True):
                    writer.writerow([camera, frame, identity, live_identity or "", *box_xyxy])

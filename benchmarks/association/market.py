"""Market-1501 as a six-camera site: the host tracks of `market_site.py`, as the updates that reach the engine."""

import pickle
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from reid_plugin.camera.tracker import CameraTracker
from reid_plugin.config import EmbedderConfig
from reid_plugin.records import Detections, Floats, Tracklet
from reid_plugin.vision.embedder import Embedder

DETECTION_SCORE = 0.85


class Observation(NamedTuple):
    tracklet: Tracklet
    track_index: int
    crop_index: int | None
    """The crop on screen, or None if the tracklet has left it."""


type Update = tuple[float, list[Observation]]


def load_cached[T](path: Path, compute: Callable[[], T]) -> T:
    """Return the value pickled at `path`, computing it first if the file is missing."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(compute()))
    return pickle.loads(path.read_bytes())


def embed_images(paths: Sequence[Path], weights: str) -> Floats:
    embedder = Embedder(EmbedderConfig(weights=weights))
    return np.array([embedder([cv2.imread(str(path))])[0] for path in paths], np.float32)


@dataclass
class MarketSite:
    """One split with one embedder. `market_site.py` must be importable."""

    root: Path
    split: str
    weights: str
    cache_directory: Path

    @cached_property
    def tool(self):
        return import_module("market_site")

    @cached_property
    def tracks(self) -> list:
        path = self.cache_directory / f"market-{self.split}-tracks.pickle"
        return load_cached(path, lambda: self.tool.load_tracks(self.root, self.split))

    @cached_property
    def embeddings(self) -> list[Floats]:
        """For each track, one row per crop."""
        assert self.tool
        paths = [crop.path for track in self.tracks for crop in track.crops]
        path = self.cache_directory / f"market-{self.split}-{self.weights}.pickle"
        embeddings = load_cached(path, lambda: embed_images(paths, self.weights))
        return np.split(embeddings, np.cumsum([len(track.crops) for track in self.tracks])[:-1])

    @cached_property
    def updates(self) -> list[Update]:
        """Every frame's tracklets, as `ReID` gives them to the engine."""
        embeddings = self.embeddings
        updates = load_cached(self.cache_directory / f"market-{self.split}-updates.pickle", self._record_updates)
        for _, observations in updates:
            for row, (tracklet, track_index, crop_index) in enumerate(observations):
                vector = tracklet.vector @ embeddings[track_index]
                observations[row] = Observation(replace(tracklet, vector=vector), track_index, crop_index)
        return updates

    @cached_property
    def ended_tracklets(self) -> dict[int, list[Tracklet]]:
        """The final state of each track's tracklets."""
        tracklets = defaultdict(list)
        for _, observations in self.updates:
            for tracklet, track_index, _ in observations:
                if tracklet.ended:
                    tracklets[track_index].append(tracklet)
        return dict(tracklets)

    def _record_updates(self) -> list[Update]:
        """Run the real tracker on one-hot embeddings, so that a tracklet's vector holds the weights of its crops."""
        trackers, track_indices, updates = {}, {}, []
        for tick, camera, crops, boxes_xyxy in self._generate_frames():
            if camera not in trackers:
                trackers[camera] = CameraTracker(camera, camera)
            time_s = tick / self.tool.REPLAY_FPS
            detections = Detections(boxes_xyxy, np.full(len(crops), DETECTION_SCORE, np.float32))
            images_bgr = [cv2.imread(str(self.tracks[track].crops[crop].path)) for track, crop in crops]
            hints = [track for track, _ in crops]
            sighting = trackers[camera].look_at_crops(tick, time_s, 1280, detections, images_bgr, hints)
            visible = {number: crops[row] for number, row in sighting.rows.items()}
            track_indices.update(((camera, number), track) for number, (track, _) in visible.items())
            sampled = (visible[crop.number] for crop in sighting.crops)
            vectors = [np.eye(len(self.tracks[track].crops), dtype=np.float32)[crop] for track, crop in sampled]
            observations = [
                Observation(
                    replace(tracklet, picture_jpeg=b""),
                    track_indices[camera, tracklet.key.number],
                    visible.get(tracklet.key.number, (None, None))[1],
                )
                for tracklet in trackers[camera].describe(sighting, vectors)
            ]
            if observations:
                updates.append((time_s, observations))
        return updates

    def _generate_frames(self) -> Iterator[tuple[int, str, list[tuple[int, int]], Floats]]:
        """Yield each frame's tick, camera, (track index, crop index) pairs and boxes, on the tool's schedule."""
        fps, frames = self.tool.REPLAY_FPS, defaultdict(list)
        for track_index, track in enumerate(self.tracks):
            first_ticks = np.array([round(crop.time_s * fps) for crop in track.crops])
            for tick in range(first_ticks[0], first_ticks[-1] + 3 * fps):
                crops = frames[tick, track.camera]
                if tick < first_ticks[-1] + fps:
                    crops.append((track_index, int(first_ticks.searchsorted(tick, "right")) - 1))
        free_slots, used_slots = defaultdict(lambda: deque(self.tool.SLOT_ORIGINS_XY)), defaultdict(dict)
        for (tick, camera), crops in sorted(frames.items()):
            previous, tracks = used_slots[camera], dict(crops)
            free_slots[camera].extend(slot for track, slot in previous.items() if track not in tracks)
            used_slots[camera] = {track: previous.get(track) or free_slots[camera].popleft() for track in tracks}
            boxes_xyxy = [(x, y, x + 64, y + 128) for x, y in used_slots[camera].values()]
            yield tick, camera, crops, np.array(boxes_xyxy, np.float32).reshape(-1, 4)

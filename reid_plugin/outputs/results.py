"""A run's results, read back from the store, as tracks.csv and as the report's people."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from reid_plugin.outputs.report import CameraSummary, Person, Picture, Visit
from reid_plugin.outputs.rows import Rows, is_bridged, rows_in_order
from reid_plugin.records import Recording, Tracklet
from reid_plugin.stores.contract import Store, resolve
from reid_plugin.table import as_text_cell
from reid_plugin.video import Footage

COLUMNS = ("camera", "frame", "time", "track", "identity", "live_identity", "x1", "y1", "x2", "y2", "score")
PICTURES_PER_CAMERA = 6


@dataclass(frozen=True)
class CameraResult:
    """One camera's share of a run."""

    camera: str
    footage: Footage
    recording: Recording
    store: Store
    detections_by_size_px: dict[int, int]

    @property
    def end_s(self) -> float:
        times_s = self.recording.frame_times_s
        return float(times_s[-1]) + 1 / self.footage.fps if len(times_s) else self.recording.start_s

    def summary(self, video: Path | None) -> CameraSummary:
        return CameraSummary(
            name=self.camera,
            file_name=self.footage.path.name,
            start_s=self.recording.start_s,
            end_s=self.end_s,
            frames=len(self.recording.frame_times_s),
            size_wh=self.footage.size_wh,
            video=video.name if video else None,
        )

    def tracklets(self) -> Iterator[Tracklet]:
        """Those that have an identity, under its present number, in the order in which they started."""
        aliases = self.store.aliases()
        for tracklet in self.store.read(self.store.keys_of_run(self.recording.run)):
            if tracklet.identity is not None:
                yield replace(tracklet, identity=resolve(tracklet.identity, aliases))

    def rows(self) -> Iterator[Rows]:
        return rows_in_order(self.tracklets(), self.recording.frame_times_s, self.footage.size_wh[0])


def write_tracks(results: Sequence[CameraResult], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for result in results:
            camera = as_text_cell(result.camera)
            for rows in result.rows():
                columns = (
                    rows["frame"].tolist(),
                    rows["time_s"].round(3).tolist(),
                    rows["track"].tolist(),
                    rows["identity"].tolist(),
                    [identity or "" for identity in rows["live_identity"].tolist()],
                    *rows["box_xyxy"].astype(float).round(1).T.tolist(),
                    rows["score"].astype(float).round(3).tolist(),
                )
                writer.writerows(zip([camera] * len(rows), *columns, strict=True))


def gather_people(results: Sequence[CameraResult], last_known_identity: int) -> list[Person]:
    """Each identity's visits and best pictures. Identities up to `last_known_identity` were in the store before."""
    visits: dict[int, list[Visit]] = defaultdict(list)
    pictures: dict[int, list[tuple[float, Picture]]] = defaultdict(list)
    for result in results:
        best: dict[int, list[tuple[float, Picture]]] = defaultdict(list)
        last_points: dict[int, np.void] = {}
        for tracklet in result.tracklets():
            assert tracklet.identity is not None
            seen, last = visits[tracklet.identity], last_points.get(tracklet.identity)
            goes_on = last is not None and is_bridged(last, tracklet.points[0], result.footage.size_wh[0])
            start_s = seen.pop().start_s if goes_on else tracklet.start_s
            seen.append(Visit(result.camera, start_s, tracklet.end_s))
            last_points[tracklet.identity] = tracklet.points[-1].copy()
            shown = best[tracklet.identity]
            shown.append((tracklet.weight, Picture(result.camera, tracklet.start_s, tracklet.picture_jpeg)))
            shown[:] = _best_first(shown)[:PICTURES_PER_CAMERA]
        for identity, shown in best.items():
            pictures[identity] += shown
    return [
        Person(identity, identity <= last_known_identity, seen, [each for _, each in _best_first(pictures[identity])])
        for identity, seen in sorted(visits.items())
    ]


def aliases_of(identities: Collection[int], store: Store) -> dict[int, int]:
    """The numbers that some identities had before merges, each with its present one."""
    return {old: new for old, new in sorted(store.aliases(identities).items()) if new in identities}


def _best_first(weighed: list[tuple[float, Picture]]) -> list[tuple[float, Picture]]:
    return sorted(weighed, key=lambda pair: -pair[0])

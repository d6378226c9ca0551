"""Plays a scene to a host's tracker, and scores the host's ids and the plugin's answers on the same boxes."""

import csv
import heapq
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.runs import videos
from reid_plugin.evaluation.tracks import score_tracks
from reid_plugin.plugin import Answer, Track
from reid_plugin.video import Frame, open_footage

COLUMNS = ("camera", "frame", "x1", "y1", "x2", "y2", "host", "live", "final")


def frames(scene: Path) -> Iterator[tuple[str, Frame]]:
    """Those of all its cameras in time order, each with its camera."""

    def of(video: Path) -> Iterator[tuple[str, Frame]]:
        return ((video.stem, frame) for frame in open_footage(video).frames())

    return heapq.merge(*map(of, videos(scene)), key=lambda each: each[1].time_s)


@dataclass(frozen=True)
class Row:
    camera: str
    frame: int
    time_s: float
    box_xyxy: Sequence[float]
    track_id: object
    live: int | None


class Sheet:
    """Every box of the host counts, and one without an identity is a wrong answer."""

    def __init__(self) -> None:
        self._rows: list[Row] = []

    @property
    def live(self) -> list[int | None]:
        return [row.live for row in self._rows]

    def note(
        self, camera: str, frame: Frame, boxes_xyxy: Iterable, track_ids: Iterable, answers: Iterable[Answer]
    ) -> None:
        """Take what `update` was given and what it returned. Its time must have been the frame's."""
        for box_xyxy, track_id, answer in zip(boxes_xyxy, track_ids, answers, strict=True):
            self._rows.append(
                Row(camera, frame.index, frame.time_s, [*map(float, box_xyxy)], track_id, answer.identity)
            )

    def write(self, path: Path, tracks: Iterable[Track]) -> None:
        """The final identity is that of `ReID.tracks` for the box's id and time."""
        parts = defaultdict(list)
        for track in tracks:
            parts[track.camera, track.track_id].append(track)
        with path.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(COLUMNS)
            for row in self._rows:
                own = [] if row.track_id is None else parts[row.camera, row.track_id]
                final = next((track.identity for track in own if track.start <= row.time_s <= track.end), None)
                host = None if row.track_id is None else f"{row.camera} {row.track_id}"
                writer.writerow([row.camera, row.frame, *row.box_xyxy, host, row.live, final])

    def accuracy(self, scene: Path, tracks: Iterable[Track]) -> str:
        with tempfile.TemporaryDirectory() as scratch:
            self.write(path := Path(scratch, "tracks.csv"), tracks)
            host, live, final = (score_tracks(scene / "truth.csv", path, column) for column in COLUMNS[-3:])
        return (
            f"IDF1 of the host {host.idf1:.1f}  live {live.idf1:.1f}  final {final.idf1:.1f}  "
            f"ceiling {final.ceiling:.1f}  mixed {final.mixed:.1f}%  "
            f"{host.identities} ids, {final.identities} identities for {final.people} people"
        )

"""`track` from start to finish: check the input, load the networks, replay the footage, write the results."""

import hashlib
import json
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import cv2
from rich.progress import Progress
from threadpoolctl import threadpool_limits

from reid_plugin.config import SiteConfig
from reid_plugin.drafts import replacing
from reid_plugin.outputs.folder import writing_to
from reid_plugin.outputs.report import Report, write_report
from reid_plugin.outputs.results import CameraResult, aliases_of, gather_people, write_tracks
from reid_plugin.outputs.videos import write_videos
from reid_plugin.replay import notes, recordings
from reid_plugin.replay.pipeline import Pipeline, Reader
from reid_plugin.replay.recordings import Reading
from reid_plugin.replay.signals import stop_on_signals
from reid_plugin.replay.sources import Source
from reid_plugin.stores.contract import Store
from reid_plugin.stores.fingerprints import bind_embedder
from reid_plugin.stores.opening import open_store
from reid_plugin.stores.retention import Retention
from reid_plugin.tracking.engine import Engine
from reid_plugin.vision.describer import Describer, detector_finds_heads
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.store_embedder import resolve_embedder

STORE_FILE = "store.sqlite"


@dataclass(frozen=True)
class Summary:
    """The content of summary.json."""

    frames: int
    seconds: float
    startup_seconds: float
    identities: int
    complete: bool
    cameras: dict[str, dict[str, object]]
    aliases: dict[int, int]
    detector: str
    embedder: str
    notes: list[str]


@dataclass(frozen=True)
class Job:
    sources: Sequence[Source]
    config: SiteConfig
    out: Path
    progress: Progress
    video: bool = False
    notes: Sequence[str] = ()
    """For the reader of the results."""

    def run(self, launched_s: float) -> Summary:
        """Do the job, in the main thread. Start-up is counted from `launched_s`, on the monotonic clock."""
        with writing_to(self.out):
            self.out.mkdir(parents=True, exist_ok=True)
        with closing(open_store(self.config.store or str(self.out / STORE_FILE))) as store:
            describer = Describer(resolve_embedder(self.config, store.embedder()))
            detector = Detector(self.config.detector, self.config.device, detector_finds_heads(self.config))
            bind_embedder(store, describer.fingerprint)
            Retention(self.config.retention_hours).expire(store)
            last_known = store.head().last_identity
            readings = recordings.begin(self.sources, self._settings(detector), store)
            replaced = {earlier.run for each in readings for earlier in each.replaces}
            by = describer.comparison
            engine = Engine(store, replaced, head_weight=by.head_weight, metrics=by.metrics)
            engine.set_topology(by.topology)
            started_s = time.monotonic()
            with stop_on_signals() as stop, writing_to(self.out):
                results = self._replay(Pipeline(detector, describer, engine), readings, store, stop)
                # The people of a recording that is only written out again are not thereby "seen before".
                people = gather_people(results, 0 if any(each.recording.complete for each in readings) else last_known)
                with replacing(self.out / "tracks.csv") as draft:
                    write_tracks(results, draft)
                    recordings.end(readings, [result.recording for result in results], store)
                videos = write_videos(results, self.out, self.progress, stop) if self.video else {}
                told = [*self.notes, *notes.on_names(by.metrics, self.sources), *notes.on_tracking(readings, results)]
                told += notes.on_topology(by.topology, engine.distrusted_overlaps, self.sources)
                told += notes.on_videos(self.out, videos.values(), is_cut=bool(videos) and stop.is_set())
                cameras = [result.summary(videos.get(result.camera)) for result in results]
                write_report(Report(cameras, people, told, time.monotonic() - started_s), self.out / "report.html")
                summary = Summary(
                    frames=sum(camera.frames for camera in cameras),
                    seconds=round(time.monotonic() - started_s, 3),
                    startup_seconds=round(started_s - launched_s, 3),
                    identities=len(people),
                    complete=not stop.is_set(),
                    cameras={
                        camera.name: asdict(camera) | {"detections_by_size_px": result.detections_by_size_px}
                        for camera, result in zip(cameras, results, strict=True)
                    },
                    aliases=aliases_of({person.identity for person in people}, store),
                    detector=f"{self.config.detector.weights} on {detector.runtime}",
                    embedder=describer.summary,
                    notes=told,
                )
                with replacing(self.out / "summary.json") as draft:
                    draft.write_text(json.dumps(asdict(summary), indent=2) + "\n")
        return summary

    def _settings(self, detector: Detector) -> str:
        """Fingerprints what shapes a recording's tracklets."""
        settings = version("reid-plugin"), detector.digest, self.config.detector.model_dump(exclude={"weights"})
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]

    def _replay(
        self, pipeline: Pipeline, readings: Sequence[Reading], store: Store, stop: threading.Event
    ) -> list[CameraResult]:
        readers = [Reader(each.source.footage, each.recording, self.config.detector) for each in readings]
        if unread := [reader for reader in readers if not reader.recording.complete]:
            task = self.progress.add_task("Tracking", total=sum(reader.footage.frame_count or 0 for reader in unread))
            cv2.setNumThreads(1)  # The pipeline's own threads fill the cores.
            with threadpool_limits(1):
                pipeline.run(unread, stop, partial(self.progress.advance, task))
        return [
            CameraResult(reading.source.camera, reader.footage, reader.recording, store, dict(reader.sizes_px))
            for reading, reader in zip(readings, readers, strict=True)
        ]

"""The pair metrics that an association compares by, and how they suit the site's cameras."""

import logging
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from reid_plugin.bundle import Manifest, StockManifest
from reid_plugin.outputs.names import note_on_names, note_on_topology, unknown_cameras
from reid_plugin.records import folded_name
from reid_plugin.site import PairsStatus
from reid_plugin.vision.describer import Comparison

log = logging.getLogger(__name__)

PUSHED_KEPT_S = 3600.0
LAST_WORDS_S = 30.0
"""A camera that has left the config still reports its last tracklets. That does not make it a pushed one."""


@dataclass(frozen=True)
class Loaded:
    bundle: Path | None
    manifest: Manifest | StockManifest | None
    comparison: Comparison
    since_s: float

    @property
    def digest(self) -> str | None:
        return self.manifest.pairs.sha256 if self.manifest and self.manifest.pairs else None


class PairsInUse:
    """Any thread may call it."""

    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded
        self.refusal: str | None = None
        self._lock = threading.Lock()
        self._configured: dict[str, str] = {}
        self._configured_s: dict[str, float] = {}
        self._pushed: dict[str, tuple[str, float]] = {}
        self._logged: object = None

    def arrange(self, cameras: Iterable[str]) -> None:
        """Take the config's cameras, and log the note on names if it is news. Call it about every second."""
        now_s = time.monotonic()
        with self._lock:
            self._configured = {folded_name(camera): camera for camera in cameras}
            recent = {name: last_s for name, last_s in self._configured_s.items() if now_s - last_s < LAST_WORDS_S}
            self._configured_s = recent | dict.fromkeys(self._configured, now_s)
            self._pushed = {
                name: (camera, heard_s)
                for name, (camera, heard_s) in self._pushed.items()
                if now_s - heard_s < PUSHED_KEPT_S and name not in self._configured
            }
        loaded = self.loaded
        note = _note(loaded.comparison, self.cameras())
        if note and (note, loaded.since_s) != self._logged:
            log.warning("%s", note)
        self._logged = note, loaded.since_s

    def hear(self, camera: str) -> None:
        """A camera has seen somebody. Only so does a pushed one become known."""
        name, now_s = folded_name(camera), time.monotonic()
        with self._lock:
            if name not in self._configured_s:
                self._pushed[name] = camera, now_s

    def status(self) -> PairsStatus:
        loaded, site = self.loaded, self.cameras()
        metrics = loaded.comparison.metrics
        return PairsStatus(
            bundle=str(loaded.bundle) if loaded.bundle else None,
            digest=loaded.digest,
            since_s=loaded.since_s,
            cameras=metrics.cameras if metrics else (),
            own_pairs=metrics.own_pairs if metrics else (),
            known=tuple(filter(metrics.knows, site)) if metrics else (),
            unknown=tuple(unknown_cameras(metrics, site)),
            note=_note(loaded.comparison, site),
            refusal=self.refusal,
        )

    def cameras(self) -> list[str]:
        with self._lock:
            cameras = {name: camera for name, (camera, _) in self._pushed.items()} | self._configured
        return [cameras[name] for name in sorted(cameras)]


def _note(by: Comparison, site: list[str]) -> str | None:
    return note_on_names(by.metrics, site) or note_on_topology(by.topology, site)

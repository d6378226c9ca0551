"""Runs `reid-plugin track` as a user does, on scenes and on altered copies of them.

A scene is a folder with one `<camera>.mp4` per camera and, if it is labelled, a `truth.csv`.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reid_plugin.evaluation.tracks import score_tracks


@dataclass(frozen=True)
class Run:
    out: Path
    peak_mb: float

    @property
    def summary(self) -> Any:
        return json.loads((self.out / "summary.json").read_text())

    @property
    def fps(self) -> float:
        return float(self.summary["frames"] / self.summary["seconds"])

    def rows(self) -> list[dict[str, str]]:
        with (self.out / "tracks.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    def accuracy(self, scene: Path) -> str:
        if not (scene / "truth.csv").exists():
            return f"{self.summary['identities']} identities, no labels"
        final, live = (
            score_tracks(scene / "truth.csv", self.out / "tracks.csv", c) for c in ("identity", "live_identity")
        )
        return (
            f"IDF1 {final.idf1:.1f}  live {live.idf1:.1f}  ceiling {final.ceiling:.1f}  HOTA {final.hota:.1f}  "
            f"mixed {final.mixed:.1f}%  {final.identities} identities for {final.people} people"
        )


def videos(scene: Path) -> list[Path]:
    return sorted(scene.glob("*.mp4"))


def track_options(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The leading `--model BUNDLE` and `--config FILE`, which are for `track`, and the other arguments."""
    count = 0
    while count < len(arguments) and arguments[count] in ("--model", "--config"):
        count += 2
    return arguments[:count], arguments[count:]


def track(scratch: Path, *arguments: str | Path) -> Run:
    """One run into a new folder, so with an empty store."""
    out = Path(tempfile.mkdtemp(dir=scratch))
    command = [sys.executable, "-m", "reid_plugin", "track", *map(str, arguments), "--out", str(out)]
    with (out / "log.txt").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((out / "log.txt").read_text())
    return Run(out, usage.ru_maxrss / 1024)


def peer_fps(command: list[str], scene: Path) -> float:
    printed = subprocess.run([*command, *map(str, videos(scene))], check=True, capture_output=True, text=True).stdout
    return float(json.loads(printed.splitlines()[-1])["fps"])


def altered(scene: Path, scratch: Path, before: str = "", after: str = "") -> Path:
    """A copy of a scene's videos through ffmpeg, given its options before and after the input."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for video in videos(scene):
        command = ["ffmpeg", "-v", "error", *before.split(), "-i", str(video), *after.split(), str(folder / video.name)]
        subprocess.run(command, check=True, stdin=subprocess.DEVNULL)
    return folder

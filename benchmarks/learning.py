"""What `learn` finds in real scenes, and what that does for `track`. Each line is from the commands themselves.

python -m benchmarks.learning SCENES

SCENES holds terrace, terrace-handoff and campus.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.runs import altered, track, videos
from reid_plugin.bundle import read_bundle
from reid_plugin.ground import Ground, misses
from reid_plugin.topology import Overlap

HALF_FRAMES, OFFSET_FRAMES = 1000, 50


def learn(scratch: Path, title: str, *arguments: str | Path) -> Path:
    out = Path(tempfile.mkdtemp(dir=scratch))
    command = [sys.executable, "-m", "reid_plugin", "learn", *arguments, "--out", out]
    said = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    print(f"\n{title}:", *said.splitlines()[:-1], sep="\n  ", flush=True)
    return out


def truth_of(scene: Path) -> list[dict[str, str]]:
    with (scene / "truth.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def true_misses(overlap: Overlap, scene: Path) -> str:
    """Of all true feet that both cameras have, also those off the learned floor."""
    feet: dict[tuple[str, str], dict[str, list[float]]] = {}
    for row in truth_of(scene):
        x1, y1, x2, y2 = (float(row[corner]) for corner in ("x1", "y1", "x2", "y2"))
        feet.setdefault((row["frame"], row["identity"]), {})[row["camera"]] = [(x1 + x2) / 2, y2, y2 - y1]
    sides = [np.array([each[camera] for each in feet.values() if len(each) == 2]) for camera in overlap.cameras]
    ways = zip(Ground.of(overlap).homographies, (sides, sides[::-1]), strict=True)
    return " and ".join(f"{np.median(misses(homography, *pair)):.3f}" for homography, pair in ways)


def part_of(scene: Path, scratch: Path, first: int, end: int) -> Path:
    folder = altered(scene, scratch, after=f"-vf trim=start_frame={first}:end_frame={end},setpts=PTS-STARTPTS -crf 15")
    rows = [row | {"frame": int(row["frame"]) - first} for row in truth_of(scene) if first <= int(row["frame"]) < end]
    with (folder / "truth.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder


def before_and_after(scratch: Path, scene: Path, earlier: Path | None = None) -> Path:
    """Learns from `earlier`, or else from the store of the run that it is compared with."""
    before = track(scratch, *videos(scene))
    footage = videos(earlier) if earlier else ["--store", before.out / "store.sqlite"]
    bundle = learn(scratch, "One half of terrace, for the other" if earlier else scene.name, *footage)
    print("  before:", before.accuracy(scene))
    print("  after: ", track(scratch, *videos(scene), "--model", bundle).accuracy(scene), flush=True)
    return bundle


def main(scenes: Path, scratch: Path) -> None:
    terrace = scenes / "terrace"
    (overlap,) = read_bundle(before_and_after(scratch, terrace)).manifest.topology.overlaps
    print(f"  true feet miss by {true_misses(overlap, terrace)} body heights")
    early, late = (part_of(terrace, scratch, first, first + HALF_FRAMES) for first in (0, HALF_FRAMES))
    before_and_after(scratch, late, early)
    before_and_after(scratch, scenes / "terrace-handoff")
    learn(scratch, "campus", *videos(scenes / "campus"))
    shifted = part_of(terrace, scratch, OFFSET_FRAMES, HALF_FRAMES)
    learn(scratch, "The second camera begins 2 s late", videos(early)[0], videos(shifted)[1])
    learn(scratch, "terrace with campus", videos(terrace)[0], videos(scenes / "campus")[1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))

"""IDF1 on scenes as they are, slowed to about 7 frames a second, scaled down, and small in a large frame.

usage: python benchmarks/accuracy.py [--model BUNDLE] [--config FILE] SCENE...
"""

import csv
import sys
import tempfile
from pathlib import Path

from runs import altered, track, track_options, videos

from reid_plugin.video import open_footage

SLOW_FPS = 7
SCALE = 2 / 3


def reduced(scene: Path, scratch: Path, step: int = 1, scale: float = 1, more_filters: str = "") -> Path:
    """The scene with every `step`th frame, scaled, and its truth to match."""
    footage = open_footage(videos(scene)[0])
    width, height = (2 * round(side * scale / 2) for side in footage.size_wh)
    folder = altered(
        scene, scratch, after=f"-vf framestep={step},scale={width}:{height}{more_filters} -crf 18 -preset veryfast"
    )
    if (scene / "truth.csv").exists():
        with (scene / "truth.csv").open(newline="") as source, (folder / "truth.csv").open("w", newline="") as target:
            reader = csv.DictReader(source)
            writer = csv.DictWriter(target, reader.fieldnames or [])
            writer.writeheader()
            for row in reader:
                if int(row["frame"]) % step == 0:
                    box = {corner: float(row[corner]) * scale for corner in ("x1", "y1", "x2", "y2")}
                    writer.writerow(row | box | {"frame": int(row["frame"]) // step})
    return folder


def main(scenes: list[Path], options: list[str], scratch: Path) -> None:
    for scene in scenes:
        footage = open_footage(videos(scene)[0])
        step = round(footage.fps / SLOW_FPS)
        variants = {
            "as it is": scene,
            f"at {footage.fps / step:.2f} fps": reduced(scene, scratch, step=step),
            "at 2/3 size": reduced(scene, scratch, scale=SCALE),
        }
        if footage.size_wh[1] < 1080:
            variants["inside 1080p"] = reduced(scene, scratch, more_filters=",pad=1920:1080:0:0:gray")
        for name, folder in variants.items():
            run = track(scratch, *videos(folder), *options)
            print(f"{scene.name:16} {name:12} {run.accuracy(folder)}  {run.fps:.0f} frames/s", flush=True)


if __name__ == "__main__":
    options, scenes = track_options(sys.argv[1:])
    with tempfile.TemporaryDirectory() as temporary:
        main([Path(scene) for scene in scenes] or sys.exit(__doc__), options, Path(temporary))

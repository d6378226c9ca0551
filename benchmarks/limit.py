"""What bounds `track` on a scene: the speed of decoding alone, and each network's share of the cores' time.

python -m benchmarks.limit SCENE [TRACK_OPTION...]
"""

import json
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from benchmarks.runs import videos
from reid_plugin.cli import main as command
from reid_plugin.records import Floats, Image
from reid_plugin.video import open_footage
from reid_plugin.vision.cpu import CpuNetwork
from reid_plugin.vision.runtime import core_count


def decoding_fps(scene: Path) -> float:
    began_s = time.perf_counter()
    with ThreadPoolExecutor(core_count()) as pool:
        frames = sum(pool.map(lambda video: sum(1 for _ in open_footage(video).frames()), videos(scene)))
    return frames / (time.perf_counter() - began_s)


def main(scene: Path, options: list[str]) -> None:
    run, calls = CpuNetwork.__call__, list[tuple[str, float]]()

    def timed(network: CpuNetwork, images_bgr: Image) -> Floats:
        began_s = time.perf_counter()
        found = run(network, images_bgr)
        calls.append((network._recipe.backend, time.perf_counter() - began_s))
        return found

    with tempfile.TemporaryDirectory() as out, patch.object(CpuNetwork, "__call__", timed):
        command(["track", *map(str, videos(scene)), "--out", out, *options])
        summary = json.loads(Path(out, "summary.json").read_text())
    print(f"Decoding alone: {decoding_fps(scene):.0f} frames/s. track: {summary['frames'] / summary['seconds']:.1f}")
    for network, count in Counter(name for name, _ in calls).items():
        seconds = sum(spent for name, spent in calls if name == network)
        share = seconds / summary["seconds"] / core_count()
        print(f"{network}: {count} calls of {1000 * seconds / count:.0f} ms, {share:.0%} of the cores' time")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

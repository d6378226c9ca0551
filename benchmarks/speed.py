"""Frames per second of `track` on a scene, by default and with --every-frame, beside a peer.

usage: python benchmarks/speed.py [--model BUNDLE] [--config FILE] SCENE [PEER_COMMAND...]

The peer's command is given the scene's videos, and prints a JSON object with `fps` as its last line.
"""

import sys
import tempfile
from pathlib import Path

from runs import peer_fps, track, track_options, videos


def main(scene: Path, peer: list[str], options: list[str], scratch: Path) -> None:
    if baseline_fps := peer_fps(peer, scene) if peer else None:
        print(f"{'peer':20} {baseline_fps:6.1f} frames/s", flush=True)
    for flags in ([], ["--every-frame"]):
        run = track(scratch, *videos(scene), *options, *flags)
        ratio = f"{run.fps / baseline_fps:.1f}x" if baseline_fps else ""
        print(f"{' '.join(['track', *flags]):20} {run.fps:6.1f} frames/s  {ratio}  {run.accuracy(scene)}", flush=True)
    print(f"{run.summary['detector']}, {run.summary['embedder']}, start-up {run.summary['startup_seconds']:.1f} s")


if __name__ == "__main__":
    options, arguments = track_options(sys.argv[1:])
    if not arguments:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(arguments[0]), arguments[1:], options, Path(temporary))

"""Peak memory of `track` on a scene, and on the scene played ten times over.

usage: python benchmarks/memory.py SCENE
"""

import sys
import tempfile
from pathlib import Path

from runs import altered, track, videos


def main(scene: Path, scratch: Path) -> None:
    for folder in (scene, altered(scene, scratch, "-stream_loop 9", "-c copy")):
        run = track(scratch, *videos(folder))
        frames, identities = run.summary["frames"], run.summary["identities"]
        print(f"{frames:6} frames  {run.peak_mb:.0f} MB  {run.fps:.0f} frames/s  {identities} identities", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))

"""Whether a scene's results depend on chance, argument order or the store, and its live answers on later frames.

usage: python benchmarks/repeatability.py SCENE
"""

import sys
import tempfile
from pathlib import Path

from runs import Run, altered, track, videos

from reid_plugin.video import open_footage
from tests.redis_server import RedisServer


def in_redis(scene: Path, scratch: Path) -> Run:
    with RedisServer(scratch / "redis", appendonly=False) as redis:
        return track(scratch, *videos(scene), "--store", redis.url)


def live_answers(run: Run) -> dict[tuple[str, str, str], str]:
    return {(row["camera"], row["frame"], row["track"]): row["live_identity"] for row in run.rows()}


def main(scene: Path, scratch: Path) -> None:
    first = track(scratch, *videos(scene))
    for name, run in (
        ("a second run", track(scratch, *videos(scene))),
        ("the other argument order", track(scratch, *reversed(videos(scene)))),
        ("Redis", in_redis(scene, scratch)),
    ):
        print(f"tracks.csv from {name}: {'identical' if run.rows() == first.rows() else 'DIFFERENT'}", flush=True)
    frames = (open_footage(videos(scene)[0]).frame_count or 0) * 3 // 5
    short = altered(scene, scratch, after=f"-frames:v {frames} -qp 0 -preset ultrafast")  # Lossless: the same pixels.
    whole, cut = live_answers(first), live_answers(track(scratch, *videos(short)))
    both = whole.keys() & cut.keys()
    changed = sum(whole[row] != cut[row] for row in both)
    print(
        f"cut to {frames} frames: {changed} live answers changed, in the {len(both)} of {len(cut)} rows that both have"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary))

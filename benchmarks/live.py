"""Accuracy, lag and drops of `serve` on a scene over RTSP, beside `track` and a peer.

usage: python -m benchmarks.live SCENE LAYOUT:CAMERAS... [-- PEER_COMMAND...]

The scene's own cameras play once, and are scored. Further cameras play the same videos from other points.
The peer's command is given the scene's videos, and prints a JSON object with `fps` as its last line.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.runs import Run, peer_fps, track, videos
from benchmarks.watching import Reading, machine
from reid_plugin.outputs.results import CameraResult, write_tracks
from reid_plugin.records import Recording
from reid_plugin.stores.opening import open_store
from reid_plugin.video import Footage, open_footage
from tests.rtsp import RtspServer
from tests.service import Service, wait_for

LEADER_S = 12


def with_leader(video: Path, footage: Footage, scratch: Path) -> Path:
    """The video as it is, after some black frames of another size.

    They give the service time to connect, and the change of size makes it count frames from the video's first.
    """
    leader, body, listing, joined = (scratch / f"{video.stem}.{end}" for end in ("a.ts", "b.ts", "txt", "ts"))
    black = f"color=black:{footage.size_wh[0] // 2}x{footage.size_wh[1] // 2}:r={footage.fps}:d={LEADER_S}"
    listing.write_text(f"file '{leader.name}'\nfile '{body.name}'\n")
    ffmpeg("-f", "lavfi", "-i", black, "-g", 25, "-bf", 0, "-c:v", "libx264", leader)
    ffmpeg("-i", video, "-c", "copy", body)
    ffmpeg("-f", "concat", "-i", listing, "-c", "copy", joined)
    return joined


def rotated(video: Path, start_s: float, path: Path) -> Path:
    """The video from some point, and on through its start. A publisher's own loop stumbles where it wraps around."""
    ffmpeg("-stream_loop", 2, "-i", video, "-ss", start_s, "-c", "copy", path)
    return path


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "fatal", "-y", *map(str, arguments)], check=True, stdin=subprocess.DEVNULL)


def scored(service: Service, scene: Path, footages: dict[str, Footage]) -> str:
    """The store's tracklets go through the code that writes those of `track`."""
    with closing(open_store(str(service.config.with_suffix(".sqlite")))) as store:
        results = []
        for camera, run in sorted({key[:2] for key in store.keys_since(0) if key.camera in footages}):
            footage = footages[camera]
            points = np.concatenate([each.points for each in store.read(store.keys_of_run(run))])
            frames, firsts = np.unique(points["frame"], return_index=True)
            times_s = np.interp(np.arange(frames[-1] + 1), frames, points["time_s"][firsts])
            results.append(CameraResult(camera, footage, Recording("", camera, run, "", 0, times_s), store, {}))
        write_tracks(results, service.folder / "tracks.csv")
    return Run(service.folder, 0).accuracy(scene)


def serve(scene: Path, layout: str, count: int, scratch: Path) -> None:
    footages = {video.stem: open_footage(video) for video in videos(scene)}
    length_s = max((footage.frame_count or 0) / footage.fps for footage in footages.values())
    films = {name: with_leader(footage.path, footage, scratch) for name, footage in footages.items()}
    for number in range(extra := count - len(footages)):
        video, start_s = videos(scene)[number % len(footages)], length_s * (number + 1) / (extra + 1)
        films[f"extra{number}"] = rotated(video, start_s, scratch / f"extra{number}.ts")
    with RtspServer(scratch) as server:
        cameras = {name: server.url(name) for name in films}
        with Service(tempfile.mkdtemp(dir=scratch), cameras=cameras, serving={"layout": layout}) as service:
            for name, video in films.items():
                server.publish(name, video, loop=False, wait=False)
            began_s = time.monotonic() + LEADER_S
            wait_for(lambda: {camera["state"] for camera in service.cameras().values()} == {"live"}, LEADER_S, 0.5)
            time.sleep(max(began_s - time.monotonic(), 0))
            before = Reading.of(service)
            time.sleep(length_s)
            during = Reading.of(service) - before
            saving = sum(camera["is_saving_work"] for camera in service.cameras().values())
            time.sleep(2)
        print(f"{layout}, {count} cameras, {saving} saving work: {during}\n  {scored(service, scene, footages)}")
        shares = (f"{name} {100 * seconds / length_s:.0f}" for name, seconds in during.cpu_s.most_common(8))
        print(f"  % of a core: {', '.join(shares)}", flush=True)


def main(scene: Path, cases: list[str], peer: list[str], scratch: Path) -> None:
    print(machine())
    for case in cases:
        layout, _, count = case.partition(":")
        serve(scene, layout, int(count), scratch)
    if peer:
        run, fps = track(scratch, *videos(scene)), open_footage(videos(scene)[0]).fps
        print(f"track: {run.fps / fps:.1f} cameras' worth\n  {run.accuracy(scene)}")
        print(f"peer: {peer_fps(peer, scene) / fps:.2f} cameras' worth")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2:split], sys.argv[split + 1 :], Path(temporary))

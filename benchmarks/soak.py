"""Memory of every process of the service, and of Redis, over a long run with a short retention.

usage: python -m benchmarks.soak SCENE [MINUTES] [LAYOUT]

The scene's cameras loop over RTSP. Meanwhile a client listens to the events, reads the API every second, searches
every 10 s, and erases somebody every minute, so that new identities keep coming.
"""

import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.runs import videos
from benchmarks.watching import Reading, machine
from reid_plugin.video import open_footage
from tests.redis_server import RedisServer
from tests.rtsp import RtspServer
from tests.service import Listener, Service, name_of

RETENTION_S = 160
PERIODS = 6


def memory_mb(service: Service, redis: RedisServer) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for process in (*service.processes(), psutil.Process(redis.pid)):
        sizes[name_of(process).split()[0]] += process.memory_info().rss / 2**20
    sizes["Redis's data"] = redis.client.info("memory")["used_memory"] / 2**20
    return sizes


def use(service: Service, second: int, photo_jpeg: bytes) -> None:
    service.cameras()
    service.http.get("/metrics").raise_for_status()
    if identities := service.items("/v1/identities"):
        path = f"/v1/identities/{identities[second % len(identities)]['id']}"
        answer = service.http.delete(path) if second % 60 == 59 else service.http.get(path)
        assert answer.status_code in (200, 404), answer.text
    if second % 10 == 0:
        service.http.post("/v1/search?crop=true", content=photo_jpeg).raise_for_status()


def main(scene: Path, minutes: float, layout: str, scratch: Path) -> None:
    with closing(open_footage(videos(scene)[0]).frames()) as frames:
        photo_jpeg = cv2.imencode(".jpg", next(frames).to_bgr())[1].tobytes()
    with RtspServer(scratch) as rtsp, RedisServer(scratch / "redis") as redis:
        cameras = {video.stem: rtsp.url(video.stem) for video in videos(scene)}
        for video in videos(scene):
            rtsp.publish(video.stem, video)
        settings = {"store": redis.url, "retention_hours": RETENTION_S / 3600, "serving": {"layout": layout}}
        with Service(scratch / "site", cameras=cameras, **settings) as service, Listener(service) as listener:
            before, started_s, samples = Reading.of(service), time.monotonic(), []
            for second in range(round(60 * minutes)):
                time.sleep(max(started_s + second - time.monotonic(), 0))
                use(service, second, photo_jpeg)
                if second % 5 == 0:
                    samples.append(memory_mb(service, redis))
            print(f"{machine()}, {layout}: {Reading.of(service) - before}")
            print(f"{len(listener.events)} events, {sum(each['kind'] == 'new' for each in listener.events)} identities")
            print(service.log.read_text())
    print(f"Median MB in each {minutes / PERIODS:g} minutes")
    for name in samples[-1]:
        periods = np.array_split([sample[name] for sample in samples], PERIODS)
        print(f"{name:18}", *(f"{np.median(period):7.1f}" for period in periods))


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    minutes, layout = [*sys.argv[2:], *["30", "chained"][len(sys.argv) - 2 :]]
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), float(minutes), layout, Path(temporary))

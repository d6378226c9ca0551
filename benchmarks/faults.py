"""Injects faults into a running service, and times each recovery.

usage: python -m benchmarks.faults SCENE [LAYOUT]

A recovery runs from the end of the fault (for a kill, from the kill) until /healthz is well, and every camera is live
and has an answer, stored since then, about somebody in its view. A listener records every event that it is sent.
After each fault, each identity that it was told of must still be there, and no number may have been new twice.
"""

import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import httpx

from benchmarks.runs import altered, videos
from benchmarks.watching import machine
from reid_plugin.records import TrackKey
from reid_plugin.stores.opening import open_store
from tests.redis_server import RedisServer
from tests.rtsp import RtspServer
from tests.service import Listener, Service, name_of, wait_for

PASSWORD = "p@ss #w/rd%41"
OUTAGE_S = 8
STORE_OUTAGE_S = 20


class Trial:
    def __init__(self, films: list[Path], rtsp: RtspServer, redis: RedisServer, service: Service) -> None:
        self.films, self.rtsp, self.redis, self.service = films, rtsp, redis, service
        self._publishers = []
        self.replaced = lambda: True

    def publish(self, films: list[Path]) -> None:
        for publisher in self._publishers:
            publisher.stop()
        self._publishers = [self.rtsp.publish(film.stem, film) for film in films]

    def wait_until_well(self) -> None:
        since_s = time.time()

        def is_well() -> bool:
            seen = [self.latest_s(camera) for camera in self.service.cameras().values()]
            return self.replaced() and min(seen) > since_s and self.service.http.get("/healthz").is_success

        wait_for(is_well, 120, 0.2)

    def latest_s(self, camera: dict) -> float:
        """The time of the latest stored box of somebody whom a camera has in view."""
        tracks = [each["track"] for each in camera["in_view"] if each["identity"] and camera["state"] == "live"]
        return max((self.service.get(f"/v1/tracks/{camera['id']}/{track}")["end"] for track in tracks[-2:]), default=0)

    def said(self) -> str:
        with suppress(httpx.HTTPError):
            page = self.service.get("/v1/cameras")
            problems = page["problems"] or [camera["problem"] for camera in page["items"] if camera["problem"]]
            return f"healthz {self.service.http.get('/healthz').status_code}: {(problems or ['nothing'])[0][:90]}"
        return "no answer"

    def outage(self, seconds: float) -> str:
        """What the API says after a while, and how the service's memory has grown by then."""
        before = self.memory_mb()
        time.sleep(seconds)
        return f"{self.said()} Memory {self.memory_mb() - before:+.0f} MB."

    def memory_mb(self) -> float:
        return sum(process.memory_info().rss for process in self.service.processes()) / 2**20

    def rtsp_killed(self) -> str:
        self.rtsp.kill()
        said = self.outage(OUTAGE_S)
        self.rtsp.start()
        self.publish(self.films)
        return said

    def rtsp_stalled(self) -> str:
        self.rtsp.pause()
        said = self.outage(OUTAGE_S)
        self.rtsp.resume()
        return said

    def wrong_password(self) -> str:
        for self.rtsp.password in ("another", PASSWORD):
            said = self.said()
            self.rtsp.kill()
            self.rtsp.start()
            self.publish(self.films)
            if self.rtsp.password != PASSWORD:
                time.sleep(OUTAGE_S)
        return said

    def resolution_changed(self, films: list[Path]) -> str:
        self.films = films
        self.publish(films)
        return ""

    def replica_killed(self, deployment: str) -> str:
        (killed := self.service.replica(deployment)).kill()
        self.replaced = lambda: any(name_of(each) == deployment and each != killed for each in self.service.processes())
        return ""

    def redis_killed(self) -> str:
        self.redis.kill()
        said = self.outage(STORE_OUTAGE_S)
        self.redis.start()
        return said

    def redis_stalled(self) -> str:
        self.redis.pause()
        said = self.outage(STORE_OUTAGE_S)
        self.redis.resume()
        return said

    def redis_full(self) -> str:
        self.redis.client.config_set("maxmemory", 1)
        said = self.outage(STORE_OUTAGE_S)
        self.redis.client.config_set("maxmemory", 0)
        return said

    def service_killed(self) -> str:
        started_s = time.monotonic()
        left = self.service.stop(signal.SIGKILL)
        said = f"{len(left)} processes left after {time.monotonic() - started_s:.1f} s."
        self.service.start()
        return f"{said} Serving again {time.monotonic() - started_s:.1f} s after the kill, which comes on top."


def losses(events: list[dict], redis: RedisServer) -> str:
    """An identity whose tracks were all moved to others is gone, but not lost: so the tracks are what is checked."""
    new = Counter(event["identity"] for event in events if event["kind"] == "new")
    told = {(event["camera"], *event["track"].split(".")) for event in events if event["track"]}
    keys = [TrackKey(camera, run, int(number)) for camera, run, number in told]
    with closing(open_store(redis.url)) as store:
        answers = {tracklet.key: {identity for _, identity in tracklet.answers} for tracklet in store.read(keys)}
    given = [event for event in events if event["kind"] == "identified"]
    kept = {(key.camera, f"{key.run}.{key.number}"): identities for key, identities in answers.items()}
    lost = sum(event["identity"] not in kept.get((event["camera"], event["track"]), ()) for event in given)
    skipped = events[-1]["id"] - len({event["id"] for event in events})
    return f"{lost} of {len(given)} answers lost, {new.total() - len(new)} ids reused, {skipped} events missed"


def main(scene: Path, layout: str, scratch: Path) -> None:
    print(f"{machine()}, {layout}")
    # The middle of the scene, where somebody is always in view. A keyframe comes every 2 s.
    films, smaller = (
        videos(altered(scene, scratch, "-ss 35 -t 30", f"-g 50 -bf 0 -vf scale={width}:-2")) for width in ("iw", 320)
    )
    with RtspServer(scratch, "viewer", PASSWORD) as rtsp, RedisServer(scratch / "redis") as redis:
        cameras = {film.stem: {"source": rtsp.url(film.stem), "user": "viewer", "password": PASSWORD} for film in films}
        service = Service(scratch / "site", cameras=cameras, store=redis.url, serving={"layout": layout})
        trial = Trial(films, rtsp, redis, service)
        trial.publish(films)
        stages = ["detector", "embedder", "association"] if layout == "chained" else []
        faults: dict[str, Callable[[], str]] = {
            "RTSP server killed": trial.rtsp_killed,
            "RTSP server stalled": trial.rtsp_stalled,
            "Wrong password": trial.wrong_password,
            "Resolution changed": partial(trial.resolution_changed, smaller),
            **{
                f"{name} killed": partial(trial.replica_killed, name)
                for name in ("cameras-0", *stages, "api", "ProxyActor", "ServeController")
            },
            "Redis killed": trial.redis_killed,
            "Redis stalled": trial.redis_stalled,
            "Redis out of memory": trial.redis_full,
            "Service killed": trial.service_killed,
        }
        with service, Listener(service) as listener:
            trial.wait_until_well()
            for name, inject in faults.items():
                said = inject()
                ended_s = time.monotonic()
                trial.wait_until_well()
                recovery_s = time.monotonic() - ended_s
                time.sleep(2)
                assert PASSWORD not in service.log.read_text()
                print(f"{name:24} {recovery_s:5.1f} s  {losses(listener.events[:], redis)}. {said}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), [*sys.argv, "chained"][2], Path(temporary))

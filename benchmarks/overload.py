"""What `serve` does when more cameras join than its cores can take, and when they leave again.

usage: python -m benchmarks.overload SCENE LAYOUT USUAL_CAMERAS PEAK_CAMERAS
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.live import rotated
from benchmarks.runs import videos
from benchmarks.watching import Reading, machine
from tests.rtsp import RtspServer
from tests.service import Service, wait_for

SETTLING_S, PHASE_S = 8, 20


def watch(phase: str, service: Service, names: list[str]) -> None:
    wait_for(lambda: {service.cameras()[name]["state"] for name in names} == {"live"}, 90, 1)
    time.sleep(SETTLING_S)
    before, first = Reading.of(service), service.cameras()
    time.sleep(PHASE_S)
    during, last = Reading.of(service) - before, service.cameras()
    rates = sorted((last[name]["detections"] - first[name]["detections"]) / PHASE_S for name in names)
    print(f"{phase}, {len(names)} cameras: {during}\n  {rates[0]:.1f} to {rates[-1]:.1f} detections a second each")
    print(f"  The association was busy {during.counts['association'] / PHASE_S:.0%} of the time")
    print(f"  {sum(last[name]['is_overloaded'] for name in names)} say that they are overloaded", flush=True)


def main(scene: Path, layout: str, usual: int, peak: int, scratch: Path) -> None:
    names, films = [f"c{number}" for number in range(peak)], videos(scene)
    with RtspServer(scratch) as server:
        cameras = {name: server.url(name) for name in names}
        for number, name in enumerate(names):
            film = rotated(films[number % len(films)], 20 + 3 * number, scratch / f"{name}.ts")
            server.publish(name, film, loop=False, wait=False)
        with Service(
            scratch, cameras={name: cameras[name] for name in names[:usual]}, serving={"layout": layout}
        ) as site:
            for phase, count in (("Before", usual), ("At the peak", peak), ("After", usual)):
                site.configure(cameras={name: cameras[name] for name in names[:count]})
                wait_for(lambda count=count: len(site.cameras()) == count, 60, 1)
                watch(phase, site, names[:count])
            print(*(line for line in site.log.read_text().splitlines() if "keep" in line), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    print(machine())
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]), Path(temporary))

"""Two Ray nodes in network namespaces share a site, and the worker node is lost. Needs mediamtx.

usage: python benchmarks/nodes.py SCENE
"""

import os
import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from testbed import HOST, REDIS_PORT, SERVE, UNSHARE, get, ip, isolate, items, start_site, wait_for

from reid_plugin.vision.weights import cache_folder

WORKER, STRANGER = "192.0.2.2", "192.0.2.3"
ADDRESS = f"{HOST}:6379"
NODE_ENV = Path(__file__).parents[1] / "serve" / "node.env"
PROBES = "from tests.serving.probes import *\n"


class Machine:
    """Another network and process namespace on the bridge. Ending it is like pulling its plug."""

    def __init__(self, name: str, host: str) -> None:
        unshare = psutil.Popen([*UNSHARE, "sleep", "infinity"])
        self.init = wait_for(name, lambda: [child for child in unshare.children() if child.name() == "sleep"])[0]
        self.name, self.enter = name, ("nsenter", f"--target={self.init.pid}", "--net", "--pid", "--mount", "--wd=.")
        ip(f"link add {name} type veth peer name eth0 netns {self.init.pid}", f"link set {name} master lan up")
        ip("link set lo up", f"address add {host}/24 dev eth0", "link set eth0 up", prefix=self.enter)
        ip("route add default via 192.0.2.254", prefix=self.enter)

    def unplug(self) -> None:
        ip(f"link set {self.name} down")
        self.init.kill()


def start_node(scratch: Path, host: str, *options: str, enter: tuple[str, ...] = ()) -> None:
    command = ["ray", "start", f"--node-ip-address={host}", "--object-store-memory=209715200", *options]
    home = scratch / host
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    subprocess.run([*enter, *command], env=os.environ | {"HOME": str(home)}, stdout=subprocess.DEVNULL, check=True)


def replicas(root: psutil.Process) -> dict[str, psutil.Process]:
    found = {}
    for process in root.children(recursive=True):
        with suppress(psutil.Error, IndexError):
            if (title := process.cmdline()[0]).startswith("ray::ServeReplica:reid:"):
                found[title.split(":")[-1].split(".")[0]] = process
    return found


def answers_since(moment_s: float) -> list[dict]:
    return [identity for identity in items("/v1/identities") if identity["last_seen"]["time"] > moment_s]


def cameras_are_live() -> bool:
    return {camera["state"] for camera in items("/v1/cameras")} == {"live"}


def person_in_two_cameras() -> dict | None:
    details = filter(None, (get(f"/v1/identities/{identity['id']}") for identity in items("/v1/identities")))
    return next((found for found in details if len({visit["camera"] for visit in found["journey"]}) > 1), None)


def probe_as_stranger(worker: Machine, others: set[int]) -> bool:
    """Asks every listener of both nodes from a third machine, which has no token."""
    stranger, is_shut = Machine("stranger", STRANGER), True
    for host, enter in ((HOST, ()), (WORKER, worker.enter)):
        listing = python(enter, "for found in listeners(): print(*found)")
        found = [line.split(maxsplit=2) for line in listing if int(line.split()[1]) not in others]
        ports = [port for _, port, _ in found]
        answers = python(stranger.enter, f"for port in {ports}: print(answer_without_token({host!r}, int(port)))")
        for (bound, port, process), answer in zip(found, answers, strict=True):
            print(f"  {host}  {bound}:{port:<6} {process:45} {answer}")
            is_shut &= answer in ("unauthenticated", "closed")
    return is_shut


def python(enter: tuple[str, ...], code: str) -> list[str]:
    command = [*enter, sys.executable, "-c", PROBES + code]
    return subprocess.check_output(command, env={"PATH": os.environ["PATH"]}, text=True).splitlines()


def lose(worker: Machine) -> bool:
    """Unplugs the worker, and says whether all that had been acknowledged is still there, under its own id."""
    before = {identity["id"]: identity["last_seen"]["track"] for identity in items("/v1/identities")}
    worker.unplug()
    lost_s = time.time()
    wait_for("the replicas to move", lambda: len(replicas(psutil.Process())) == 5 and cameras_are_live())
    print(f"Cameras live after {time.time() - lost_s:.0f} s")
    live_s = time.time()
    wait_for("new answers", lambda: answers_since(live_s))
    print(f"New answers after {time.time() - lost_s:.0f} s")
    time.sleep(10)
    missing = [number for number in before if not get(f"/v1/identities/{number}")]
    after = {identity["id"]: identity for identity in items("/v1/identities")}
    new = sorted(after.keys() - before.keys())
    reused = [number for number in after if number <= max(before) and after[number]["first_seen"]["time"] > lost_s]
    print(f"Identities before: {sorted(before)}. Lost: {missing}. New: {new}. Reused: {reused}")
    return not missing and not reused


def main(scene: Path, scratch: Path) -> None:
    os.environ.update(line.split("=") for line in NODE_ENV.read_text().splitlines() if not line.startswith("#"))
    os.environ.update(RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_TMPDIR=str(scratch), REID_CACHE=str(cache_folder()))
    worker = Machine("worker", WORKER)
    start_node(scratch, HOST, "--head", "--port=6379")
    start_node(scratch, WORKER, f"--address={ADDRESS}", enter=worker.enter)
    config, cameras = start_site(scene, scratch)
    subprocess.Popen([*SERVE, config, "--address", ADDRESS])

    def is_on_worker(name: str) -> bool:
        if name in replicas(worker.init):
            return True
        if process := replicas(psutil.Process()).get(name):
            process.kill()
        return False

    wait_for("the cameras", cameras_are_live)
    wait_for("the replicas to land on the worker", lambda: all(map(is_on_worker, ["cameras-0", "association"])))
    person = wait_for("one person in two cameras", lambda: cameras_are_live() and person_in_two_cameras())
    away = replicas(worker.init).keys()
    print(f"On the head: {sorted(replicas(psutil.Process()).keys() - away)}. On the worker: {sorted(away)}")
    print(f"Identity {person['id']}: {person['journey']}\nWhat a stranger gets:")
    is_shut = probe_as_stranger(worker, {cameras.port, REDIS_PORT})
    if not lose(worker) or not is_shut:
        sys.exit("FAILED")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    isolate()
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as temporary:
        main(Path(sys.argv[1]).absolute(), Path(temporary))

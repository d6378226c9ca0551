"""Where the service connects to and what it listens on, from its start to its stop. Needs strace and mediamtx.

usage: python benchmarks/network.py SCENE
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from testbed import HOST, REDIS_PORT, SERVE, isolate, items, start_site, wait_for

from reid_plugin.config import is_loopback
from tests.serving import probes


def main(scene: Path, scratch: Path) -> None:
    config, cameras = start_site(scene, scratch)
    trace = scratch / "trace"
    strace = psutil.Popen([*probes.STRACE, "-o", trace, *SERVE, config], stdout=subprocess.DEVNULL)
    wait_for("an identity", lambda: items("/v1/identities"), 170)

    known = {(HOST, cameras.port): "the cameras", (HOST, REDIS_PORT): "the store"}
    listeners = [found for found in probes.listeners() if found[1] not in (cameras.port, REDIS_PORT)]
    print("Listens:")
    for host, port, process in listeners:
        known[host, port] = process
        print(f"  {host}:{port:<6} {process:40} {probes.answer_without_token(host, port, '/v1/cameras')}")
    datagram_sockets = psutil.net_connections("udp")
    print(f"UDP sockets: {len(datagram_sockets)}")

    strace.children()[0].terminate()
    print(f"Exit code after SIGTERM: {strace.wait(60)}\nConnects or sends to:")
    destinations = sorted(probes.destinations(trace.read_text()))
    for host, port in destinations:
        print(f"  {host}:{port:<6} {known.get((host, port), 'unknown')}")
    strays = [(host, port) for host, port in destinations if (host, port) not in known and not is_loopback(host)]
    if strays or datagram_sockets or not all(is_loopback(host) for host, *_ in listeners):
        sys.exit("FAILED")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    isolate()
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]).absolute(), Path(temporary))

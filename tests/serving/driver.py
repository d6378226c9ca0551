"""A tiny service for test_cluster.py. It prints JSON lines, and runs in a network namespace of its own."""

import json
import logging
import os
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import psutil

from reid_plugin.cluster.connection import joined_cluster, local_cluster
from reid_plugin.config import HttpConfig
from reid_plugin.errors import UserError
from reid_plugin.replay.signals import stop_on_signals
from reid_plugin.serving.ports import close_replica_port
from reid_plugin.serving.starting import WORKER_HOOK, start_http
from tests.serving import probes

HEAD = "192.0.2.1:6379"


def say(**facts):
    print(json.dumps(facts), flush=True)


def deploy():
    from ray import serve

    @serve.deployment(ray_actor_options={"num_cpus": 0})
    class Tiny:
        def __init__(self):
            close_replica_port()
            logging.getLogger("reid_plugin.tiny").warning("a replica's warning")
            print("chatter")

        async def __call__(self):
            return {"niceness": os.nice(0), "home": str(Path.home())}

    start_http(HttpConfig())
    serve.run(Tiny.bind())


def ask():
    with urllib.request.urlopen("http://127.0.0.1:8000", timeout=10) as response:
        return json.load(response)


def local():
    with stop_on_signals() as stop:
        say(pid=os.getpid())
        with local_cluster(WORKER_HOOK):
            if stop.is_set():
                return
            deploy()
            import ray

            children = psutil.Process().children(recursive=True)
            say(
                replica=ask(),
                listeners=[(*found, probes.answer_without_token(*found[:2])) for found in probes.listeners()],
                processes=[child.name() for child in children if child.name() != "sh"],
                token_in_argv=any(os.environ["RAY_AUTH_TOKEN"] in " ".join(child.cmdline()) for child in children),
                folder=ray._private.worker._global_node.temp_dir,
            )
            stop.wait()
            time.sleep(0.5)
            say(replica=ask())


def join(address):
    try:
        with joined_cluster(address, WORKER_HOOK, trusted_network=False):
            deploy()
            assert ask()["niceness"] == os.nice(0)
            start_http(HttpConfig())
            start_http(HttpConfig(port=8001))
    except UserError as error:
        say(error=str(error))


def head():
    """Starts a node off loopback, then runs each line of input as a command in this namespace."""
    host, port = HEAD.split(":")
    subprocess.run(["ip", "address", "add", host, "dev", "lo"], check=True)
    options = ["--node-ip-address", host, "--port", port, "--include-dashboard=false", "--num-cpus=0"]
    subprocess.run([sys.executable, "-m", "ray.scripts.scripts", "start", "--head", *options], check=True, stdout=2)
    for line in sys.stdin:
        environment, *arguments = json.loads(line)
        subprocess.run([sys.executable, "-m", __spec__.name, *arguments], env=os.environ | environment, check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

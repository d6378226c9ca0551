"""Ports, child processes and waiting, for the tests and benchmarks that run real servers."""

import signal
import socket
import subprocess
import time
from contextlib import suppress

import httpx

START_TIMEOUT_S = 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=90, interval_s=0.1, explain=str):
    """The condition's first true value. A service that cannot be reached counts as false.

    After a timeout, `explain` is called for what else the error should say.
    """
    deadline_s = time.monotonic() + timeout_s
    while True:
        with suppress(httpx.HTTPError):
            if value := condition():
                return value
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"{condition} did not come true in {timeout_s} s. {explain()}")
        time.sleep(interval_s)


class Process:
    """It runs in the folder of its log."""

    def __init__(self, command, log):
        self.log = log
        with log.open("ab") as file:
            self.popen = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, cwd=log.parent)

    def wait_until(self, is_ready):
        """If it ends or takes too long instead, it is stopped, and the error holds its log."""
        with suppress(TimeoutError):
            wait_for(lambda: is_ready() or self.popen.poll() is not None, START_TIMEOUT_S, 0.01)
        if not is_ready():
            self.stop()
            raise RuntimeError(f"{self.popen.args[0]} did not start:\n{self.log.read_text()}")

    def pause(self):
        self.popen.send_signal(signal.SIGSTOP)

    def resume(self):
        self.popen.send_signal(signal.SIGCONT)

    def stop(self):
        self.popen.kill()
        self.popen.wait()

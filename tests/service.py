"""Runs `reid-plugin serve` as an operator does, and asks it as a client does."""

import json
import os
import secrets
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.harness import free_port, wait_for


class Service:
    def __init__(self, folder, environment=None, **settings):
        self.folder, self.token = Path(folder), secrets.token_hex()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.log = self.folder / "site.yaml", self.folder / "serve.log"
        self.settings = settings | {"http": {"port": free_port()} | settings.get("http", {})}
        self._environment = {"REID_TOKEN": self.token} | (environment or {})
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{self.settings['http']['port']}",
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=30,
            trust_env=False,
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def configure(self, **settings):
        self.settings |= settings
        self.config.write_text(json.dumps(self.settings, ensure_ascii=False), encoding="utf-8")

    def start(self):
        self.configure()
        command = [sys.executable, "-m", "reid_plugin", "serve", "--config", self.config]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | self._environment, start_new_session=True
            )
        try:
            wait_for(lambda: "Serving at" in self.log.read_text() or self.process.poll() is not None, 400)
        except BaseException:
            self.stop()
            raise
        if self.process.poll() is not None:
            raise RuntimeError(f"The service did not start:\n{self.log.read_text()}")

    def stop(self, how=signal.SIGTERM):
        """Gives the processes that are still there after a while."""
        if self.process.poll() is not None:
            return []
        family = self.processes()
        self.process.send_signal(how)
        self.process.wait(60)
        psutil.wait_procs(family, 15)
        return [process for process in family if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]

    def processes(self):
        driver = psutil.Process(self.process.pid)
        return [driver, *driver.children(recursive=True)]

    def replica(self, deployment):
        return next(process for process in self.processes() if name_of(process) == deployment)

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def cameras(self):
        return {camera["id"]: camera for camera in self.get("/v1/cameras")["items"]}

    def items(self, path):
        page = self.get(path)
        items = page["items"]
        while page["next"] is not None:
            page = self.get(path, cursor=page["next"])
            items += page["items"]
        return items


def name_of(process):
    """A replica's deployment, or else the program or Ray's title for it."""
    with suppress(psutil.Error):
        words = process.cmdline() or [process.name()]
        if words[0].startswith("ray::"):
            return words[0].rpartition(":")[2].partition(".")[0]
        return Path(next((word for word in words if word.endswith(".py")), words[0])).name
    return None


class Listener:
    """Collects a service's events in the background, and resumes after any break."""

    def __init__(self, service):
        self.events, self.notices = [], []
        self._http, self._stopping = service.http, threading.Event()

    def __enter__(self):
        threading.Thread(target=self._listen, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()

    def _listen(self):
        while not self._stopping.wait(0.2):
            headers = {"Last-Event-ID": str(self.events[-1]["id"])} if self.events else {}
            with suppress(httpx.HTTPError), self._http.stream("GET", "/v1/events?after=0", headers=headers) as stream:
                for line in stream.iter_lines():
                    if self._stopping.is_set():
                        return
                    if line.startswith("data:"):
                        event = json.loads(line.removeprefix("data:"))
                        (self.notices if "message" in event else self.events).append(event)

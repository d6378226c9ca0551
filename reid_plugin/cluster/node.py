"""The processes and the folder of a private Ray node. This leans on Ray's internals, which the tests pin."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

FOLDER_PREFIX = "reid-ray-"
MAX_PARENT_BYTES = 20  # A socket's path holds 107 bytes, and the folder and Ray's names below it take the rest.


@contextmanager
def node_folder() -> Iterator[str]:
    """A path inside a folder that only this user can enter. Those of services that were killed are removed first."""
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > MAX_PARENT_BYTES:
        parent = "/tmp"
    for used in Path(parent).glob(f"{FOLDER_PREFIX}*/ray"):
        with suppress(OSError), _locked(used.parent):
            if used.parent.stat().st_uid == os.getuid():
                shutil.rmtree(used.parent)
    with tempfile.TemporaryDirectory(prefix=FOLDER_PREFIX, dir=parent) as folder, _locked(Path(folder)):
        yield f"{folder}/ray"  # Ray opens the folder that it is given to all users.


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def lean_node() -> Iterator[None]:
    """A node that is started in here has only the processes that it needs, and none of them outlives the block."""
    from ray._private import services, utils
    from ray._private.node import Node

    started: list[subprocess.Popen[Any]] = []

    def start_apart(*arguments: Any, **options: Any) -> subprocess.Popen[Any]:
        # A signal to the driver's process group must not end Ray before the service has stopped.
        started.append(leader := subprocess.Popen(*arguments, **options, start_new_session=True))
        # The kernel ends Ray with a killed driver, but the raylet's agents would then try to report that for a minute.
        reaper = ["/bin/sh", "-c", f"read until_the_driver_ends; kill -s KILL -- -{leader.pid} 2>/dev/null"]
        started.append(subprocess.Popen(reaper, stdin=subprocess.PIPE, start_new_session=True))
        return leader

    with ExitStack() as stack:
        stack.callback(_end_sessions, started)
        stack.enter_context(patch.object(services, "ConsolePopen", start_apart))
        # Even with include_dashboard=False the API server runs, and it probes the clouds' metadata addresses.
        for unwanted in ("start_api_server", "start_monitor", "start_log_monitor"):
            stack.enter_context(patch.object(Node, unwanted))
        # The node's agent then starts as in a minimal install: no jobs API, no exporter and no port.
        stack.enter_context(patch.object(utils, "get_dashboard_dependency_error", ImportError))
        yield


def _end_sessions(leaders: list[subprocess.Popen[Any]]) -> None:
    sessions = {leader.pid for leader in leaders}
    members = []
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.getsid(process.pid) in sessions:
                process.kill()
                members.append(process)
    for leader in leaders:
        leader.communicate()
    psutil.wait_procs(members, timeout=2)

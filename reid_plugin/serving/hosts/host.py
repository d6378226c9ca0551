"""What the replicas have in common."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import cv2
from ray.serve.handle import DeploymentHandle
from threadpoolctl import threadpool_limits

from reid_plugin.errors import UserError
from reid_plugin.live.threads import Crew
from reid_plugin.site import ConflictError, UnavailableError

Handle = DeploymentHandle[Any]

MAX_CALLS = 32
"""At once in one replica."""


class Host:
    """Serves the methods of `part` to `Remote`."""

    part: Any

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(MAX_CALLS, "call")
        cv2.setNumThreads(1)  # The cameras and the batches fill the cores.
        threadpool_limits(1)
        sys.setswitchinterval(0.001)  # A core idles while its network's thread waits for the interpreter.

    async def call(self, method: str, *arguments: object, **options: object) -> object:
        work = partial(getattr(self.part, method), *arguments, **options)
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        except (ConflictError, UnavailableError, UserError) as error:
            return error  # If it were raised, Serve would log a traceback for every call of an outage.


def check_crews(*crews: Crew) -> None:
    """Serve takes a replica whose background work has died for healthy, unless this raises."""
    if any(crew.has_crashed for crew in crews):
        raise RuntimeError("Some background work has crashed. The log has the cause.")

"""Rations the cameras' pictures, so that a roomful of viewers costs tracking no more than one."""

import asyncio
import time
from functools import partial

from reid_plugin.api.lanes import Lane
from reid_plugin.records import folded_name
from reid_plugin.site import Site, UnavailableError, View

PER_SECOND = 10
MAX_WAITING = 30
TIMEOUT_S = 5.0


class Views:
    """Pictures are made in turns, and all who wait for the same one share it. None is kept."""

    def __init__(self, site: Site) -> None:
        self._site, self._lane = site, Lane("The camera", threads=4, backlog=MAX_WAITING, timeout_s=TIMEOUT_S)
        self._waiting: dict[tuple[str, int], asyncio.Task[View | None]] = {}
        self._turn_s = 0.0

    async def get(self, camera: str, side_px: int) -> View | None:
        key = folded_name(camera), side_px
        if key not in self._waiting:
            if len(self._waiting) >= MAX_WAITING:
                raise UnavailableError(f"{MAX_WAITING} pictures are waiting to be made. Watch fewer cameras at once.")
            self._waiting[key] = asyncio.create_task(self._take_turn(camera, side_px))
            self._waiting[key].add_done_callback(lambda _: self._waiting.pop(key))
        return await asyncio.shield(self._waiting[key])

    async def _take_turn(self, camera: str, side_px: int) -> View | None:
        now_s = time.monotonic()
        self._turn_s = max(self._turn_s + 1 / PER_SECOND, now_s)
        await asyncio.sleep(self._turn_s - now_s)
        return await self._lane.run(partial(self._site.view, camera, side_px))

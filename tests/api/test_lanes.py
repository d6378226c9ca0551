import asyncio
import threading

import pytest

from reid_plugin.api.lanes import Lane
from reid_plugin.site import UnavailableError


def test_work_that_timed_out_keeps_its_thread_and_work_that_waited_never_runs():
    release, ran = threading.Event(), []

    async def scenario():
        lane = Lane("The store", threads=1, backlog=1, timeout_s=0.05)
        for work in (lambda: release.wait(30), *[lambda: ran.append("abandoned")] * 3):
            with pytest.raises(UnavailableError, match="did not answer"):
                await lane.run(work)
        release.set()
        while not ran:
            await asyncio.gather(lane.run(lambda: ran.append("later")), return_exceptions=True)

    asyncio.run(scenario())
    assert set(ran) == {"later"}

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from reid_plugin.live.stage import MAX_BATCH, MAX_QUEUED, Stage
from reid_plugin.site import UnavailableError
from tests.service import wait_for


@pytest.fixture
def held():
    """A stage that doubles numbers once it is let go, and is busy with the number 0 until then."""
    release, batches = threading.Event(), []

    def run(batch):
        batches.append(batch)
        release.wait(30)
        return [2 * number for number in batch]

    stage = Stage("doubler", run, callers=1)
    with ThreadPoolExecutor(8) as cameras:
        cameras.submit(stage, [0])
        wait_for(lambda: batches)
        yield stage, cameras, release, batches
        release.set()
    stage.crew.stop()


def test_the_work_of_several_cameras_goes_in_one_call(held):
    stage, cameras, release, batches = held
    results = [cameras.submit(stage, [number, number + 10]) for number in (1, 2, 3)]
    wait_for(lambda: stage.status(0).queued == 6)
    release.set()
    assert [result.result() for result in results] == [[2, 22], [4, 24], [6, 26]]
    assert list(map(len, batches)) == [1, 6]


def test_a_full_queue_refuses_at_once_and_counts_it(held):
    stage, cameras, release, batches = held
    waiting = cameras.submit(stage, range(MAX_QUEUED - 1))
    wait_for(lambda: stage.status(0).queued == MAX_QUEUED - 1)
    with pytest.raises(UnavailableError, match="overloaded"):
        stage([-1, -2])
    release.set()
    assert (len(waiting.result()), stage.status(0).shed) == (MAX_QUEUED - 1, 2)
    assert max(map(len, batches)) == MAX_BATCH
    assert min(map(min, batches)) == 0

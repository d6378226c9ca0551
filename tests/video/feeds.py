"""Waits for a feed, with deadlines that only a fault reaches."""

import time
from contextlib import closing

from reid_plugin.config import CameraConfig
from reid_plugin.video.feed import Feed
from tests.harness import wait_for

DEADLINE_S = 40


def watching(source, wanted=lambda _: True, **settings):
    return closing(Feed(CameraConfig(source=str(source), **settings), wanted))


def status_when(feed, condition):
    return wait_for(lambda: condition(status := feed.status()) and status, DEADLINE_S, 0.005, feed.status)


def problem_of(feed):
    return status_when(feed, lambda status: status.problem).problem


def frames_until(feed, condition):
    """Up to and including the first that meets the condition."""
    frames, deadline_s = [], time.monotonic() + DEADLINE_S
    while not (frames and condition(frames[-1])):
        assert time.monotonic() < deadline_s, feed.status()
        frames += filter(None, [feed.take(1)])
    return frames


def next_frames(feed, count):
    return [frames_until(feed, bool)[0] for _ in range(count)]

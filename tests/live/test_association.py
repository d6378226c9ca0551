"""A live association publishes settled assignments by the wall clock, without a flush."""

import time
from contextlib import ExitStack, closing
from itertools import count

import numpy as np

from reid_plugin.live import association as association_module
from reid_plugin.live.association import Association
from reid_plugin.live.pairs import Loaded, PairsInUse
from reid_plugin.records import POINT, TrackKey, Tracklet
from reid_plugin.vision.describer import Comparison

MAX_DELAY_S = 8.0
"""The delay is about 3 s. The rest is for a loaded machine."""


def make_update(camera, person, time_s, **fields):
    points = np.array([(0, time_s - 0.5, (0, 0, 40, 100), 0.9), (1, time_s, (0, 0, 40, 100), 0.9)], POINT)
    embedding = np.eye(1, 256, person, np.float32)[0]
    return time_s, [Tracklet(TrackKey(camera, "run", 1), points, embedding, 8, **fields)]


def test_ended_tracklet_is_published_within_seconds_whatever_other_cameras_send(monkeypatch):
    """The scenarios run together, since each takes seconds of wall time."""
    monkeypatch.setattr(association_module, "TICK_S", 0.1)
    steps = count()
    other_updates = {
        "nothing": lambda step: [],
        "a person": lambda step: [make_update("yard", 2, 100 + step / 20)],
        "a person on a stopped clock": lambda step: [make_update("yard", 2, 50)],
        "a static figure": lambda step: [make_update("yard", 2, 100 + step / 20, is_static=True)],
    }
    with ExitStack() as stack:
        associations = {}
        for scenario in other_updates:
            pairs = PairsInUse(Loaded(None, None, Comparison(0, None), 0))
            associations[scenario] = stack.enter_context(closing(Association(":memory:", "synthetic", None, pairs)))
            associations[scenario].update([make_update("lobby", 1, 100, ended=True)])

        def list_lobby_events():
            kinds = {}
            for scenario, association in associations.items():
                events = association.read(lambda store: store.events(0))
                kinds[scenario] = [event.kind for _, event in events if event.key.camera == "lobby"]
            return kinds

        assert not any(list_lobby_events().values())
        deadline_s = time.monotonic() + MAX_DELAY_S
        while time.monotonic() < deadline_s and not all(list_lobby_events().values()):
            step = next(steps)
            for scenario, association in associations.items():
                if updates := other_updates[scenario](step):
                    association.update(updates)
            time.sleep(0.05)
        assert list_lobby_events() == {scenario: ["new", "identified", "entered"] for scenario in associations}

"""Sets some mined people aside, and judges every way of comparing by how well it finds them again."""

from dataclasses import dataclass

import numpy as np

from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.metric.selection import SURE_ERRORS
from reid_plugin.metric.validation import Outcome
from reid_plugin.metric.views import HELD_OUT_EACH, HELD_OUT_PICTURES, Views, numbered
from reid_plugin.mining.traces import Traces
from reid_plugin.records import Bools, Ints

HELD_OUT_SHARE = 0.2
MIN_HELD_OUT = 15


@dataclass(frozen=True, eq=False)
class Verdict:
    """On the held-out people."""

    current: Outcome
    learned: Outcome
    lost: tuple[str, ...] = ()
    """The cameras that the current metrics know and the learned do not, on which nobody was judged."""

    @property
    def is_better(self) -> bool:
        return not self.lost and self.learned.beats(self.current, SURE_ERRORS)


@dataclass(frozen=True, eq=False)
class Guard:
    """Its people were linked by the current way of comparing, so what is learned starts at a disadvantage."""

    held: Bools
    """For each trace."""
    views: Views

    @classmethod
    def of(cls, traces: Traces, people: Ints, among: Bools | bool = True) -> Guard:
        crossing = np.unique(people[crosses_cameras(traces, people) & among])
        count = max(round(HELD_OUT_SHARE * len(crossing)), MIN_HELD_OUT)
        held = np.isin(people, np.random.default_rng(0).permutation(crossing)[:count])
        return cls(held, views_of(traces, people, held).thinned(HELD_OUT_PICTURES, HELD_OUT_EACH))

    @property
    def people(self) -> int:
        return self.views.matched_people()

    def outcome(self, traces: Traces, metrics: PairMetrics | None, described: Descriptions | None = None) -> Outcome:
        """`described` has other vectors for the rows of `views`."""
        described = described or traces.descriptions[self.views.rows]
        return Outcome.of(traces.likeness(described, self.views.cameras, metrics), self.views)


def crosses_cameras(traces: Traces, people: Ints) -> Bools:
    """For each trace, whether its person was found in another camera too."""
    firsts = np.unique(numbered(people, traces.trace_cameras), return_index=True)[1]
    crosses: Bools = np.bincount(people[firsts])[people] > 1
    return crosses


def views_of(traces: Traces, people: Ints, kept: Bools) -> Views:
    """The tracklets of some traces."""
    rows = np.flatnonzero(kept[traces.numbers])
    cameras = traces.cameras[rows]
    return Views(traces.descriptions.body[rows], numbered(people[traces.numbers[rows]]), cameras, cameras, rows)

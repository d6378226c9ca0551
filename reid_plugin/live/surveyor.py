"""Keeps learning a running site's topology from the latest people in its store."""

import logging
import math
import time

from reid_plugin.mining.survey import survey
from reid_plugin.mining.traces import latest_tracklets
from reid_plugin.stores.contract import Store, erased_since
from reid_plugin.topology import UNKNOWN, Topology
from reid_plugin.vision.describer import Comparison

log = logging.getLogger(__name__)

MAX_TRACKLETS = 5000
MIN_REST_S = 60.0
BUSY_SHARE = 0.02
"""Of one core."""


class Surveyor:
    """Each round mines the store anew, and keeps no link. An erasure drops even what the links have taught."""

    def __init__(self) -> None:
        self.gained = UNKNOWN
        self._due_s, self._revision = -math.inf, 0
        self._audited = 0

    def topology(self, by: Comparison) -> Topology:
        return by.stated.over(self.gained.over(by.learned))

    def forget_erased(self, store: Store) -> bool:
        """Drops all that was learned if anybody has been erased since the last call, and tells whether it did."""
        erased, self._audited = erased_since(store, self._audited)
        if erased:
            self.gained = UNKNOWN
        return bool(erased)

    def learn(self, store: Store, by: Comparison) -> bool:
        """Does a round if one is due and the store has changed. Tells whether what is learned has changed."""
        began_s = time.monotonic()
        if began_s < self._due_s or (revision := store.head().revision) == self._revision:
            return False
        tracklets, gained = latest_tracklets(store, MAX_TRACKLETS), UNKNOWN
        try:
            gained = survey(tracklets, by.metrics, self.topology(by)).gained
        except Exception:  # Matching does not need it, and a restarted replica would meet the same data.
            log.exception("A round of learning the topology has failed.")
        self.gained = gained.over(self.gained)
        self._due_s, self._revision = began_s + max(MIN_REST_S, (time.monotonic() - began_s) / BUSY_SHARE), revision
        return bool(gained)

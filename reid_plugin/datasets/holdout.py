"""Holds whole identities out of training, to be scored on."""

import numpy as np

from reid_plugin.datasets.dataset import Fold, Pictures, Trial
from reid_plugin.datasets.draws import drawn_rows, shuffled_people
from reid_plugin.datasets.protocols import grouped, matched, usual_protocols
from reid_plugin.errors import UserError
from reid_plugin.records import Ints

MIN_PEOPLE = 2
QUERIES_PER_GROUP = 3


def held_out(pictures: Pictures, rows: Ints, share: float = 0.2, seed: int = 0) -> Fold:
    """Holds out `share` of the people in `rows`, and at least two, from among those who can be matched.

    All their pictures are the gallery. Up to three for each person, camera and outfit are also queries, and never
    match themselves. Matches must cross cameras, unless fewer than two people do.
    """
    identities = pictures.identities[rows]
    people = len(np.unique(identities))
    view = pictures.cameras
    if view is None or len(_matchable(pictures, rows, view)) < MIN_PEOPLE:
        view = np.arange(len(pictures.paths))
    candidates = _matchable(pictures, rows, view)
    if len(candidates) < MIN_PEOPLE or people < 2 * MIN_PEOPLE:
        raise UserError(
            f"Too few people to hold some out for scoring: {people}, of whom {len(candidates)} with more than one "
            f"picture. Give at least {2 * MIN_PEOPLE}, with several pictures of each."
        )
    # Where few people cross cameras, training needs some of them too.
    count = max(MIN_PEOPLE, min(round(share * people), people - MIN_PEOPLE, round(max(share, 0.5) * len(candidates))))
    held = np.isin(identities, shuffled_people(pictures, candidates, seed)[:count])
    groups = grouped(pictures.identities, pictures.cameras, pictures.outfits)
    trial = Trial(drawn_rows(pictures, rows[held], groups, QUERIES_PER_GROUP, seed), rows[held])
    return Fold(rows[~held], usual_protocols(pictures, trial, view))


def _matchable(pictures: Pictures, rows: Ints, view: Ints) -> Ints:
    return np.unique(pictures.identities[rows[matched(pictures, Trial(rows, rows), (view,))]])

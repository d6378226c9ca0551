"""One part's labelled vectors, as the fits see them, and the people who are held out of each."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from reid_plugin.metric.space import Space
from reid_plugin.records import Bools, Floats, Ints

FOLDS = 4
HELD_OUT_PICTURES, HELD_OUT_EACH = 1600, 3


@dataclass(frozen=True, eq=False)
class Views:
    vectors: Floats
    people: Ints
    cameras: Ints
    sights: Ints
    """Two pictures of one person are a match if they differ in this: the camera, or else the picture itself."""
    rows: Ints
    """Of the samples."""

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, kept: Ints | Bools) -> Views:
        return Views(self.vectors[kept], self.people[kept], self.cameras[kept], self.sights[kept], self.rows[kept])

    def as_vectors(self, vectors: Floats) -> Views:
        return replace(self, vectors=vectors)

    def reduced(self, space: Space) -> Floats:
        return space.reduced(self.vectors, space.means[self.cameras])

    def likeness(self, space: Space) -> Floats:
        """Of all against all."""
        reduced = self.reduced(space)
        return space.likeness(reduced, self.cameras, reduced, self.cameras)

    def of_cameras(self, pair: tuple[int, int] | None) -> Views:
        return self[np.isin(self.cameras, pair)] if pair else self

    def matched_people(self) -> int:
        return int(self._have_matches().sum())

    def dealt(self) -> Views:
        """With the people numbered at random, those who have a match first, so that each fold gets its share."""
        have_matches = self._have_matches()
        order = np.lexsort([np.random.default_rng(0).random(len(have_matches)), ~have_matches])
        return replace(self, people=np.argsort(order)[self.people])

    def of_fold(self, fold: int) -> Views:
        return self[self.people % FOLDS == fold]

    def without_fold(self, fold: int) -> Views:
        return self[self.people % FOLDS != fold]

    def sample_of_fold(self, fold: int) -> Views:
        """Few enough to compare all with all."""
        return self.of_fold(fold).thinned(HELD_OUT_PICTURES, HELD_OUT_EACH)

    def _have_matches(self) -> Bools:
        firsts = np.unique(numbered(self.people, self.sights), return_index=True)[1]
        return np.bincount(self.people[firsts]) > 1

    def thinned(self, most: int, each: int) -> Views:
        """At most `each` pictures of a person in a camera, of as many people as `most` allows.

        Those who have a match go first.
        """
        shuffled = np.random.default_rng(0).permutation(len(self))
        groups = numbered(self.people, self.cameras)[shuffled]
        order = np.argsort(groups, kind="stable")
        kept = shuffled[order[np.arange(len(order)) - np.searchsorted(groups[order], groups[order]) < each]]
        if len(kept) > most:
            kept = kept[np.argsort(~self._have_matches()[self.people[kept]], kind="stable")]
            kept = kept[:most][(self.people[kept[:most]] != self.people[kept[most]]) | (np.arange(most) < each)]
        return self[kept]

    def links(self) -> tuple[Floats, Floats]:
        """For the graph of matches, in which every picture has the same say: its (n, 1) degrees, and A X."""
        people, sights = members(numbered(self.people)), members(numbered(self.people, self.sights))

        def over_matches(values: Floats) -> Floats:
            sums: Floats = people.T @ (people @ values) - sights.T @ (sights @ values)
            return sums

        counts = over_matches(np.ones((len(self), 1), np.float32))
        shares = 1 / np.maximum(counts, 1)
        degrees = (shares * counts + over_matches(shares)) / 2
        return degrees, (shares * over_matches(self.vectors) + over_matches(shares * self.vectors)) / 2


def numbered(*columns: Ints) -> Ints:
    """Numbers the distinct rows of some columns from 0, in their order."""
    return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()


def members(groups: Ints, count: int | None = None) -> sparse.csr_array:
    """(groups, n): times a matrix, it sums each group's rows."""
    shape = (count or int(groups.max()) + 1, len(groups))
    return sparse.csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))), shape)

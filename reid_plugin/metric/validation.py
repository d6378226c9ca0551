"""Cross-validation on identities: how well held-out people are matched, and whether a gain is more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reid_plugin.metric.reports import Accuracy
from reid_plugin.metric.views import Views, numbered
from reid_plugin.records import Floats, Ints


@dataclass(frozen=True, eq=False)
class Outcome:
    """How each query fared."""

    people: Ints
    firsts: Floats
    precisions: Floats

    @classmethod
    def of(cls, scores: Floats, views: Views, *, across: bool = False) -> Outcome:
        """From (n, n) scores of all against all. With `across`, a query looks only in the other cameras."""
        queries = np.unique(numbered(views.people, views.sights), return_index=True)[1]
        same, apart = views.people[queries, None] == views.people, views.sights[queries, None] != views.sights
        strangers = np.sort(np.where(~same & (apart | (not across)), -scores[queries], np.inf))
        outcomes = []
        for query, matches, ahead in zip(queries, same & apart, strangers, strict=True):
            if count := matches.sum():
                found = np.arange(1, count + 1)
                places = found + ahead.searchsorted(np.sort(-scores[query, matches]), side="right")
                outcomes.append((views.people[query], places[0] == 1, (found / places).sum() / count))
        people, firsts, precisions = np.array(outcomes).reshape(-1, 3).T
        return cls(people.astype(int), firsts, precisions)

    @classmethod
    def total(cls, parts: Sequence[Outcome]) -> Outcome:
        return cls(*map(np.concatenate, zip(*(vars(each).values() for each in parts), strict=True)))

    @property
    def accuracy(self) -> Accuracy:
        return Accuracy(100 * float(self.firsts.mean()), 100 * float(self.precisions.mean()))

    def beats(self, other: Outcome, errors: float) -> bool:
        """Whether its mAP is higher by this many standard errors. One person's queries rise and fall together."""
        gains = self.precisions - other.precisions
        error = np.linalg.norm(np.bincount(self.people, gains - gains.mean())) / len(gains)
        return bool(gains.mean() > errors * error + 1e-6)

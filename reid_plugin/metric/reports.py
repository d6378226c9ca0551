"""What a fit found, on people who were held out of it."""

from collections.abc import Mapping
from dataclasses import dataclass

from reid_plugin.records import Floats


@dataclass(frozen=True)
class Accuracy:
    """In percent."""

    rank1: float
    map: float


@dataclass(frozen=True)
class Step:
    """One of the things that `auto` tries."""

    name: str
    setting: str | None
    """The best of those tried, in words. None if the step did not help, and was left out."""
    gain: float
    """In points of mAP, over the steps before it."""


@dataclass(frozen=True, eq=False)
class Spreads:
    """How scores are spread: (n + 1,) edges, and the (n,) shares of each kind of comparison that fall between them."""

    edges: Floats
    same: Floats
    strangers: Floats
    threshold: float
    """The score that one stranger in a hundred reaches."""
    matched: float
    """Percent of one person's comparisons that reach it."""


@dataclass(frozen=True, eq=False)
class PairReport:
    cameras: tuple[str, str] | None
    """None for the site's own metric."""
    people: int
    """Those whom both cameras saw."""
    pictures: int
    own_share: float
    """From 0, for a pair that uses the site's metric, to 1."""
    cosine: Accuracy
    site: Accuracy
    fitted: Accuracy
    """With `cosine` and `site`, on the same held-out people."""
    cosine_spreads: Spreads
    fitted_spreads: Spreads
    trust: Mapping[str, float]
    """Each body part's share of JIRW's feature weights. Empty for vectors that have no parts."""


@dataclass(frozen=True, eq=False)
class Report:
    steps: tuple[Step, ...]
    site: PairReport
    pairs: tuple[PairReport, ...]
    """Those with enough people in common to be measured. All other pairs use the site's metric."""
    notes: tuple[str, ...] = ()

"""A data set in memory: one table of pictures, and lists of its rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reid_plugin.records import Floats, Ints


@dataclass(frozen=True, eq=False)
class Pictures:
    """One row per picture. Numbers count from 0 in the sorted order of the names, so all machines agree on them."""

    paths: tuple[Path, ...]
    """Absolute."""
    identities: Ints
    identity_names: tuple[str, ...]
    cameras: Ints | None = None
    camera_names: tuple[str, ...] = ()
    outfits: Ints | None = None
    """Comparable only within one identity."""
    lines: Ints | None = None
    """Where a CSV file lists each picture, from 1."""
    sequences: Ints | None = None
    """The recording that each picture is from. Earlier ones have lower numbers."""
    frames: Floats | None = None
    """When in its recording."""

    def where(self, row: int) -> str:
        """The picture, as a message names it."""
        return f"{self.paths[row]}" + ("" if self.lines is None else f" (line {self.lines[row]})")


@dataclass(frozen=True, eq=False)
class Trial:
    """The rows that are asked for, and those that are searched. A query without a match is to be skipped."""

    query: Ints
    gallery: Ints


@dataclass(frozen=True, eq=False)
class Protocol:
    """A way of scoring, such as `standard` or `cloth-changing`. Its score is the mean of its trials'."""

    name: str
    trials: tuple[Trial, ...]
    ignored: tuple[Ints, ...] = ()
    """Columns of the table. A gallery picture of the query's person is left out if it equals the query in any."""


@dataclass(frozen=True, eq=False)
class Fold:
    """The rows to learn from, and protocols on other people. The first protocol is the data set's usual one."""

    train: Ints
    protocols: tuple[Protocol, ...]

    @property
    def tested(self) -> Ints:
        """The rows that any protocol needs, in order."""
        trials = [trial for protocol in self.protocols for trial in protocol.trials]
        return np.unique(np.concatenate([rows for trial in trials for rows in (trial.query, trial.gallery)]))


@dataclass(frozen=True, eq=False)
class DataSet:
    name: str
    root: Path
    pictures: Pictures
    folds: tuple[Fold, ...]
    """Ten for VIPeR and iLIDS, and one for the others."""
    notes: tuple[str, ...] = ()
    """What the user should hear of, such as people held out or queries without a match."""
    distractor: str | None = None
    """The name of an identity whose pictures are not of one person, but of anything."""

    def of_people(self, rows: Ints) -> Ints:
        """Those of `rows` that are not distractors."""
        is_person = np.array([name != self.distractor for name in self.pictures.identity_names])
        return np.extract(is_person[self.pictures.identities[rows]], rows)

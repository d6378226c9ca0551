"""How IRANet compares people whose heads may be hidden (section 3.6 of its paper)."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reid_plugin.records import Floats, Ints

Compared = Literal["both", "body", "head"]
Part = Literal["body", "head"]
PARTS: tuple[Part, ...] = ("body", "head")
PAPERS_HEAD_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Descriptions:
    """A unit vector for each picture's body, and one for its head, which is all zeros where none was found."""

    body: Floats
    head: Floats | None = None

    def __getitem__(self, rows: Ints | slice) -> Descriptions:
        return Descriptions(self.body[rows], None if self.head is None else self.head[rows])

    def packed(self) -> Floats:
        """One row for each picture: the body alone, or the body, the head, and 1 if that was found or else 0.

        So a weighted mean of rows also holds the share of the weight that had a head. Stores keep such means.
        """
        if self.head is None:
            return self.body
        return np.column_stack([self.body, self.head, self.head.any(axis=1)])


def unpacked(mean: Floats, weight: float) -> dict[Part, tuple[Floats, float]]:
    """From a weighted mean of packed rows, each part that was seen: its own mean, and the weight that showed it.

    Every embedder's vectors have an even length, so an odd one tells of heads.
    """
    width, has_heads = divmod(len(mean), 2)
    if not has_heads:
        return {"body": (mean, weight)}
    parts: dict[Part, tuple[Floats, float]] = {"body": (mean[:width], weight)}
    if share := float(mean[-1]):
        parts["head"] = mean[width:-1] / share, weight * share
    return parts


def similarities(
    a: Descriptions, b: Descriptions, compared: Compared = "both", head_weight: float = PAPERS_HEAD_WEIGHT
) -> Floats:
    """(len(a), len(b)) cosines of body and head joined, or of the bodies alone where either head is missing.

    Joining them with equal weight is the paper's way. By `head` alone, a pair that lacks one gets -1.
    """
    if a.head is None or b.head is None or compared == "body":
        return a.body @ b.body.T
    has_heads = a.head.any(axis=1, keepdims=True) & b.head.any(axis=1)
    heads = a.head @ b.head.T
    if compared == "head":
        return np.where(has_heads, heads, -1)
    bodies = a.body @ b.body.T
    # A mean of two cosines spreads less than one, so unscaled, headless strangers would crowd the top of a ranking.
    spread = math.hypot(head_weight, 1 - head_weight)
    return np.where(has_heads, bodies + head_weight * (heads - bodies), spread * bodies)

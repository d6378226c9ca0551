"""A site's fitted metrics: what a bundle stores, and what the engine and the evaluation compare with."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property

import numpy as np

from reid_plugin.metric.descriptions import PARTS, Compared, Descriptions, Part
from reid_plugin.metric.evidence import ONE_CROP, Curve
from reid_plugin.metric.space import OTHER_CAMERA, Side, Space
from reid_plugin.records import Floats, Ints, folded_name

RATES = np.geomspace(1e-4, 0.5, 38)
"""The false match rates whose thresholds are stored."""
ARRAYS = ("means", "reduction", "offsets", "gains")


@dataclass(frozen=True, eq=False)
class PairMetrics:
    cameras: tuple[str, ...]
    """Empty for one metric that serves any site."""
    spaces: Mapping[Part, Space]
    head_weight: float
    """How much of the head's evidence is added to the body's."""
    thresholds: Floats = field(default_factory=lambda: np.full(len(RATES), np.nan))
    """For each of `RATES`."""

    @property
    def own_pairs(self) -> tuple[tuple[str, str], ...]:
        pairs = {(a, b) for space in self.spaces.values() for a, b in space.pairs if a < b}
        return tuple((self.cameras[a], self.cameras[b]) for a, b in sorted(pairs))

    def place(self, camera: str) -> int:
        return self._places.get(folded_name(camera), OTHER_CAMERA)

    def knows(self, camera: str) -> bool:
        return self.place(camera) != OTHER_CAMERA

    @cached_property
    def _places(self) -> dict[str, int]:
        return {folded_name(camera): place for place, camera in enumerate(self.cameras)}

    def similarities(
        self, a: Descriptions, cameras_a: Ints, b: Descriptions, cameras_b: Ints, compared: Compared = "both"
    ) -> Floats:
        """(len(a), len(b)) log-likelihood ratios of "one person" against "two". A hidden head adds nothing."""

        def evidence(part: Part, of_a: Floats, of_b: Floats) -> Floats:
            space = self.spaces[part]
            of_a, of_b = space.reduced(of_a, space.means[cameras_a]), space.reduced(of_b, space.means[cameras_b])
            return space.curve.evidence(space.likeness(of_a, cameras_a, of_b, cameras_b), ONE_CROP, ONE_CROP)

        if a.head is None or b.head is None or compared == "body" or "head" not in self.spaces:
            return evidence("body", a.body, b.body)
        heads, has_heads = evidence("head", a.head, b.head), a.head.any(axis=1, keepdims=True) & b.head.any(axis=1)
        if compared == "head":
            return np.where(has_heads, heads, -np.inf)
        return evidence("body", a.body, b.body) + np.float32(self.head_weight) * heads * has_heads

    def threshold(self, false_match_rate: float) -> float:
        """The similarity that this share of strangers reach, in any pair."""
        if not RATES[0] <= false_match_rate <= RATES[-1]:
            raise ValueError(f"The rate is {false_match_rate:g}. Ask for one from {RATES[0]:g} to {RATES[-1]:g}.")
        return float(np.interp(np.log(false_match_rate), np.log(RATES), self.thresholds))

    def tensors(self) -> dict[str, Floats]:
        """Bundles keep these, so their names and meanings are part of that format. `settings[1]` is unused."""
        tensors = {"settings": np.array([self.head_weight, 0]), "thresholds": self.thresholds}
        for part, space in self.spaces.items():
            tensors |= {f"{part}.{name}": getattr(space, name) for name in ARRAYS}
            tensors[f"{part}.curve"] = np.array(astuple(space.curve))
            sides = {"site": space.site} | {f"pairs.{a}.{b}": side for (a, b), side in space.pairs.items()}
            tensors |= {f"{part}.{name}": np.vstack(side) for name, side in sides.items()}
        return {name: np.ascontiguousarray(tensor, np.float32) for name, tensor in tensors.items()}

    @classmethod
    def from_tensors(cls, cameras: Sequence[str], tensors: Mapping[str, Floats]) -> PairMetrics:
        if broken := [name for name, tensor in tensors.items() if not np.isfinite(tensor).all()]:
            raise ValueError(f"{broken[0]} is not finite")
        parts = [part for part in PARTS if part == "body" or f"{part}.means" in tensors]
        spaces = {part: _space(tensors, part, len(cameras)) for part in parts}
        head_weight = float(_shaped(tensors, "settings", 2)[0])
        return cls(tuple(cameras), spaces, head_weight, _shaped(tensors, "thresholds", len(RATES)))


def _space(tensors: Mapping[str, Floats], part: Part, cameras: int) -> Space:
    means = _shaped(tensors, f"{part}.means", cameras + 1, None)
    reduction = _shaped(tensors, f"{part}.reduction", means.shape[1], None)

    def side(name: str, width: int | None = None) -> Side:
        """Its last row has the pulls."""
        rows = _shaped(tensors, f"{part}.{name}", reduction.shape[1] + 1, width)
        return Side(rows[:-1], rows[-1])

    offsets, gains = (_shaped(tensors, f"{part}.{name}", cameras + 1, cameras + 1) for name in ("offsets", "gains"))
    pairs = {}
    for name in (name for name in tensors if name.startswith(f"{part}.pairs.")):
        a, b = map(int, name.split(".")[2:])
        if not (0 <= a < cameras and 0 <= b < cameras):
            raise ValueError(f"{name} is for a camera that is not listed")
        pairs[b, a] = side(f"pairs.{b}.{a}", len(side(f"pairs.{a}.{b}").pulls))
    curve = Curve(*_shaped(tensors, f"{part}.curve", len(astuple(Curve()))).tolist())
    return Space(means, reduction, side("site"), offsets, gains, pairs, curve)


def _shaped(tensors: Mapping[str, Floats], name: str, *shape: int | None) -> Floats:
    """None stands for any length."""
    if name not in tensors:
        raise ValueError(f"{name} is missing")
    found = tensors[name].shape
    if len(found) != len(shape) or any(wanted not in (None, each) for wanted, each in zip(shape, found, strict=True)):
        raise ValueError(f"{name} has the shape {found}")
    return tensors[name]

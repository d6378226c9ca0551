"""All that was learned of a site, and how to say it."""

from collections.abc import Iterator
from dataclasses import dataclass

from reid_plugin.learning.looks import Candidate, Looks
from reid_plugin.learning.metrics import MIN_CAMERA_PEOPLE, MIN_PEOPLE
from reid_plugin.mining.overlaps import MAX_OFFSET_S
from reid_plugin.mining.routes import MIN_WALKS
from reid_plugin.mining.survey import Survey
from reid_plugin.outputs.names import listed
from reid_plugin.records import folded_name
from reid_plugin.topology import Topology

MAX_LINES = 12
CLOCKS_AGREE_S = 0.15


@dataclass(frozen=True, eq=False)
class Lesson:
    cameras: tuple[str, ...]
    """Those that saw anybody."""
    tracklets: int
    survey: Survey
    topology: Topology
    """What was gained, over what was known."""
    looks: Looks

    @property
    def is_adopted(self) -> bool:
        return bool(self.survey.gained or self.looks.adopted)

    def findings(self) -> list[str]:
        """On the topology. Its page has any that are left out here."""
        gained, lines = self.survey.gained, []
        for overlap in gained.overlaps:
            (first, second), offset_s = overlap.cameras, overlap.clock_offset_s
            clocks = f"The clock of {second} is {abs(offset_s):.2f} s {'ahead' if offset_s > 0 else 'behind'}."
            clocks = clocks if abs(offset_s) > CLOCKS_AGREE_S else "Their clocks agree."
            lines.append(f"{first} and {second} overlap: feet are mapped to {overlap.error:.2f} body heights. {clocks}")
        lines += [f"From {each.cameras[0]} to {each.cameras[1]} takes {each.travel_s:g} s." for each in gained.routes]
        lines += [f"{first} and {second} show no one at once." for first, second in gained.apart]
        more = len(lines) - MAX_LINES
        return [*lines[:MAX_LINES], f"The page has {more} more."] if more > 1 else lines

    def trials(self) -> list[tuple[str, Candidate]]:
        named = ("Pair metrics", self.looks.metrics), ("Fine-tuned embedder", self.looks.tuned)
        return [(name, candidate) for name, candidate in named if candidate]

    def missing(self) -> Iterator[str]:
        """What more footage, or other footage, would add."""
        if len(self.cameras) < 2:
            saw = f"Only {listed(self.cameras)} saw anybody" if self.cameras else "No camera saw anybody"
            yield f"{saw}. Learning needs footage of the same people in two cameras or more."
            return
        tied = {folded_name(camera) for pair in self.topology.neighbours for camera in pair}
        if alone := [camera for camera in self.cameras if folded_name(camera) not in tied]:
            yield (
                f"No overlap or route was found for {listed(alone)}. An overlap needs about four people who walk "
                f"around in both views, with clocks within {MAX_OFFSET_S:g} s. "
                f"A route needs {MIN_WALKS} recognised walks."
            )
        if self.looks.metrics and (lost := self.looks.metrics.verdict.lost):
            yield (
                f"The current pair metrics stay, as they also know {listed(lost)}, of which this footage has too "
                "little. Add some or, if those cameras are gone, learn without the current bundle."
            )
        if self.looks.metrics is None:
            yield (
                f"Pair metrics and fine-tuning need {MIN_PEOPLE} people who are each recognised in two cameras, "
                f"and this footage has {self.looks.linked}. Only cameras with {MIN_CAMERA_PEOPLE} of them count. "
                "Give more footage."
            )

    def as_text(self) -> str:
        lines = self.findings()
        for name, candidate in self.trials():
            before, after = candidate.verdict.current.accuracy.map, candidate.verdict.learned.accuracy.map
            verdict = "no clear gain" if not candidate.verdict.is_better else "a gain"
            lines.append(
                f"{name}: mAP {before:.1f} -> {after:.1f} on {self.looks.held_out} held-out people, {verdict}."
            )
        if (adopted := self.looks.adopted) and adopted.embedder:
            lines.append("The embedder is a new one, so the bundle needs a new store.")
        return "\n".join([*lines, *self.missing()])

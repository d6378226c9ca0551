"""What a fit found, in a few lines."""

from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from reid_plugin.bundle import Pairs
from reid_plugin.metric.reports import PairReport, Report
from reid_plugin.outputs.names import listed

MAX_ROWS = 21
"""All pairs of seven cameras."""
MAX_NAME_CELLS = 48


@dataclass(frozen=True, eq=False)
class Outcome:
    model: str
    pairs: Pairs
    report: Report


def gain(pair: PairReport) -> float:
    """Over cosine, in points of mAP. It is the difference of the figures as they are shown."""
    return round(round(pair.fitted.map, 1) - round(pair.cosine.map, 1), 1)


def as_text(outcome: Outcome) -> str:
    report, cameras = outcome.report, outcome.pairs.cameras
    lines = [f"Cameras: {listed(cameras)}" if cameras else "No cameras are told apart, so there is one metric for all."]
    if report.steps:
        kept = [f"{step.name} ({step.gain:+.1f} mAP)" for step in report.steps if step.setting is not None]
        lines.append(f"Steps kept: {', '.join(kept) or 'none, as none helped'}")
    shown = report.pairs
    if len(shown) > MAX_ROWS:
        shown = tuple(sorted(shown, key=lambda pair: -pair.people)[:MAX_ROWS])
    rows = [(" and ".join(pair.cameras or ["All cameras"]), pair) for pair in (report.site, *shown)]
    heading = "Held-out people"
    width = min(max(len(heading), *(cell_len(name) for name, _ in rows)), MAX_NAME_CELLS)
    lines += ["", f"{heading:{width}}  People  {'Rank-1':>14}  {'mAP':>14}"]
    lines += [
        f"{set_cell_size(name, width)}  {pair.people:6,}  {pair.cosine.rank1:5.1f} -> {pair.fitted.rank1:5.1f}  "
        f"{pair.cosine.map:5.1f} -> {pair.fitted.map:5.1f}"
        for name, pair in rows
    ]
    if others := len(report.pairs) - len(shown):
        lines.append(f"The pages also have the {others:,} pairs with fewer people.")
    lines.append("Each is cosine -> fitted, in percent. A pair searches the other camera alone, which is easier.")
    return "\n".join(lines)

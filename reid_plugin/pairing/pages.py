"""Writes an index of a fit, and a self-contained page for each pair. None holds a picture of anybody."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from reid_plugin.bundle import FOOTAGE
from reid_plugin.metric.reports import PairReport, Spreads
from reid_plugin.outputs.pages import page_environment, write_page
from reid_plugin.pairing.summary import Outcome, gain
from reid_plugin.records import Floats
from reid_plugin.video.folder import natural_order

INDEX = "index.html"
SHADES = 5
MIN_FULL_SHADE = 5
"""In points of mAP, so that gains that are all tiny look it."""
MAX_TICKS = 7


@dataclass(frozen=True)
class _Chart:
    """In percent of its width and of its height."""

    same: str
    strangers: str
    threshold: float
    ticks: list[tuple[float, str]]


def write_pages(outcome: Outcome, folder: Path) -> None:
    report, data = outcome.report, outcome.pairs.fitted_on
    places = {name: place for place, name in enumerate(outcome.pairs.cameras, 1)}
    full_shade = max([MIN_FULL_SHADE, *(math.ceil(abs(gain(pair))) for pair in report.pairs)])

    def file_of(pair: PairReport) -> str:
        """By the cameras' numbers, as their names may be anything."""
        return "pair-{}-{}.html".format(*sorted(places[name] for name in pair.cameras)) if pair.cameras else "site.html"

    def shade(pair: PairReport) -> str:
        shown = gain(pair)
        return f"{'down' if shown < 0 else 'up'}{min(math.ceil(SHADES * abs(shown) / full_shade), SHADES)}"

    environment = page_environment(Path(__file__).with_name("templates"))
    environment.filters.update(gain=gain, file=file_of, shade=shade, chart=_chart, signed=_signed)
    environment.globals.update(outcome=outcome, report=report, data=data, is_mined=data.dataset == FOOTAGE)
    cells = {pair.cameras[::way]: pair for pair in report.pairs if pair.cameras for way in (1, -1)}
    folder.mkdir()
    cameras = sorted(places, key=natural_order)
    index = environment.get_template(INDEX).render(cameras=cameras, cells=cells, full_shade=full_shade)
    write_page(index, folder / INDEX)
    for pair in (report.site, *report.pairs):
        write_page(environment.get_template("pair.html").render(pair=pair), folder / file_of(pair))


def _signed(number: float, digits: int = 1) -> str:
    rounded = round(number, digits)
    return f"{rounded:+.{digits}f}".replace("-", "\N{MINUS SIGN}") if rounded else f"{0:.{digits}f}"


def _chart(spreads: Spreads) -> _Chart:
    low, high = min(float(spreads.edges[0]), spreads.threshold), max(float(spreads.edges[-1]), spreads.threshold)
    span, tallest = high - low or 1, max(spreads.same.max(), spreads.strangers.max()) or 1
    across = np.repeat(100 * (spreads.edges - low) / span, 2)

    def outline(shares: Floats) -> str:
        down = 100 - 100 * np.pad(np.repeat(shares, 2), 1) / tallest
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))

    magnitude = 10 ** math.floor(math.log10(span / MAX_TICKS))
    step = next(each * magnitude for each in (1, 2, 5, 10, 20) if span / (each * magnitude) <= MAX_TICKS)
    values = [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
    ticks = [(round(100 * (value - low) / span, 1), f"{value:g}".replace("-", "\N{MINUS SIGN}")) for value in values]
    threshold = round(100 * (spreads.threshold - low) / span, 1)
    return _Chart(outline(spreads.same), outline(spreads.strangers), threshold, ticks)

"""The pages and the table, for reports that are made up."""

import re
from itertools import combinations

import numpy as np
import pytest

from reid_plugin.bundle import Data, Pairs
from reid_plugin.metric.reports import Accuracy, PairReport, Report, Spreads, Step
from reid_plugin.pairing.pages import write_pages
from reid_plugin.pairing.summary import MAX_ROWS, Outcome, as_text
from tests.pages import element, seen_in_browser, text

ODD = ('../<b>Zoë</b> "A" & {{ 7 * 7 }} ' + "x" * 150, "index", "INDEX", "שער")
SPREADS = Spreads(np.linspace(-1, 3, 5), np.array([0, 0.1, 0.3, 0.6]), np.array([0.5, 0.4, 0.1, 0]), 2, 60)
STEPS = (Step("camera means", "shrunk by 10", 3.25), Step("whitening", None, -0.5))


def made_up(cameras, gain, people=40):
    trust = {"upper body": 0.3, "head": 0.7} if gain > 0 else {}
    accuracies = Accuracy(50, 30), Accuracy(55, 31), Accuracy(60, 30 + gain)
    return PairReport(cameras, people, 200, 0.25, *accuracies, SPREADS, SPREADS, trust)


def outcome_of(cameras, pairs):
    data = Data(dataset="csv", fold=0, people=1200, pictures=9000)
    report = Report(STEPS, made_up(None, 4), tuple(pairs), ("A <note>.",))
    return Outcome("<model>", Pairs(method="auto", cameras=cameras, fitted_on=data, sha256=""), report)


def crowd():
    cameras = (ODD[0], *(f"Camera {number}" for number in range(49)))
    pairs = [made_up(pair, number % 13 - 3, number) for number, pair in enumerate(combinations(cameras, 2))]
    return outcome_of(cameras, pairs[::5])


@pytest.fixture
def pages(tmp_path):
    outcome = outcome_of(ODD, [made_up(ODD[:2], 10), made_up((ODD[2], ODD[0]), -2), made_up(ODD[2:], -0.01)])
    write_pages(outcome, tmp_path / "report")
    return {path.name: path.read_text() for path in (tmp_path / "report").iterdir()}


def test_names_stay_text_and_out_of_file_names(pages):
    assert sorted(pages) == ["index.html", "pair-1-2.html", "pair-1-3.html", "pair-3-4.html", "site.html"]
    for page in pages.values():
        assert not re.search("<b>Zo|<note>|<model>|<img|<script", page)
        assert set(re.findall(r'href="(?!#|data:)([^"]*)"', page)) <= pages.keys()
    assert f"<title>{ODD[0]} and index · " in f"<title>{text(pages['pair-1-2.html'])}"


def test_the_index_has_the_steps_and_each_gain_on_both_sides(pages):
    steps, gains = (element(pages["index.html"], name) for name in ("steps", "gains"))
    assert "Camera means shrunk by 10 +3.2 Whitening Left out \N{MINUS SIGN}0.5" in text(steps)
    cells = re.findall(r'<td class="(\w+)"><a href="pair-([\d-]+).html"[^>]*>(.*?)<', gains)
    best, worst, none = ("up5", "1-2", "+10.0"), ("down1", "1-3", "\N{MINUS SIGN}2.0"), ("up0", "3-4", "0.0")
    assert cells == [best, worst, best, worst, none, none]
    assert gains.count('<td class="few">') == 6


def test_a_pairs_page_has_its_gain_its_spreads_and_its_parts(pages):
    page = pages["pair-1-2.html"]
    assert "Cosine 50.0 30.0 The site's 55.0 31.0 This pair's 60.0 40.0" in text(element(page, "gain"))
    assert "Head 70% Upper body 30%" in text(element(page, "trust"))
    assert "no parts to weigh" in text(element(pages["pair-1-3.html"], "trust"))
    assert 'class="threshold" x1="75.0%"' in page
    assert '"same" points="0.0,100.0 0.0,100.0 25.0,100.0 25.0,83.3 50.0,83.3 50.0,50.0 75.0,50.0 75.0,0.0 ' in page


def test_the_table_stays_short():
    lines = [" ".join(line.split()) for line in as_text(crowd()).splitlines()]
    assert lines[1] == "Steps kept: camera means (+3.2 mAP)"
    assert lines[4:6] == [
        "All cameras 40 50.0 -> 60.0 30.0 -> 34.0",
        "Camera 45 and Camera 47 1,220 50.0 -> 60.0 30.0 -> 38.0",
    ]
    assert len(lines) == MAX_ROWS + 7


HARNESS = """<!doctype html>
<iframe src="report/index.html" width="360"></iframe><iframe src="report/pair-1-2.html" width="360"></iframe>
<iframe src="report/pair-1-2.html" width="1400"></iframe><iframe src="report/index.html" width="1400"></iframe>
<pre id="seen"></pre>
<script>
onload = () => {
  const pages = [...document.querySelectorAll("iframe")].map((frame) => frame.contentDocument.documentElement);
  const boxes = [...pages, pages.at(-1).querySelector(".matrix").parentElement];
  seen.textContent = JSON.stringify(boxes.map((box) => box.scrollWidth - box.clientWidth));
};
</script>
"""


def test_in_a_browser_fifty_cameras_fit_a_wide_screen_and_nothing_spills_from_a_narrow_one(tmp_path):
    write_pages(crowd(), tmp_path / "report")
    assert seen_in_browser(HARNESS, tmp_path) == [0] * 5

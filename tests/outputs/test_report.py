import base64
import itertools
import math
import re
from dataclasses import replace
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from reid_plugin.outputs.palette import identity_colour
from reid_plugin.outputs.report import (
    MAX_JOURNEY_STEPS,
    MAX_PEOPLE,
    MAX_PICTURES,
    CameraSummary,
    Person,
    Picture,
    Report,
    Visit,
    write_report,
)
from tests.pages import element, seen_in_browser, text

JPEG = cv2.imencode(".jpg", np.full((128, 48, 3), (40, 90, 200), np.uint8))[1].tobytes()
EVENING_S = datetime(2026, 3, 4, 20, 10, tzinfo=UTC).timestamp()
ODD_NAME = "<b>Entrée</b> \"A\" & 'B' {{ 7 * 7 }} " + "x" * 150


def camera(name, start_s=0.0, end_s=100.0, video=None):
    return CameraSummary(name, f"{name}.mp4", start_s, end_s, 2500, (640, 360), video)


def person(identity, *visits, pictures_per_visit=1, seen_before=False):
    pictures = [Picture(name, start_s, JPEG) for name, start_s, _ in visits for _ in range(pictures_per_visit)]
    return Person(identity, seen_before, [Visit(*visit) for visit in visits], pictures)


def site(second="yard"):
    people = [
        person(1, (second, 50, 75), ("lobby", 10, 30), seen_before=True),
        person(2, ("lobby", 5, 20)),
        person(12, (second, 80, 90), pictures_per_visit=0),
    ]
    return Report([camera("lobby"), camera(second)], people, ["Synthetic footage."], seconds=20)


@pytest.fixture
def render(tmp_path):
    def write(report):
        write_report(report, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


def ticks(page):
    return [(float(x), label) for x, label in re.findall(r'<text x="(.*?)%".*?>(.*?)<', element(page, "cameras"))]


def bars(markup):
    return [(float(left), float(right)) for left, right in re.findall(r"M([\d.]+) 0H([\d.]+)", markup)]


def test_headline_figures_and_notes(render, tmp_path):
    assert (
        "People 3 In several cameras 1 Cameras 2 Footage, in total 3 min 20 s Processed in 20 s 250 frames/s "
        "Synthetic footage."
    ) in text(render(site()))
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_timeline_places_visits_and_links_people_in_order_of_arrival(render):
    page = render(site())
    assert re.findall(r'href="#person-(\d+)"', page) == ["2", "1", "12"]
    assert bars(element(page, "row-1")) == [(10, 30), (50, 75)]


def test_card_groups_pictures_by_camera_and_tells_the_journey(render):
    page = render(site())
    card = element(page, "person-1")
    figures = re.findall(r"<figure>.*?</figure>", card, re.S)
    assert [(text(figure), figure.count(base64.b64encode(JPEG).decode())) for figure in figures] == [
        ("lobby", 1),
        ("yard", 1),
    ]
    assert "45 s in view" in text(card)
    assert text(card).endswith("0:10 lobby 20 s 0:50 yard 25 s")
    assert "Seen before" in card
    assert "Seen before" not in element(page, "person-2")
    assert "No pictures" in element(page, "person-12")


def test_pieces_of_a_visit_are_joined_and_overlapping_cameras_count_once(render):
    walker = person(1, ("lobby", 0, 10), ("lobby", 2, 4), ("lobby", 10.5, 20), ("yard", 15, 30))
    card = text(element(render(replace(site(), people=[walker])), "person-1"))
    assert "30 s in view" in card
    assert card.endswith("0:00 lobby 20 s 0:15 yard 15 s")


def test_camera_counts_only_people_in_view_together(render):
    people = [
        person(1, ("lobby", 10, 20), ("lobby", 12, 14), ("lobby", 20.9, 30)),
        person(2, ("lobby", 20.2, 20.6)),
        person(3, ("lobby", 0, 50)),
    ]
    assert "3 people in 1 min 40 s, up to 2 at once" in text(render(replace(site(), people=people)))


@pytest.mark.parametrize(
    ("start_s", "span_s", "expected"),
    [
        (500, 10, [(0, "0:00"), (20, "0:02"), (40, "0:04")]),
        (0, 86_400, [(0, "0:00:00"), (12.5, "3:00:00"), (25, "6:00:00")]),
        (EVENING_S + 1, 10, [(10, "20:10:02"), (30, "20:10:04"), (50, "20:10:06")]),
        (EVENING_S, 86_400, [(3.47, "21:00"), (15.97, "5 Mar"), (28.47, "03:00")]),
        (0, 0, [(0, "0:00"), (100, "0:01")]),
    ],
)
def test_axis_has_round_times(render, start_s, span_s, expected):
    assert ticks(render(Report([camera("lobby", start_s, start_s + span_s)], [], [], 1)))[:3] == expected


def test_unix_times_are_dated_in_utc(render):
    late = person(1, ("lobby", EVENING_S + 18_000, EVENING_S + 18_005))
    page = text(render(Report([camera("lobby", EVENING_S, EVENING_S + 86_400)], [late], [], 1)))
    assert "4 Mar 2026, 20:10:00 to 5 Mar 2026, 20:10:00 UTC" in page
    assert "5 Mar 01:10:00 lobby 5 s" in page


@pytest.mark.parametrize("cameras", [[], [camera("lobby")]])
def test_nobody_in_the_footage(render, cameras):
    page = render(Report(cameras, [Person(1, False, [], [])], ["Stopped early."], seconds=0))
    assert "Stopped early. Nobody was seen" in text(page)
    assert 'id="timeline"' not in page


def test_user_text_stays_text(render):
    page = render(replace(site(ODD_NAME), notes=["<i>cut</i> short", "caf\udce9.mp4 is truncated"]))
    assert "<b>" not in page
    assert ODD_NAME in text(page)
    assert "<i>cut</i> short caf?.mp4 is truncated" in text(page)


def test_the_only_outside_reference_is_the_video_beside_the_page(render):
    page = render(replace(site(), cameras=[camera("lobby", video="videos/cam:1 #é.mp4"), camera("yard")]))
    assert re.findall(r'(?:href|src)="(?!#|data:)(.*?)"', page) == ["./videos/cam%3A1%20%23%C3%A9.mp4"]
    assert "default-src 'none'" in page


def test_a_crowd_is_cut_and_the_page_says_so(render):
    crowd = [person(n, ("lobby", 0, 10 + n / 100), pictures_per_visit=5) for n in range(3000)]
    crosser = person(3000, ("lobby", 0, 1), ("yard", 2, 3), pictures_per_visit=4)
    page = render(replace(site(), people=[*crowd, crosser]))
    cards = re.findall(r'<article[^>]* id="person-(\d+)"(.*?)</article>', page, re.S)
    assert {int(identity) for identity, _ in cards} == set(range(3001 - MAX_PEOPLE, 3001))
    assert {card.count("<img") for _, card in cards} == {MAX_PICTURES // MAX_PEOPLE}
    assert element(page, "person-3000").count("<figure>") == 2
    assert f"shows {MAX_PEOPLE} of 3,001 people" in page
    assert f"holds {MAX_PICTURES:,} of" in page
    assert "up to 3,001 at once" in page


def test_a_long_journey_is_cut_and_the_card_says_so(render):
    guard = person(1, *[("lobby", 10 * n, 10 * n + 5) for n in range(8000)], pictures_per_visit=0)
    page = render(Report([camera("lobby", 0, 86_400)], [guard], [], 1))
    assert element(page, "person-1").count("<li>") == MAX_JOURNEY_STEPS
    assert f"first {MAX_JOURNEY_STEPS} of 8,000 visits" in page
    assert len(page) < 50_000


def test_nearby_identities_have_distinct_colours():
    for identity, step in itertools.product(range(500), range(1, 9)):
        assert math.dist(identity_colour(identity), identity_colour(identity + step)) > 40


def test_black_text_is_readable_on_every_identity_colour():
    colours = np.array([identity_colour(identity) for identity in range(500)])
    luminance = ((colours / 255 + 0.055) / 1.055) ** 2.4 @ (0.2126, 0.7152, 0.0722)
    assert colours.max() <= 255
    assert ((luminance + 0.05) / 0.05).min() > 4.5


# The report's policy admits no other script, so a page around it does the clicking.
HARNESS = """<!doctype html>
<iframe src="report.html" width="360" height="700"></iframe>
<iframe src="report.html" width="1200" height="700" sandbox="allow-same-origin"></iframe>
<pre id="seen"></pre>
<script>
onload = () => {
  const [phone, plain] = [...document.querySelectorAll("iframe")].map((frame) => frame.contentDocument);
  const visible = (page) =>
    [...page.querySelectorAll("form, a.row, .card, #no-match")].filter((e) => e.checkVisibility()).map((e) => e.id);
  const { numbers, camera, several, clear } = phone.forms[0].elements;
  const enter = (field, value) => {
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const after = (action) => {
    clear.click();
    action();
    return visible(phone).join(" ");
  };
  seen.textContent = JSON.stringify({
    overflow: [phone, plain].map(({ documentElement: root }) => root.scrollWidth - root.clientWidth),
    heights: [...phone.images].map((image) => image.naturalHeight),
    badge: getComputedStyle(phone.querySelector("#person-12 .badge")).backgroundColor,
    plain: visible(plain).join(" "),
    camera: after(() => enter(camera, camera.options[2].value)),
    several: after(() => several.click()),
    numbers: after(() => enter(numbers, "#2, 1")),
    nobody: after(() => enter(numbers, "99")),
    cleared: after(() => {}),
  });
};
</script>
"""


def test_in_a_browser(render, tmp_path):
    render(site(ODD_NAME))
    assert seen_in_browser(HARNESS, tmp_path) == {
        "overflow": [0, 0],
        "heights": [128] * 5,
        "badge": f"rgb{identity_colour(12)}",
        "plain": "row-2 row-1 row-12 person-2 person-1 person-12",
        "camera": "filter row-1 row-12 person-1 person-12",
        "several": "filter row-1 person-1",
        "numbers": "filter row-2 row-1 person-2 person-1",
        "nobody": "filter no-match",
        "cleared": "filter row-2 row-1 row-12 person-2 person-1 person-12",
    }

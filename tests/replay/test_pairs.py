import html

import pytest

from reid_plugin.vision.describer import Comparison
from tests.drawn import ColourDescriber
from tests.fitted import fitted


@pytest.fixture
def site(film):
    return film("lobby.mp4", red=(0, 2), green=(0, 4)), film("yard.mp4", blue=(1, 4), red=(2.5, 4))


@pytest.fixture
def compare_by(monkeypatch):
    return lambda metrics: monkeypatch.setattr(ColourDescriber, "comparison", Comparison(0, metrics))


def test_a_pair_is_compared_by_its_own_metric_only_under_its_names(track, site, compare_by):
    metrics = fitted("Lobby", "yard")
    compare_by(metrics)
    results = track(*site)
    assert results.people["lobby", "red"] == results.people["yard", "red"]
    assert (results.summary["identities"], results.summary["notes"]) == (3, [])

    tensors = metrics.tensors()
    offsets = tensors["body.offsets"].copy()
    offsets[0, 1] = offsets[1, 0] = 10  # Nobody is alike enough in this pair.
    compare_by(metrics.from_tensors(metrics.cameras, tensors | {"body.offsets": offsets}))
    assert track(*site, out="named").summary["identities"] == 4
    assert track(f"a={site[0]}", f"b={site[1]}", out="renamed").summary["identities"] == 3


@pytest.mark.parametrize(
    ("cameras", "words"),
    [
        (("<i>1", "2"), "None of the site's cameras ('lobby', 'yard') is among the bundle's ('2', '<i>1')"),
        (("<i>1", "yard"), "Some cameras ('lobby') are new to the bundle"),
    ],
)
def test_names_that_the_bundle_does_not_know_are_reported(track, site, compare_by, capsys, cameras, words):
    compare_by(fitted(*cameras))
    results = track(*site)
    (note,) = results.summary["notes"]
    assert all(part in note for part in (words, "site's metric", "NAME=SOURCE", "fit-pairs --camera"))
    assert note in capsys.readouterr().err
    page = (results.out / "report.html").read_text()
    assert note in html.unescape(page)
    assert "<i>1" not in page


def test_a_single_metric_suits_any_site(track, site, compare_by):
    compare_by(fitted())
    results = track(*site)
    assert (results.summary["identities"], results.summary["notes"]) == (3, [])

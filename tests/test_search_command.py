"""`reid-plugin search` on a store of drawn people, and times as people type them."""

import json
from datetime import datetime

import pytest
from PIL import Image

from reid_plugin import ReID
from reid_plugin.cli import main
from reid_plugin.cli.times import read_time
from reid_plugin.site import Hit
from reid_plugin.verdict import MIN_UNCERTAIN_CONFIDENCE
from tests.drawn import BlobDetector, ColourDescriber, scene, walk

NOW = datetime(2025, 4, 10, 12)
EXIF_ORIENTATION, TURN_RIGHT = 274, 6


@pytest.fixture
def search(drawn_networks, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("reid_plugin.vision.detector.Detector", BlobDetector)
    monkeypatch.setattr("reid_plugin.vision.describer.Describer", ColourDescriber)
    monkeypatch.setattr("reid_plugin.vision.describer.fingerprint", lambda config: config.embedder.weights)
    monkeypatch.chdir(tmp_path)
    with ReID(store="site.db", wait=True) as reid:
        walk(reid.camera("lobby"), 0, red=1, green=2, blue=3)
        walk(reid.camera("yard"), 10, green=1)
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = TURN_RIGHT
    Image.fromarray(scene(green=0)[0]).rotate(90, expand=True).save("green.jpg", exif=exif)
    return lambda *arguments: (main(["search", "--store", "site.db", *arguments]), "".join(capsys.readouterr()))


def test_a_phones_photo_is_turned_upright_and_found(search):
    code, told = search("green.jpg")
    assert (code, told.splitlines()[0]) == (0, "Identity 2 matches.")
    assert "yard, 10.0 s to 11.9 s" in told
    answer = json.loads(search("green.jpg", "--json", "--since", "5")[1])
    assert answer["box"] == pytest.approx([10, 75, 34, 135], abs=2)
    assert [visit["camera"] for item in answer["items"] for visit in item["visits"]] == ["yard"]
    assert "Nobody matches among those seen since 20.0 s" in search("green.jpg", "--since", "20")[1]


def test_search_prints_uncertain_verdict_with_top_identity(search, monkeypatch):
    monkeypatch.setattr("reid_plugin.live.search.rank_in", lambda *_: [Hit(2, MIN_UNCERTAIN_CONFIDENCE)])
    assert search("green.jpg")[1].splitlines()[0] == "Uncertain: identity 2 may match."
    answer = json.loads(search("green.jpg", "--json")[1])
    assert (answer["verdict"], answer["identity"]) == ("uncertain", None)


def test_search_prints_nobody_and_cause_for_blank_crop(search):
    Image.new("RGB", (64, 128), "lime").save("blank.png")
    code, output = search("blank.png", "--crop")
    assert (code, output.splitlines()[0]) == (0, "Nobody matches.")
    assert "The image is blank" in output


def test_each_mistake_is_one_message(search):
    for arguments, words in [
        (["gone.jpg"], "gone.jpg"),
        (["site.db"], "is not a JPEG"),
        (["green.jpg", "--seen-in", "lobbi"], "Did you mean 'lobby'"),
        (["green.jpg", "--since", "yesterday"], "has no dates"),
        (["green.jpg", "--since", "9", "--until", "3"], "Swap them"),
        (["green.jpg", "--limit", "0"], "limit"),
        (["green.jpg", "--store", "other.db"], "There is no store"),
    ]:
        code, told = search(*arguments)
        assert (code, told.count("\n")) == (2, 1)
        assert words in told


@pytest.mark.parametrize(
    "text", ["2025-04-09 14:00", "2025/4/9 2 PM", "9 April 14:00", "Apr 9, 2025 2pm", "Yesterday  2pm", "22 hours ago"]
)
def test_spellings_of_one_time(text):
    assert read_time(text, NOW) == datetime(2025, 4, 9, 14).timestamp()


@pytest.mark.parametrize(
    ("text", "words"), [("03/04/2025", "could be"), ("2 hours", "ago"), ("March", "no day"), ("soon", "not a time")]
)
def test_a_time_that_is_not_clear_is_refused(text, words):
    with pytest.raises(ValueError, match=words):
        read_time(text, NOW)


def test_a_day_as_an_end_includes_all_of_it():
    assert read_time("9 April", NOW, is_end=True) == pytest.approx(datetime(2025, 4, 10).timestamp(), abs=0.01)

import csv
import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rich.progress import Progress

from reid_plugin.bundle import read_bundle
from reid_plugin.cli import main
from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError
from reid_plugin.evaluation.retrieval import attention, described, job
from reid_plugin.evaluation.retrieval.attention import head_shares
from reid_plugin.evaluation.retrieval.describing import describe_rows
from reid_plugin.evaluation.retrieval.settings import Settings
from reid_plugin.evaluation.retrieval.unseen import are_familiar, notes_on_start, unseen_folds
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.vectors import unit
from reid_plugin.vision.embedder import Embedder
from tests.bundles import ORIGIN, random_bundle
from tests.pages import element, seen_in_browser, text

ODD_NAME = '<b>Zoë</b> "A" & {{ 7 * 7 }} ' + "x" * 100
PEOPLE, HEADLESS = 14, 13
HEAD_BOX = (0.25, 0, 0.5, 0.25)


def colour(number):
    return 128 + 120 * np.cos(2 * np.pi * (number / PEOPLE + np.arange(3) / 3))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Each person has a head colour. Four swap coats with their opposites between query and gallery."""
    folder = tmp_path_factory.mktemp("people")
    rows = [("path", "identity", "camera", "outfit", "split")]
    for person in range(PEOPLE + 2):
        swaps = person % 7 < 2
        for camera, split in enumerate(("query", "gallery") if person < PEOPLE else ("train", "train")):
            picture = np.full((64, 32, 3), colour(person + 7 * swaps * camera), np.uint8)
            picture[:16, 8:16] = colour(person)
            name = f"{person}_{camera}.png"
            cv2.imwrite(str(folder / name), picture)
            rows.append((name, f"{ODD_NAME} {person}", f"<i>{camera}", f"coat {swaps * camera}", split))
    with (folder / "people.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return folder / "people.csv"


class Colours:
    """Stands in for `Embedder`: the colour of the feet, and that at the centre of the head box."""

    runtime = "colours"

    def __init__(self, config=None, device=None, model=None):
        manifest = model and read_bundle(model).manifest
        self.heads = manifest.heads if manifest and manifest.compared != "body" else None

    def describe(self, crops, boxes):
        bodies = unit(np.array([crop[-1, 0] for crop in crops]) - 128.0)
        if not self.heads:
            return Descriptions(bodies)
        heads = np.zeros_like(bodies)
        for row in np.flatnonzero(~np.isnan(boxes[:, 0])):
            heads[row] = crops[row][8, int(16 * (boxes[row, 0] + boxes[row, 2]))] - 128.0
        return Descriptions(bodies, unit(heads))


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    def located_heads(paths, config, device, progress):
        assert config.precision == "f32"
        return np.array([[np.nan] * 4 if path.name.startswith(f"{HEADLESS}_") else HEAD_BOX for path in paths])

    monkeypatch.setattr(described, "Embedder", Colours)
    monkeypatch.setattr(described, "located_heads", located_heads)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return random_bundle(tmp_path_factory.mktemp("bundles") / "tiny").folder


@pytest.fixture
def command(table, capsys):
    def run(*arguments):
        code = main(["eval", "retrieval", "--dataset", "csv", "--root", str(table), *map(str, arguments)])
        return code, *capsys.readouterr()

    return run


def test_without_a_bundle_bodies_are_compared_under_every_protocol(command):
    found = json.loads(command("--json")[1])
    assert found["rank1"] == found["protocols"]["standard"]["rank1"] == round(100 * 10 / 14, 2)
    assert [found["protocols"]["cloth-changing"][key] for key in ("rank1", "queries", "skipped")] == [0, 4, 10]
    assert (found["compare"], found["mirror"], found["with_head"], found["head_share"]) == ("body", False, None, None)
    assert found["pictures"] == 2 * PEOPLE


def test_a_bundle_gives_its_ablations_and_the_heads_shares(command, bundle, monkeypatch):
    monkeypatch.setattr(attention, "SAMPLE", 20)
    found = json.loads(command("--model", bundle, "--json")[1])
    standard, changing = found["protocols"].values()
    assert (changing["body"]["rank1"], changing["head"]["rank1"]) == (0, 100)
    assert standard["head"]["rank1"] == found["with_head"] == round(100 * 13 / 14, 2)
    assert found["map"] == standard["both"]["map"]
    assert (found["mirror"], found["head_share"]["area"], found["head_share"]["pictures"]) == (True, 6.25, 20)


def test_the_text_follows_the_switches(command, bundle):
    out = " ".join(command("--model", bundle, "--compare", "head", "--no-mirror")[1].split())
    assert out.startswith("tiny on csv: 28 pictures, head only, not mirrored")
    assert "cloth-changing 100.0 100.0 100.0 100.0 4 body and head" in out
    assert "A head was found in 92.9% of the pictures. In 26 of those" in out


def test_a_bundle_that_compares_bodies_still_shows_its_attention(command, tmp_path):
    found = json.loads(command("--model", random_bundle(tmp_path, compare="body").folder, "--json")[1])
    assert "head" not in found["protocols"]["standard"]
    assert found["head_share"]["pictures"] == 26


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--compare", "head"], "compares bodies only. Leave out --compare head"),
        (["--metric", "bundle"], f"{DEFAULT_EMBEDDER_WEIGHTS} holds no pair metrics"),
        (["--open-set", "--mirror"], "never given mirrored pictures. Leave out --mirror"),
        (["--model", "absent"], "There is no bundle absent"),
        (["--dataset", "marked"], "There is no data set named 'marked'"),
        (["--out", __file__], "Give --out a writable folder"),
    ],
)
def test_mistakes_are_named(command, arguments, message):
    code, out, error = command(*arguments)
    assert (code, out) == (2, "")
    assert message in error


def test_a_missing_picture_is_named_with_its_line(command, table):
    (other := table.with_name("other.csv")).write_bytes(table.read_bytes().replace(b"0_1.png", b"0_9.png", 1))
    code, _, error = command("--root", other)
    assert code == 2
    assert re.search(r"(?=.*line 3).*0_9.png.* does not exist", error)


def test_with_real_networks(command, tmp_path, monkeypatch):
    monkeypatch.setattr(described, "Embedder", Embedder)
    found = json.loads(command("--model", random_bundle(tmp_path, head=False).folder, "--device", "cpu", "--json")[1])
    assert found["runtime"] == "OpenVINO f32"
    assert found["rank1"] > 60


def test_mirroring_adds_the_flipped_picture_with_its_head_box(bundle, tmp_path):
    picture = np.full((64, 32, 3), 128, np.uint8)
    picture[:, 0, 0] = picture[:, -1, 1] = picture[:16, 8:16, 2] = 255
    cv2.imwrite(str(tmp_path / "a.png"), picture)
    paths, boxes = [tmp_path / "unneeded.png", tmp_path / "a.png"], np.array([HEAD_BOX] * 2)
    found = describe_rows(Colours(model=bundle), paths, boxes, np.array([1]), mirror=True, advance=int)
    assert found.body[1] == pytest.approx([0.5**0.5, 0.5**0.5, 0])
    assert found.head.tolist() == [[0, 0, 0], [0, 0, 1]]


def test_folds_are_averaged_unless_the_bundle_was_trained_on_one(table, bundle):
    dataset = load_dataset("csv", table)
    [fold] = dataset.folds
    standard, changing = fold.protocols
    folds = (replace(fold, protocols=(standard,)), replace(fold, protocols=(replace(changing, name="standard"),)))

    def evaluate(name, fold=None):
        settings = Settings(bundle, compare="body", fold=fold)
        return job.evaluate(replace(dataset, name=name, folds=folds), settings, Progress(disable=True))

    other, own = evaluate("viper"), evaluate(ORIGIN.dataset)
    assert (other.described.folds, other.protocols[0].scores.rank1) == ((0, 1), pytest.approx(100 * 5 / 14))
    assert (own.described.folds, own.protocols[0].scores.rank1) == ((0,), pytest.approx(100 * 10 / 14))
    assert "Only fold 0 is scored" in own.notes[-1]
    assert evaluate("viper", 1).described.folds == (1,)
    with pytest.raises(UserError, match="no fold 1 that is new to this model"):
        evaluate(ORIGIN.dataset, 1)


@pytest.mark.parametrize(
    ("name", "pictures", "warns"), [("csv", 4, False), ("csv", 8, True), ("folders", 8, True), ("prcc", 8, False)]
)
def test_a_training_split_that_has_changed_is_a_possible_leak(table, name, pictures, warns):
    origin = ORIGIN.model_copy(update={"dataset": name, "pictures": pictures})
    assert bool(unseen_folds(load_dataset("csv", table), origin)[1]) == warns


@pytest.mark.parametrize(
    ("name", "trained_on", "pictures", "expected"),
    [
        ("csv", "folders", 4, True),
        ("csv", "csv", 8, False),
        ("csv", "prcc", 4, False),
        ("prcc", "prcc", 3, True),
        ("prcc", "ltcc", 4, False),
    ],
)
def test_training_people_are_familiar_only_where_the_origin_shows_it(table, name, trained_on, pictures, expected):
    dataset = replace(load_dataset("csv", table), name=name)
    origin = ORIGIN.model_copy(update={"dataset": trained_on, "pictures": pictures})
    assert are_familiar(dataset, dataset.folds[0], origin) is expected
    assert not are_familiar(dataset, dataset.folds[0], None, "osnet_x1_0_msmt17")
    assert are_familiar(replace(dataset, name="msmt17"), dataset.folds[0], None, "osnet_x1_0_msmt17")


def test_the_engine_compares_no_heads_alone(command, bundle):
    code, _, error = command("--model", bundle, "--open-set", "--compare", "head")
    assert code == 2
    assert "Give --compare both or body" in error


def test_weights_that_saw_the_test_people_are_a_leak(table):
    dataset = load_dataset("csv", table)
    assert not notes_on_start(dataset, "osnet_x1_0_msmt17")
    assert notes_on_start(replace(dataset, name="msmt17"), "osnet_x1_0_msmt17")


def test_shares_equal_those_counted_in_pixels():
    masks = np.random.default_rng(0).random((2, 4, 2)) * [[[1]], [[50]]]
    boxes_px = np.array([(10, 0, 70, 30), (45, 20, 100, 60)])
    pixels = np.kron(masks / masks.sum(axis=(1, 2), keepdims=True), np.full((25, 50), 100 / (25 * 50)))

    def inside(maps):
        return np.mean([each[y1:y2, x1:x2].sum() for each, (x1, y1, x2, y2) in zip(maps, boxes_px, strict=True)])

    expected = {"attention": inside(pixels), "area": 20, "fixed": inside([pixels.mean(axis=0)] * 2), "pictures": 2}
    assert vars(head_shares(masks, boxes_px / 100)) == pytest.approx(expected)


def test_the_page_shows_successes_and_failures_in_proportion(command, tmp_path):
    command("--out", tmp_path / "new")
    page = (tmp_path / "new" / "retrieval.html").read_text(encoding="utf-8")
    right, wrong = text(element(page, "matches-1")).split("Wrong at rank 1")
    assert "10 of 14 queries, and 5 of them at random" in right
    assert re.findall(r"✓ (\d+)", right) == ["1"] * 5
    assert re.findall(r"✗ 10 \S+ ✓ (\d+)", wrong) == ["14"] * 4
    assert ODD_NAME in right
    assert "<i>" not in page
    assert 'id="attention"' not in page
    assert not re.findall(r'(?:href|src)="(?!#|data:)', page)


HARNESS = """<!doctype html>
<iframe src="retrieval.html" width="360" height="700"></iframe>
<iframe src="retrieval.html" width="1200" height="700"></iframe>
<pre id="seen"></pre>
<script>
onload = () => {
  const pages = [...document.querySelectorAll("iframe")].map((frame) => frame.contentDocument);
  const width = (page, selector) => page.querySelector(selector).getBoundingClientRect().width;
  seen.textContent = JSON.stringify(pages.map((page) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    heights: [...new Set([...page.images].map((image) => image.naturalHeight))],
    head: Math.round(100 * width(page, ".maps path") / width(page, ".maps img")),
    maps: page.querySelectorAll(".maps figure").length,
  })));
};
</script>
"""


def test_in_a_browser(command, bundle, tmp_path):
    command("--model", bundle, "--out", tmp_path)
    assert seen_in_browser(HARNESS, tmp_path) == [{"overflow": 0, "heights": [160], "head": 25, "maps": 18}] * 2

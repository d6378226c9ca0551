import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rich.progress import Progress

from reid_plugin.bundle import Data, StockManifest, read_bundle, write_manifest, write_pairs
from reid_plugin.cli import main
from reid_plugin.config import EmbedderConfig
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError
from reid_plugin.evaluation.retrieval import described, job, learned
from reid_plugin.evaluation.retrieval.settings import Settings
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.fitting import fit_metrics
from reid_plugin.metric.vectors import unit
from reid_plugin.vision.embedder import Embedder, stock_of
from tests.bundles import ORIGIN, random_bundle
from tests.pages import element, text

CAMERAS = ("<i>door", "Yard", "[/hall]")
TRAINED, TESTED, SHOTS, WIDTH = 60, 30, 2, 32
QUIET = Progress(disable=True)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "identity", "camera", "split"), *rows])
    return path


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """A picture is one row of pixels. Half tell the person, and the others are loud noise that a metric can drop."""
    folder, random, rows = tmp_path_factory.mktemp("people"), np.random.default_rng(0), []
    is_telling, biases = np.arange(WIDTH) % 2, 8 * random.normal(size=(len(CAMERAS), WIDTH))
    for person in range(TRAINED + TESTED):
        looks = 15 * random.normal(size=WIDTH) * is_telling
        for camera, bias in zip(CAMERAS, biases, strict=True):
            for split in ("train",) * SHOTS if person < TRAINED else ("query", "gallery"):
                pixels = 128 + looks + bias + np.where(is_telling, 4, 25) * random.normal(size=WIDTH)
                cv2.imwrite(str(path := folder / f"{len(rows)}.png"), pixels[None].clip(0, 255).astype(np.uint8))
                rows.append((path, f"{person:02}", camera, split))
    return rows


@pytest.fixture(scope="module")
def table(rows):
    return write_table(rows[0][0].with_name("people.csv"), rows)


class Pixels:
    """Stands in for `Embedder`."""

    runtime, heads, blocks = "pixels", None, ()

    def __init__(self, config=None, device=None, model=None):
        self.counts = []

    def describe(self, crops, boxes):
        self.counts.append(len(crops))
        return Descriptions(unit(np.array([crop[0, :, 0] for crop in crops], np.float32) - 120))

    def centred(self, found):
        return Descriptions(unit(found.body - found.body.mean(axis=1, keepdims=True)))


@pytest.fixture(autouse=True)
def stand_in(monkeypatch):
    monkeypatch.setattr(described, "Embedder", Pixels)


@pytest.fixture
def command(table, capsys):
    def run(*arguments):
        code = main(["eval", "retrieval", "--dataset", "csv", "--root", str(table), *map(str, arguments)])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def fitted_on(monkeypatch):
    """The samples that reach the real fit."""
    seen = []

    def watched(samples, method, on_step):
        seen.append(samples)
        return fit_metrics(samples, method, on_step=on_step)

    monkeypatch.setattr(learned, "fit_metrics", watched)
    return seen


@pytest.fixture
def bundle_of(table, tmp_path):
    """Makes a bundle with the metrics that `--metric jirw` fits."""

    def make(**fitted_on):
        [fit] = job.evaluate(load_dataset("csv", table), Settings(metric="jirw"), QUIET).fits
        bundle = random_bundle(tmp_path / "bundle", head=False)
        size = {"people": TRAINED, "pictures": TRAINED * len(CAMERAS) * SHOTS}
        pairs = write_pairs(
            bundle.folder, fit.metrics, "jirw", Data(**{"dataset": "csv", "fold": 0} | size | fitted_on)
        )
        origin = ORIGIN.model_copy(update={"dataset": "ilids"})
        write_manifest(bundle.folder, bundle.manifest.model_copy(update={"pairs": pairs, "origin": origin}))
        return bundle.folder

    return make


def in_two_folds(table, name):
    """The second trains on the first one's test people, and tests as many of its training people."""
    dataset = load_dataset("csv", table)
    [fold], size = dataset.folds, TESTED * len(CAMERAS) * SHOTS
    [protocol] = fold.protocols
    trial = replace(protocol.trials[0], query=np.arange(0, size, 2), gallery=np.arange(1, size, 2))
    rest = np.arange(size, len(dataset.pictures.paths))
    other = replace(fold, train=rest, protocols=(replace(protocol, trials=(trial,)),))
    return replace(dataset, name=name, folds=(fold, other))


@pytest.mark.parametrize("metric", ["jirw", "auto"])
def test_a_fitted_metric_is_shown_beside_the_cosine(command, metric):
    plain, found = (json.loads(command("--metric", each, "--json")[1]) for each in ("cosine", metric))
    assert (found["metric"], found["cosine"]["map"], found["pictures"]) == (metric, plain["map"], plain["pictures"])
    assert found["map"] > plain["map"] + 20
    assert (plain["fits"], plain["false_matches"], found["f1"]) == ([], [], None)
    assert [each["comparisons"] for each in found["false_matches"]] == [TESTED * (TESTED - 1) * SHOTS**2] * 3
    assert all(0.1 < each["percent"] < 4 for each in found["false_matches"])


def test_each_fold_is_fitted_on_its_own_training_people_and_each_picture_described_once(table, fitted_on):
    dataset = in_two_folds(table, "viper")
    results = job.evaluate(dataset, Settings(metric="jirw"), QUIET)
    assert [set(each.identities) for each in fitted_on] == [set(range(TRAINED)), set(range(TESTED, TRAINED + TESTED))]
    assert np.array_equal(fitted_on[1].descriptions.body, results.described.centred.body[dataset.folds[1].train])
    assert sum(results.described.embedder.counts) == len(dataset.pictures.paths)
    alone = [
        job.evaluate(dataset, Settings(metric="jirw", fold=fold), QUIET).protocols[0].scores.map for fold in (0, 1)
    ]
    assert results.protocols[0].scores.map == pytest.approx(np.mean(alone))


def test_the_text_and_the_page_name_the_metric_and_use_its_scores(command, tmp_path):
    found = json.loads(command("--metric", "auto", "--open-set", "--json")[1])
    out = " ".join(command("--metric", "auto", "--open-set", "--out", tmp_path)[1].split())
    page = (tmp_path / "retrieval.html").read_text(encoding="utf-8")
    kept = [step["name"] for step in found["fits"][0]["steps"] if step["setting"] is not None]
    worst = max(found["false_matches"], key=lambda each: each["percent"])
    for shown in out, " ".join(text(page).split()):
        assert "metric auto" in shown
        assert f"by cosine {found['cosine']['rank1']:.1f}" in shown
        assert f"Steps kept: {', '.join(kept)}." in shown
        assert f"to {worst['percent']:.2f}% between" in shown
        assert f"{TESTED * len(CAMERAS)} tracklets of {TESTED} people" in shown
    right = round(found["rank1"] * found["queries"] / 100)
    assert f"{right} of {found['queries']} queries" in text(element(page, "matches-1")).split("Wrong")[0]
    assert "<i>" not in page


def test_the_open_set_uses_the_metric(command):
    plain, found = (json.loads(command("--metric", each, "--open-set", "--json")[1]) for each in ("cosine", "auto"))
    assert found["f1"] == found["open_set"]["final"]["f1"] > plain["f1"] + 20


def test_a_bundles_pair_metrics_are_its_default(command, bundle_of):
    bundle, fitted = bundle_of(), json.loads(command("--metric", "jirw", "--json")[1])
    found = json.loads(command("--model", bundle, "--json")[1])
    assert (found["metric"], found["mirror"], found["fits"], found["notes"]) == ("bundle", False, [], [])
    assert found["map"] == pytest.approx(fitted["map"], abs=0.1)
    assert json.loads(command("--model", bundle, "--metric", "cosine", "--json")[1])["mirror"]
    code, _, error = command("--model", bundle, "--mirror")
    assert code == 2
    assert "were fitted without mirroring" in error


def test_a_bundle_of_pair_metrics_alone_is_scored_with_its_stock_embedder(command, bundle_of, tmp_path, monkeypatch):
    (weights := tmp_path / "osnet_own.pt").write_bytes(b"weights")
    monkeypatch.setenv("REID_MODELS", str(tmp_path))
    bundle, stock = read_bundle(bundle_of()), stock_of(EmbedderConfig(weights=str(weights)))
    write_manifest(bundle.folder, StockManifest(embedder=stock, pairs=bundle.manifest.pairs, licence="None"))
    found = json.loads(command("--model", bundle.folder, "--json")[1])
    assert (found["model"], found["metric"], found["compare"]) == ("bundle", "bundle", "body")
    assert found["map"] > found["cosine"]["map"] + 20


def test_heads_get_a_metric_and_ablations_too(command, tmp_path, monkeypatch):
    class Halves(Pixels):
        heads = True

        def describe(self, crops, boxes):
            body, head = map(unit, np.hsplit(super().describe(crops, boxes).body, 2))
            return Descriptions(body, head * ~np.isnan(boxes[:, :1]))

        def centred(self, found):
            return found

    def located_heads(paths, config, device, progress):
        return np.array([(0, 0, 1, 1) if int(path.stem) % 17 else (np.nan,) * 4 for path in paths])

    monkeypatch.setattr(described, "Embedder", Halves)
    monkeypatch.setattr(described, "located_heads", located_heads)
    asked = "--model", random_bundle(tmp_path, attention=False).folder, "--metric", "auto", "--open-set", "--json"
    both, body = (json.loads(command(*asked, "--compare", way)[1]) for way in ("both", "body"))
    standard = both["protocols"]["standard"]
    assert both["map"] > max(standard[way]["map"] for way in ("body", "head", "cosine"))
    assert (body["map"], body["false_matches"]) == (standard["body"]["map"], both["false_matches"])
    assert both["f1"] > body["f1"]


@pytest.mark.parametrize(
    ("renamed", "note"),
    [
        (str.upper, None),
        (lambda name: name.replace("Yard", "gate"), "and not for 'gate'."),
        (lambda name: f"{name}2", "None match"),
    ],
)
def test_cameras_that_the_metrics_do_not_know_are_named(command, bundle_of, rows, tmp_path, renamed, note):
    other = write_table(tmp_path / "other.csv", [(*row[:2], renamed(row[2]), row[3]) for row in rows])
    bundle = bundle_of()
    same, found = (json.loads(command("--model", bundle, "--json", *root)[1]) for root in ((), ("--root", other)))
    assert [note in each for each in found["notes"]] == ([True] if note else [])
    assert note or found["map"] == same["map"]


def test_a_bundles_metrics_are_scored_only_on_the_fold_that_they_were_fitted_for(table, bundle_of):
    def folds(name, **settings):
        bundle = bundle_of(dataset=name, fold=1)
        return described.describe(in_two_folds(table, name), Settings(bundle, **settings), QUIET).folds

    assert (folds("viper"), folds("viper", metric="cosine")) == ((1,), (0, 1))
    with pytest.raises(UserError, match="trained on fold 0 of ilids and its pair metrics on fold 1"):
        folds("ilids")


@pytest.mark.parametrize(
    ("fitted_on", "note"),
    [({"people": 61}, "The pair metrics were fitted on 360 pictures of 61"), ({"dataset": "ltcc"}, "fitted on ltcc")],
)
def test_metrics_from_other_data_are_noted(command, bundle_of, fitted_on, note):
    assert note in command("--model", bundle_of(**fitted_on))[2]


def test_without_cameras_there_is_one_metric(command, rows, tmp_path, fitted_on):
    other = write_table(tmp_path / "other.csv", [(*row[:2], "unknown", row[3]) for row in rows])
    found = json.loads(command("--root", other, "--metric", "auto", "--open-set", "--json")[1])
    assert fitted_on[0].cameras is None
    assert [each["cameras"] for each in found["false_matches"]] == [None]
    assert found["open_set"]["tracklets"] == found["pictures"]
    assert found["map"] > found["cosine"]["map"]


def test_without_a_training_split_nothing_is_fitted(command, rows, tmp_path):
    other = write_table(tmp_path / "other.csv", [row for row in rows if row[3] != "train"])
    code, _, error = command("--root", other, "--metric", "auto")
    assert code == 2
    assert "has no training split to fit --metric auto on" in error


def test_with_real_networks(command, tmp_path, monkeypatch, fitted_on):
    monkeypatch.setattr(described, "Embedder", Embedder)
    bundle = random_bundle(tmp_path, head=False)
    origin = ORIGIN.model_copy(update={"people": TRAINED, "pictures": TRAINED * len(CAMERAS) * SHOTS})
    write_manifest(tmp_path, bundle.manifest.model_copy(update={"origin": origin}))
    found = json.loads(command("--model", tmp_path, "--device", "cpu", "--metric", "jirw", "--open-set", "--json")[1])
    assert (found["runtime"], found["mirror"], found["open_set"]["people"]) == ("OpenVINO f32", False, TESTED)
    assert fitted_on[0].are_familiar
    assert "upper body" in fitted_on[0].blocks

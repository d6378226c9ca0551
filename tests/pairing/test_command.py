"""`fit-pairs` on real pictures and networks. Only the last test starts Ray."""

import pickle
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pytest

from reid_plugin.bundle import Data, read_bundle
from reid_plugin.cli import fit_pairs, main
from reid_plugin.config import SiteConfig
from reid_plugin.datasets.checks import read_picture
from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.pairing.features import described
from reid_plugin.pairing.job import LICENCE, Hands
from reid_plugin.pairing.plan import Settings, make_plan
from reid_plugin.vision.describer import Describer, fingerprint
from tests.bundles import ORIGIN, random_bundle
from tests.pages import text

WEIGHTS = "osnet_x0_25_msmt17"


@pytest.fixture
def arguments(table, models):
    return ["fit-pairs", "--dataset", "csv", "--root", str(table), "--device", "cpu", "--precision", "f32"]


@pytest.fixture
def command(arguments, tmp_path, monkeypatch, capsys):
    """Runs in this process, in a folder of its own."""

    def run(*options):
        code = main([*arguments, "--out", "out", *map(str, options)])
        return code, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fit_pairs, "_hands", lambda options, meter: nullcontext(Hands()))
    return run


def interfering(monkeypatch, interfere):
    @contextmanager
    def hands(options, meter):
        interfere()
        yield Hands()

    monkeypatch.setattr(fit_pairs, "_hands", hands)


def test_a_stock_embedder_is_named_and_the_cameras_are_the_sites(command, models):
    code, said = command("--weights", models / f"{WEIGHTS}.pt", "--camera", "A=Hall/<b>", "--camera", "c=a")
    assert code == 0, said
    assert [path.name for path in Path().iterdir()] == ["out"]
    assert Path("out").stat().st_mode == Path("out/report").stat().st_mode
    bundle = read_bundle(Path("out"))
    assert bundle.manifest.embedder.weights == f"{WEIGHTS}.pt"
    assert bundle.manifest.pairs.fitted_on == Data(dataset="csv", fold=0, people=50, pictures=150)
    assert bundle.metrics().cameras == ("Hall/<b>", "b", "a")
    assert bundle.metrics().spaces["body"].means.shape == (4, 512)
    assert "Steps kept: " in said
    assert "Hall/<b> and b 50 " in " ".join(said.split())
    assert "no parts to weigh" in text(Path("out/report/pair-1-3.html").read_text())

    assert command("--model", "out", "--metric", "jirw", "--out", "again")[0] == 0
    again = read_bundle(Path("again")).manifest
    assert (again.embedder, again.pairs.method, again.pairs.cameras) == (bundle.manifest.embedder, "jirw", tuple("abc"))


def test_fit_pairs_writes_bundle_for_default_embedder(command):
    code, output = command("--metric", "jirw")
    assert code == 0, output
    assert read_bundle(Path("out")).manifest.embedder.backend == "intel"
    describer = Describer(SiteConfig(model=Path("out")))
    assert describer.fingerprint == fingerprint(SiteConfig())
    assert describer.comparison.metrics.spaces["body"].means.shape == (4, 256)


def test_an_iranet_is_copied_and_its_old_pairs_are_replaced(command, tmp_path):
    trained = random_bundle(tmp_path / "trained")
    expected = fingerprint(SiteConfig(model=trained.folder))
    assert command("--model", "trained", "--metric", "jirw", "--out", "first")[0] == 0
    assert command("--model", "first", "--metric", "jirw", "--camera", "a=lobby")[0] == 0
    for name in ("trained", "first"):
        shutil.rmtree(name)
    bundle = read_bundle(Path("out"))
    assert bundle.manifest.model_copy(update={"pairs": None, "licence": "None"}) == trained.manifest
    assert bundle.manifest.licence == f"None {LICENCE}"
    assert bundle.metrics().cameras == ("lobby", "b", "c")
    assert fingerprint(SiteConfig(model=bundle.folder)) == expected
    page = text(Path("out/report/pair-1-2.html").read_text())
    assert all(part in page for part in ("Upper body", "Lower body", "Head"))


def test_a_data_set_without_cameras_gets_one_metric(command, table):
    for row in table.read_text().splitlines()[1:]:
        path, person, camera, _ = row.split(",")
        Path("people", person).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, Path("people", person, camera + Path(path).suffix))
    options = ["--dataset", "folders", "--root", "people", "--weights", WEIGHTS, "--metric", "jirw"]
    assert "names no cameras" in command(*options, "--camera", "a=b")[1]
    assert "one metric for all" in command(*options)[1]
    assert read_bundle(Path("out")).metrics().cameras == ()
    assert sorted(path.name for path in Path("out/report").iterdir()) == ["index.html", "site.html"]


@pytest.mark.parametrize("is_iranet", [False, True])
def test_the_vectors_are_the_engines_wherever_they_are_made(table, models, tmp_path, is_iranet):
    def elsewhere(function, chunks):
        return map(pickle.loads(pickle.dumps(function)), chunks)

    model = random_bundle(tmp_path).folder if is_iranet else None
    plan = make_plan(Settings("csv", table, model, WEIGHTS, device="cpu", precision="f32"))
    told = []
    here, there = (described(plan, spread, lambda *news: told.append(news)) for spread in (None, elsewhere))
    site = {"model": model, "heads": {"precision": "f32"}} if is_iranet else {}
    embedder = {"precision": "f32"} | ({} if is_iranet else {"weights": WEIGHTS})
    engines = Describer(SiteConfig(device="cpu", embedder=embedder, **site))(
        [read_picture(plan.dataset.pictures.paths[row]) for row in plan.rows[-6:]]
    )
    np.testing.assert_allclose(here.descriptions.packed()[-6:], engines, atol=1e-5)
    np.testing.assert_allclose(here.descriptions.packed(), there.descriptions.packed(), atol=1e-6)
    assert (len(here.blocks), here.are_familiar) == (5 * is_iranet, False)
    assert told.count(("Describing", 150, 150)) == 2


def test_a_bundle_is_fitted_on_the_fold_that_it_was_trained_on(shared, models, tmp_path):
    origin = ORIGIN.model_copy(update={"dataset": "viper", "fold": 3})
    bundle = random_bundle(tmp_path, origin=origin, compare="body")
    plan = make_plan(Settings("viper", shared("viper"), bundle.folder, device="cpu", precision="f32"))
    assert plan.data == Data(dataset="viper", fold=3, people=316, pictures=632)
    assert described(plan, None, lambda *_: None).are_familiar


def test_a_machine_with_other_weights_is_refused(table, models, tmp_path):
    def elsewhere(function, chunks):
        shutil.copy(models / "osnet_x1_0_msmt17.pt", weights)
        return map(function, chunks)

    weights = shutil.copy(models / f"{WEIGHTS}.pt", tmp_path)
    with pytest.raises(UserError, match="not the same on every machine"):
        described(make_plan(Settings("csv", table, weights=weights)), elsewhere, lambda *_: None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--dataset markt", "There is no data set named"),
        ("--root untrained.csv", "has no training split"),
        ("--root few.csv", "has 3 training people"),
        ("--root gappy.csv", "absent.png (line 2) does not exist"),
        ("--fold -1", "csv has no fold -1. Choose from 0."),
        ("--workers 0", "at least 1"),
        ("--model absent", "There is no bundle absent"),
        ("--weights absent", "absent.pt is missing"),
        ("--camera d=lobby", "one of the cameras 'a', 'b', 'c'"),
        ("--out .", "exists already"),
        ("--out gappy.csv", "exists already"),
        ("--out gappy.csv/bundle", "cannot be written"),
    ],
)
def test_a_mistake_is_named_before_ray_starts_and_leaves_nothing(command, table, monkeypatch, options, message):
    header, *rows = table.read_text().splitlines()
    Path("untrained.csv").write_text("\n".join([header, *rows[-6:]]))
    Path("few.csv").write_text("\n".join([header, *rows[-15:]]))
    Path("gappy.csv").write_text("\n".join([header, "absent.png,Person 0,a,train", *rows]))
    interfering(monkeypatch, lambda: pytest.fail("Ray would have started."))
    code, said = command(*options.split())
    assert code == 2
    assert message in said
    assert sorted(path.name for path in Path().iterdir()) == ["few.csv", "gappy.csv", "untrained.csv"]


def test_ctrl_c_leaves_nothing(command, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    interfering(monkeypatch, interrupt)
    assert (command()[0], list(Path().iterdir())) == (130, [])


def test_a_folder_that_is_filled_meanwhile_is_kept(command, monkeypatch):
    interfering(monkeypatch, lambda: Path("out/mine").mkdir(parents=True))
    assert command("--weights", WEIGHTS, "--metric", "jirw")[0] == 2
    assert sorted(map(str, Path().rglob("*"))) == ["out", "out/mine"]


def test_on_ray_a_worker_may_die_and_the_metrics_are_those_of_one_process(arguments, command, tmp_path):
    options = ["--weights", WEIGHTS, "--metric", "jirw", "--workers", "2"]
    assert command(*options)[0] == 0
    stumbling = [sys.executable, Path(__file__).with_name("stumbling.py"), tmp_path / "begun"]
    done = subprocess.run(
        [*stumbling, *arguments, *options, "--out", "ray"], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    begun = list(Counter(sorted(map(int, Path("begun").read_text().split()))).values())
    assert begun[-1] == 2
    assert 1 in begun, "Finished pairs were fitted again."
    ours, rays = (read_bundle(Path(name)).metrics() for name in ("out", "ray"))
    assert ours.own_pairs == rays.own_pairs
    means = ours.spaces["body"].means
    cameras = np.arange(60) % len(ours.cameras)
    x = Descriptions((means[cameras] + np.random.default_rng(0).normal(0, 0.03, (60, means.shape[1]))).astype("f"))
    assert np.corrcoef([each.similarities(x, cameras, x, cameras).ravel() for each in (ours, rays)])[0, 1] > 0.999

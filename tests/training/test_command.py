"""What `train` refuses before it starts Ray. test_end_to_end.py runs whole trainings."""

import re
from pathlib import Path

import pytest

from reid_plugin.cli import main
from reid_plugin.config_file import load_settings
from reid_plugin.errors import UserError
from reid_plugin.training.run_folder import STATE, RunFolder
from reid_plugin.training.settings import TrainingConfig

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["prcc", "celeb-reid", "celeb-reid-light", "market1501"])
def test_the_papers_recipes_spell_out_the_defaults(name):
    config = load_settings(TrainingConfig, ROOT / f"configs/iranet_{name.replace('-', '_')}.yaml")
    rest = {"data": True, "run": True, "schedule": {"warm_up_share"}}
    assert config.data.dataset == name
    assert config.model_dump(exclude=rest) == TrainingConfig().model_dump(exclude=rest)
    assert config.schedule.warm_up_share * config.schedule.epochs == pytest.approx(10, abs=0.01)


def test_the_docs_list_every_setting():
    def keys(model, prefix=""):
        for name, field in model.model_fields.items():
            is_section = hasattr(field.annotation, "model_fields")
            yield from keys(field.annotation, f"{name}.") if is_section else [prefix + name]

    listed = set(re.findall(r"^\| `([a-z][\w.]+)` \|", (ROOT / "docs/training.md").read_text(), re.MULTILINE))
    assert {key for key in keys(TrainingConfig) if not key.startswith("heads.")} <= listed


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("", "", "Name the data with --dataset NAME --root PATH"),
        ("epochs: 3", "", "line 1: epochs is not a setting. Indent it under schedule"),
        ("model: {body_height_px: 100}", "", "model.body_height_px is '100', which should be a multiple of 16"),
        ("", "--epochs 0", "--epochs should be greater than or equal to 1"),
        ("", "--dataset markt --root .", "There is no data set named"),
        ("", "--out config.yaml", "config.yaml exists already"),
        ("", "--out .", "exists already"),
        ("model: {head: no, compare: head}", "--dataset csv --root a.csv", "compares by head, and its model has none"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(tmp_path, monkeypatch, capsys, config, options, message):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text(config)
    assert main(["train", "config.yaml", *options.split()]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["config.yaml"]


@pytest.mark.parametrize(
    ("options", "message"), [("--fold 1", "csv's last is 0"), ("--resume", "no checkpoint to resume from")]
)
def test_options_are_checked_against_the_data_and_the_run(people, tmp_path, capsys, options, message):
    assert main(["train", str(people), "--out", str(tmp_path / "bundle"), *options.split()]) == 2
    assert message in capsys.readouterr().err


def claim(folder, essentials, *, resume=False):
    with folder.claimed(essentials, resume=resume):
        return folder.has_checkpoint()


def test_an_interrupted_training_goes_on_only_when_asked_and_unchanged(tmp_path):
    folder, essentials = RunFolder.beside(tmp_path / "bundle"), {"seed": 0, "data": "a"}
    claim(folder, {"seed": 1})  # It saved nothing, so it is not in the way.
    with folder.claimed(essentials, resume=False):
        (folder.work / "ray/checkpoint_1").mkdir(parents=True)
        (folder.work / "ray/checkpoint_1" / STATE).touch()
        with pytest.raises(UserError, match="Another training is using"):
            claim(folder, essentials, resume=True)
    with pytest.raises(UserError, match="Go on with --resume"):
        claim(folder, essentials)
    with pytest.raises(UserError, match="began with other data:"):
        claim(folder, essentials | {"data": "b"}, resume=True)
    assert claim(folder, essentials, resume=True)


def test_a_folder_of_the_users_is_not_taken_for_a_run(tmp_path):
    (tmp_path / "bundle.run/work").mkdir(parents=True)
    with pytest.raises(UserError, match="is in the way"):
        claim(RunFolder.beside(tmp_path / "bundle"), {})
    assert (tmp_path / "bundle.run/work").exists()

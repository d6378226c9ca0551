"""`reid-plugin train`: labelled pictures in, a bundle out."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reid_plugin.cli.messages import say
from reid_plugin.errors import UserError

if TYPE_CHECKING:
    from reid_plugin.training.settings import TrainingConfig

OPTIONS = {"dataset": "data", "root": "data", "fold": "data", "epochs": "schedule", "workers": "run"}
"""Each overrides the setting of its name in that section."""


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "train",
        help="train IRANet on labelled pictures",
        description="Train IRANet on Ray Train, and write a bundle that track, serve and eval take as their model. "
        "Options override the config.",
    )
    parser.add_argument("config", type=Path, metavar="CONFIG", help="a recipe, such as configs/iranet_cpu.yaml")
    parser.add_argument("--dataset", metavar="NAME", help="csv or folders for your own data, or a public set's name")
    parser.add_argument("--root", metavar="PATH", help="the data set's folder, or its CSV file")
    parser.add_argument("--fold", type=int, metavar="N", help="which of VIPeR's or iLIDS's ten splits, from 0")
    parser.add_argument("--epochs", type=int, metavar="N")
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each GPU, or two on CPUs")
    parser.add_argument("--out", metavar="BUNDLE", help="a new folder (default: bundles/ and the config's name)")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint of this --out")
    parser.add_argument("--address", metavar="HOST:PORT", help="a Ray cluster, or auto (default: a private one)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from reid_plugin.cli.console import task_meter
    from reid_plugin.cluster.jobs import chosen_cluster, new_bundle
    from reid_plugin.outputs.folder import writing_to
    from reid_plugin.training.plan import make_plan
    from reid_plugin.training.run_folder import RunFolder

    config = _settings(options)
    out = Path(options.out or config.out or f"bundles/{options.config.stem}")
    with writing_to(out):
        out = new_bundle(out, f"it and any {out.name}.run beside it")
    plan = make_plan(config)
    for note in plan.dataset.notes:
        say(note)
    from reid_plugin.training.job import train  # Bad input is refused before torch loads.

    try:
        with writing_to(out), task_meter() as meter:
            train(plan, out, chosen_cluster(options.address), meter, resume=options.resume)
    except KeyboardInterrupt:
        if RunFolder.beside(out).has_checkpoint():
            say("Stopped. To go on from the last finished epoch, add --resume to the same command.")
        raise
    print(f"Wrote {out}. Give it to track or eval retrieval as --model, or to serve as `model:`.")


def _settings(options: argparse.Namespace) -> TrainingConfig:
    from pydantic import ValidationError

    from reid_plugin.config_file import load_settings
    from reid_plugin.training.settings import TrainingConfig

    settings: dict[str, Any] = load_settings(TrainingConfig, options.config).model_dump(exclude_unset=True)
    for name, section in OPTIONS.items():
        if (value := getattr(options, name)) is not None:
            settings.setdefault(section, {})[name] = value
    try:
        return TrainingConfig.model_validate(settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"--{first['loc'][-1]} {first['msg'].removeprefix('Input ')}.") from None

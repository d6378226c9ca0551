"""`reid-plugin fit-pairs`: labelled pictures in, a bundle with a metric for each pair of cameras out."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from reid_plugin.cli.messages import say
from reid_plugin.errors import UserError

if TYPE_CHECKING:
    from reid_plugin.cluster.progress import Meter
    from reid_plugin.pairing.job import Hands


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "fit-pairs",
        help="fit a calibrated metric for each pair of cameras",
        description="Fit a calibrated metric for each pair of cameras on a data set's training split, on Ray Train, "
        "and write a bundle that track, serve and eval take as their model.",
    )
    option = parser.add_argument
    option("--dataset", required=True, metavar="NAME", help="csv or folders for your own data, or a public set's name")
    option("--root", type=Path, required=True, metavar="PATH", help="the data set's folder, or its CSV file")
    option("--out", type=Path, required=True, metavar="BUNDLE", help="a new folder")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--model", type=Path, metavar="BUNDLE", help="a bundle, which is copied with the new metrics")
    either("--weights", metavar="NAME", help="an embedder's weights (default: those that track and serve use)")
    option("--metric", choices=["auto", "jirw"], default="auto", help="the steps that help (default), or JIRW alone")
    option(
        "--camera",
        action="append",
        default=[],
        metavar="DATASET_NAME=SITE_NAME",
        help="give a camera the name that the site has for it; can be repeated",
    )
    option("--fold", type=int, metavar="N", help="which of VIPeR's or iLIDS's ten splits (default: the model's, or 0)")
    option("--workers", type=int, metavar="N", help="that fit pairs (default: one for each free core)")
    option("--address", metavar="HOST:PORT", help="a Ray cluster, or auto (default: a private one)")
    option("--device", choices=["auto", "cpu", "cuda"], default="auto", help="where the networks run")
    option("--precision", choices=["auto", "f32", "bf16", "f16", "int8"], default="auto", help="the networks'")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from reid_plugin.cli.console import logging_to_user, task_meter
    from reid_plugin.cluster.jobs import new_bundle
    from reid_plugin.config import DEFAULT_EMBEDDER_WEIGHTS
    from reid_plugin.outputs.folder import writing_to
    from reid_plugin.pairing.job import PAGES, fit_pairs
    from reid_plugin.pairing.pages import INDEX
    from reid_plugin.pairing.plan import Settings, make_plan
    from reid_plugin.pairing.summary import as_text

    if options.workers is not None and options.workers < 1:
        raise UserError(f"--workers is {options.workers}. Ask for at least 1, or leave it out.")
    with writing_to(options.out):
        out = new_bundle(options.out)
    settings = Settings(
        dataset=options.dataset,
        root=options.root,
        model=options.model,
        weights=options.weights or DEFAULT_EMBEDDER_WEIGHTS,
        method=options.metric,
        fold=options.fold,
        renamings=options.camera,
        device=options.device,
        precision=options.precision,
    )
    with logging_to_user():
        plan = make_plan(settings)
    for note in plan.dataset.notes:
        say(note)
    with task_meter() as meter:
        outcome = fit_pairs(plan, out, _hands(options, meter), meter)
    print(as_text(outcome), *outcome.report.notes, sep="\n")
    print(f"\nWrote {out}. Give it to track or eval retrieval as --model, or to serve as `model:`.")
    print(f"Open {out / PAGES / INDEX}")


@contextmanager
def _hands(options: argparse.Namespace, meter: Meter) -> Iterator[Hands]:
    from reid_plugin.cluster.jobs import chosen_cluster
    from reid_plugin.pairing.job import Hands

    with chosen_cluster(options.address):
        from reid_plugin.pairing.on_ray import spreads

        with spreads(options.device, options.workers, meter) as (pictures, pairs):
            yield Hands(pictures, pairs)

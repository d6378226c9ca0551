"""`reid-plugin learn`: unlabelled footage in, a bundle for its site out."""

import argparse
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from reid_plugin.cli.messages import say
from reid_plugin.errors import UserError

if TYPE_CHECKING:
    from reid_plugin.cluster.progress import Meter
    from reid_plugin.config import SiteConfig
    from reid_plugin.learning.tuning import Tuning
    from reid_plugin.replay.sources import Source
    from reid_plugin.training.settings import TrainingConfig

SITE_STORE_TIMEOUT_S = 5


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "learn",
        help="adapt to a site from its own footage, without labels",
        description="Learn how a site's cameras lie and how people look in each, from videos or from a store. Writes a "
        "bundle for track and serve, with only what has proved better than the current one.",
    )
    option = parser.add_argument
    option("sources", nargs="*", metavar="[NAME=]SOURCE", help="one for each camera; without any, it reads the store")
    option("--out", type=Path, required=True, metavar="BUNDLE", help="a new folder")
    option("--config", type=Path, metavar="FILE", help="a site's settings, in YAML")
    option("--store", metavar="URL", help="redis://HOST:PORT or a SQLite file, to which any sources are added")
    option("--model", type=Path, metavar="BUNDLE", help="the current bundle (default: the config's, or none)")
    option("--fine-tune", action="store_true", help="also train the embedder, on Ray Train")
    option("--recipe", type=Path, metavar="FILE", help="a training config for that (default: one for a CPU)")
    option("--address", metavar="HOST:PORT", help="a Ray cluster for that, or auto (default: a private one)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from reid_plugin.cli.console import task_meter
    from reid_plugin.cluster.jobs import new_bundle
    from reid_plugin.config import SiteConfig
    from reid_plugin.config_file import load_config
    from reid_plugin.outputs.folder import drafting, writing_to

    config = load_config(options.config) if options.config else SiteConfig()
    config = config.model_copy(update={"model": options.model or config.model})
    with writing_to(options.out):
        out = new_bundle(options.out)
    (sources, url), recipe = _input(options, config), _recipe(options, config)
    config = _resolve_embedder(config, url, options.config)
    from reid_plugin.learning.job import learn, tracklets_in, write_bundle
    from reid_plugin.pairing.job import PAGES
    from reid_plugin.pairing.pages import INDEX
    from reid_plugin.stores.opening import open_store

    with drafting(out) as draft:
        url = url or str(draft.parent / "store.sqlite")
        if sources:
            _track(sources, config.model_copy(update={"store": url}), draft.parent / "tracked")
        with closing(open_store(url, create=False)) as store:
            tracklets = tracklets_in(store, config)
        with task_meter() as meter:
            lesson = learn(tracklets, config, _tuning(options, recipe, draft.parent, meter) if recipe else None)
        with writing_to(out):
            write_bundle(lesson, config, draft)
    print(lesson.as_text(), end="\n\n")
    if lesson.is_adopted:
        print(f"Wrote {out}. Give it to track as --model, or to serve as `model:`.")
    else:
        print(f"Nothing has beaten the current model, so {out} is that one unchanged.")
    print(f"Open {out / PAGES / INDEX}")


def _input(options: argparse.Namespace, config: SiteConfig) -> tuple[list[Source], str | None]:
    """The footage to track, and the store to read. Only `--store` lets footage into a lasting one."""
    from reid_plugin.config_file import site_store
    from reid_plugin.replay.sources import open_sources

    if options.sources:
        return open_sources(options.sources, config.cameras), options.store
    if options.store:
        return [], options.store
    if options.config is None:
        raise UserError("There is nothing to learn from. Give video files, or --store, or a site's --config.")
    url = site_store(config, options.config)
    return ([], url) if config.store or Path(url).exists() else (open_sources([], config.cameras), None)


def _resolve_embedder(config: SiteConfig, store_url: str | None, config_path: Path | None) -> SiteConfig:
    """Select the embedder of the input store, or else of the site's store, whose service is to load the bundle."""
    from reid_plugin.config_file import site_store
    from reid_plugin.stores.contract import StoreError
    from reid_plugin.vision.store_embedder import resolve_embedder_from_store

    if store_url:
        return resolve_embedder_from_store(config, store_url)
    if config_path is None:
        return config
    try:
        site_store_url = site_store(config, config_path)
        return resolve_embedder_from_store(config, site_store_url, upgrade=False, timeout_s=SITE_STORE_TIMEOUT_S)
    except StoreError as error:  # Learning from video files does not depend on the site's store.
        say(f"{error} The bundle will be for the default embedder, {config.embedder.weights}.")
        return config


def _recipe(options: argparse.Namespace, config: SiteConfig) -> TrainingConfig | None:
    if not options.fine_tune:
        if options.recipe or options.address:
            raise UserError("--recipe and --address are for fine-tuning. Add --fine-tune, or leave them out.")
        return None
    from reid_plugin.learning.tuning import checked_recipe

    return checked_recipe(options.recipe, config)


def _tuning(options: argparse.Namespace, recipe: TrainingConfig, work: Path, meter: Meter) -> Tuning:
    from reid_plugin.cluster.jobs import chosen_cluster
    from reid_plugin.learning.tuning import Tuning

    return Tuning(recipe, chosen_cluster(options.address), work, meter)


def _track(sources: Sequence[Source], config: SiteConfig, out: Path) -> None:
    from reid_plugin.cli.console import progress_bars
    from reid_plugin.replay.job import Job

    with progress_bars() as progress:
        summary = Job(sources, config, out, progress).run(time.monotonic())
    if not summary.complete:
        raise KeyboardInterrupt
    for note in summary.notes:
        say(note)

"""`reid-plugin track`: videos in, identities out."""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from reid_plugin.cli.messages import EXIT_INTERRUPTED, say

if TYPE_CHECKING:
    from reid_plugin.config import SiteConfig

EVERY_FRAME_PER_S = 1000


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "track",
        help="tell who is the same person in some videos",
        description="Follow people through videos or folders of frames, one per camera, and give each person one "
        "identity in all of them. Writes tracks.csv, summary.json and report.html.",
    )
    parser.add_argument("sources", nargs="*", metavar="[NAME=]SOURCE", help="NAME defaults to the file's stem")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--config", type=Path, metavar="FILE", help="a site's settings, in YAML")
    parser.add_argument("--store", metavar="URL", help="redis://HOST:PORT or a SQLite file (default: one in DIR)")
    parser.add_argument("--model", type=Path, metavar="BUNDLE", help="a trained model's folder (default: none)")
    parser.add_argument("--every-frame", action="store_true", help="run the detector on every frame")
    parser.add_argument("--video", action="store_true", help="also write each camera's annotated video")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    launched_s = time.monotonic()
    from reid_plugin.config import SiteConfig
    from reid_plugin.config_file import load_config

    config = load_config(options.config) if options.config else SiteConfig()
    detector = config.detector.model_copy(update={"per_second": EVERY_FRAME_PER_S} if options.every_frame else {})
    chosen = {"detector": detector, "store": options.store or config.store, "model": options.model or config.model}
    config = config.model_copy(update=chosen)
    return track(options.sources, config, options.out, launched_s, video=options.video)


def track(
    arguments: Sequence[str],
    config: SiteConfig,
    out: Path,
    launched_s: float,
    *,
    video: bool,
    notes: Sequence[str] = (),
) -> int:
    """Run the job behind a progress bar, tell the user how it went, and give the exit code."""
    from reid_plugin.cli.console import progress_bars
    from reid_plugin.replay.sources import open_sources

    sources = open_sources(arguments, config.cameras)
    from reid_plugin.replay.job import Job  # Bad input is refused before these libraries load.

    with progress_bars() as progress:
        summary = Job(sources, config, out, progress, video, notes).run(launched_s)
    for note in summary.notes:
        say(note)
    people = "1 person" if summary.identities == 1 else f"{summary.identities} people"
    print(f"{people} in {summary.frames} frames, in {summary.seconds:.1f} s. Open {out / 'report.html'}")
    return 0 if summary.complete else EXIT_INTERRUPTED

"""`reid-plugin demo`: the main job, with no input of the user's."""

import argparse
import time
from pathlib import Path

from reid_plugin.cli.messages import say
from reid_plugin.cli.track import track

STAND_IN_DETECTOR = "facebook/detr-resnet-50"
STAND_IN_EMBEDDER = "facebook/dinov2-small"


def add_parser(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = commands.add_parser(
        "demo",
        help="see it work on two synthetic videos",
        description="Make two synthetic camera views of the people in Ultralytics' sample photos, and track them.",
    )
    parser.add_argument("--out", type=Path, default=Path("demo"), metavar="DIR", help="the folder for the results")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    launched_s = time.monotonic()
    from reid_plugin.config import DetectorConfig, EmbedderConfig, SiteConfig
    from reid_plugin.demo_scene import write_scene
    from reid_plugin.vision.weights import MissingWeightsError, find_weights

    scene = write_scene(options.out / "synthetic")
    notes = [f"These videos are synthetic: {scene.people} people cut from Ultralytics' sample photos."]
    weights = []
    for default, stand_in in (
        (DetectorConfig().weights, STAND_IN_DETECTOR),
        (EmbedderConfig().weights, STAND_IN_EMBEDDER),
    ):
        try:
            find_weights(default)
            weights.append(default)
        except MissingWeightsError:
            say(f"Loading {stand_in}, from Hugging Face.")
            notes.append(f"{default} could not be downloaded, so the demo used {stand_in} in its place.")
            weights.append(stand_in)
    detector, embedder = DetectorConfig(weights=weights[0]), EmbedderConfig(weights=weights[1])
    sources = [f"{camera}={path}" for camera, path in scene.videos.items()]
    config = SiteConfig(store=":memory:", detector=detector, embedder=embedder)  # Each demo starts with nobody known.
    return track(sources, config, options.out, launched_s, video=True, notes=notes)

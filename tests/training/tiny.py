"""The smallest IRANet, and people for it."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import torch

from reid_plugin.bundle import Architecture
from reid_plugin.config_file import load_config
from reid_plugin.training.loader import Batch
from reid_plugin.vision.describer import fingerprint
from tests.learning.floor import fill, seen

TINY = Architecture(width="x0_25", body_height_px=64, body_width_px=32, head_px=32)


def drawn_batch(headed=range(8)):
    """Four people with two noisy pictures each."""
    random, labels = torch.Generator().manual_seed(0), torch.arange(8) // 2
    colours = torch.randint(0, 200, (4, 2, 1, 3), generator=random)[labels].repeat_interleave(32, dim=1)
    bodies = (colours + torch.randint(0, 55, (8, 64, 32, 3), generator=random)).byte()
    headed = torch.tensor(list(headed), dtype=torch.long)
    return Batch(bodies, labels, headed, bodies[headed, :32], torch.tensor([0, 0, 1, 0.25]).repeat(len(headed), 1))


def write_people(shared, folder):
    """A config that trains it on 40 of VIPeR's people, who are listed in people.csv beside it."""
    with (folder / "people.csv").open("w", newline="") as file:
        rows = [
            (path, f"Person {path.name[:3]}", camera)
            for camera in ("cam_a", "cam_b")
            for path in sorted(shared(f"viper/{camera}").iterdir())[:40]
        ]
        csv.writer(file).writerows([("path", "identity", "camera"), *rows])
    (folder / "tiny.yaml").write_text(f"""
data: {{dataset: csv, root: people.csv}}
weights: {shared("models/osnet_x0_25_msmt17.pt")}
model: {TINY.model_dump_json()}
heads: {{locator: pose, weights: {shared("models/yolo11n-pose.pt")}, precision: f32}}
batch: {{people: 8, pictures_each: 2}}
schedule: {{epochs: 4}}
run: {{device: cpu, workers: 2, threads: 1, precision: f32, evaluate_every: 2}}
""")
    return folder / "tiny.yaml"


def write_unlabelled(shared, folder):
    """A site whose store has 70 of VIPeR's people in two cameras, with synthetic vectors, and the briefest recipe."""
    weights = shared("models/osnet_x0_25_msmt17.pt")
    (folder / "site.yaml").write_text(f"embedder: {{weights: {weights}, precision: f32}}")
    (folder / "brief.yaml").write_text(f"""
weights: {weights}
model: {TINY.model_copy(update={"head": False}).model_dump_json()}
schedule: {{epochs: 1}}
run: {{device: cpu, workers: 1, precision: f32}}
""")
    tracklets = []
    for name, camera in (("cam_a", "east"), ("cam_b", "north")):
        for person, path in enumerate(sorted(shared(f"viper/{name}").iterdir())[:70], 1):
            tracklet, jpeg = seen(person, camera, 100 * person, 1), cv2.imencode(".jpg", cv2.imread(str(path)))[1]
            tracklets.append(replace(tracklet, vector=np.resize(tracklet.vector, 512), picture_jpeg=jpeg.tobytes()))
    fill(folder / "site.sqlite", tracklets, fingerprint(load_config(folder / "site.yaml")))

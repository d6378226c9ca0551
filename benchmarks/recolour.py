"""Makes a synthetic cloth-changing data set by recolouring Market-1501's clothes.

usage: python -m benchmarks.recolour MARKET_ROOT OUT [--outfits 3]

Writes OUT/people.csv, for `--dataset csv`, and its pictures. The splits are Market's own. Only colours change: cut,
patterns, bags and build stay, so this is easier than real changes of clothes. Every picture gets its own outfit,
as in Celeb-reID-light, unless --outfits says how many each person has.

The pose model misses a third of the recoloured people, which real clothes would not cause. So each picture's head is
located before it is recoloured, and put into the cache of heads. It has no say in what is recoloured.
"""

import argparse
import colorsys
import csv
import random
import sys
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from reid_plugin.config import HeadConfig
from reid_plugin.datasets.dataset import Pictures
from reid_plugin.datasets.heads import located_heads
from reid_plugin.datasets.loading import load_dataset
from reid_plugin.errors import UserError
from reid_plugin.video.images import read_bgr, resized

DISTRACTORS = "0000"
WIDTH, HEIGHT = 64, 128
# Outlines in pixels. They are the same in every picture, so they say nothing of where a head is.
BODY_XY = [(0, 23), (12, 17), (21, 17), (26, 22), (37, 22), (42, 17), (51, 17), (63, 23), (63, 127), (0, 127)]
WAIST_Y = 67
FOLD_PX = 3.0
SHADING = 0.35


class Garment(NamedTuple):
    colour_bgr: tuple[float, ...]
    polarity: int
    """Whether the shading is inverted. If it never were, outlines would tell a light original from a dark one."""


def soft_regions() -> tuple[np.ndarray, np.ndarray]:
    """How much of each pixel is recoloured, and the lower garment's share of that. Both are (height, width, 1)."""
    body = cv2.fillPoly(np.zeros((HEIGHT, WIDTH), np.float32), [np.array(BODY_XY)], 1.0)
    lower = np.zeros_like(body)
    lower[WAIST_Y:] = 1
    return cv2.GaussianBlur(body, (0, 0), 1.5)[..., None], cv2.GaussianBlur(lower, (0, 0), 2.0)[..., None]


BODY, LOWER = soft_regions()


def garment(seed: str) -> Garment:
    draw = random.Random(seed)
    rgb = colorsys.hsv_to_rgb(draw.random(), draw.uniform(0.0, 0.8), draw.uniform(0.2, 0.85))
    return Garment(tuple(255 * value for value in reversed(rgb)), draw.choice((-1, 1)))


def shading(image_bgr: np.ndarray) -> np.ndarray:
    """Folds and outlines, from -1 to 1, without the local brightness or contrast. (height, width, 1)."""
    grey = cv2.cvtColor(image_bgr, cv2.COLOR_BGR2GRAY).astype(np.float32)
    detail = grey - cv2.GaussianBlur(grey, (0, 0), FOLD_PX)
    contrast = np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 2 * FOLD_PX))
    return np.tanh(detail / (1.5 * contrast + 4))[..., None]


def recoloured(image_bgr: np.ndarray, upper: Garment, lower: Garment, light: float) -> np.ndarray:
    folds = SHADING * shading(image_bgr)
    top, bottom = (np.float32(each.colour_bgr) * (light + each.polarity * folds) for each in (upper, lower))
    clothes = top + LOWER * (bottom - top)
    return (image_bgr + BODY * (clothes - image_bgr)).clip(0, 255).round().astype(np.uint8)


def outfits(pictures: Pictures, count: int) -> list[int]:
    """For each row. A person's cameras take turns at the outfits. Distractors are all different people."""
    worn = {}
    for person, name in enumerate(pictures.identity_names):
        cameras = np.unique(pictures.cameras[pictures.identities == person]).tolist()
        cameras.sort(key=lambda camera: random.Random(f"{name}/camera {camera}").random())
        worn |= {(person, camera): turn % count for turn, camera in enumerate(cameras)}
    return [
        row if pictures.identity_names[person] == DISTRACTORS else worn[person, camera]
        for row, (person, camera) in enumerate(zip(pictures.identities, pictures.cameras, strict=True))
    ]


def keep_heads(originals: dict[Path, Path]) -> None:
    """Takes each recoloured picture's original. Training and scoring use these two precisions."""
    for config in (HeadConfig(), HeadConfig(precision="f32")):
        boxes = dict(zip(originals, located_heads(list(originals.values()), config), strict=True))
        located_heads(list(boxes), config, spread=lambda _, chunks, boxes=boxes: ([*map(boxes.get, c)] for c in chunks))


def main(market_root: Path, out: Path, outfit_count: int | None) -> None:
    market = load_dataset("market1501", market_root)
    pictures, fold = market.pictures, market.folds[0]
    trial, originals = fold.protocols[0].trials[0], {}
    worn = outfits(pictures, outfit_count) if outfit_count else range(len(pictures.paths))
    table = [("path", "identity", "camera", "outfit", "split")]
    for split, rows in ("train", fold.train), ("query", trial.query), ("gallery", trial.gallery):
        (out / split).mkdir(parents=True, exist_ok=True)
        for row in rows:
            identity, path = pictures.identity_names[pictures.identities[row]], f"{split}/{pictures.paths[row].name}"
            if (image := read_bgr(pictures.paths[row])) is None:
                raise UserError(f"Cannot read {pictures.paths[row]}. Unpack the data set anew.")
            upper, lower = (garment(f"{identity}/{worn[row]}/{part}") for part in ("upper", "lower"))
            image = recoloured(resized(image, (WIDTH, HEIGHT)), upper, lower, random.Random(path).uniform(0.85, 1.15))
            (out / path).write_bytes(cv2.imencode(".jpg", image)[1])
            originals[out.absolute() / path] = pictures.paths[row]
            table.append((path, identity, pictures.camera_names[pictures.cameras[row]], worn[row], split))
    with (out / "people.csv").open("w", newline="") as file:
        csv.writer(file).writerows(table)
    keep_heads(originals)
    print(f"{len(table) - 1:,} pictures in {out / 'people.csv'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("market_root", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--outfits", type=int, dest="outfit_count")
    try:
        main(**vars(parser.parse_args()))
    except UserError as error:
        sys.exit(str(error))

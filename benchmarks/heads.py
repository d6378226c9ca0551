"""Fits the pose locator's map to VIPeR's model-labelled heads, and scores a locator on the people left out of the fit.

python -m benchmarks.heads ../shared/viper [--locator NAME] [--weights FILE] [--precision P]
"""

import argparse
import csv
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import least_squares

from reid_plugin.boxes import iou
from reid_plugin.config import HeadConfig
from reid_plugin.vision.heads.keypoints import CENTRE_WEIGHTS, EXTENT_WEIGHTS, map_keypoints
from reid_plugin.vision.heads.locator import HeadLocator
from reid_plugin.vision.heads.pose import PoseHeads
from reid_plugin.vision.weights import find_weights

VIPER_XYXY = np.array([48, 128, 48, 128])
RIDGE = 10.0


def labelled_heads(viper):
    """The crops, their heads in pixels, and which are for fitting: those of the even identities."""
    with (viper / "heads.csv").open() as file:
        rows = list(csv.DictReader(file))
    crops = [cv2.imread(str(viper / row["path"])) for row in rows]
    boxes = np.array([[float(row[side]) for side in ("x1", "y1", "x2", "y2")] for row in rows])
    return crops, boxes, np.array([int(Path(row["path"]).name.partition("_")[0]) % 2 == 0 for row in rows])


def fit(keypoints, boxes):
    """The map's weights. Boxes are clipped before they are compared, as most labels end at the picture's top."""

    def split(weights):
        return weights[: CENTRE_WEIGHTS.size], weights[CENTRE_WEIGHTS.size :].reshape(EXTENT_WEIGHTS.shape)

    def errors(weights):
        return np.r_[(map_keypoints(keypoints, *split(weights)).clip(0, VIPER_XYXY) - boxes).ravel(), RIDGE * weights]

    return split(least_squares(errors, np.zeros(CENTRE_WEIGHTS.size + EXTENT_WEIGHTS.size), loss="soft_l1").x)


def show(name, boxes, truth):
    overlaps = np.nan_to_num(iou(boxes, truth).diagonal())
    print(f"{name:<32}{(overlaps >= 0.5).mean():>9.1%}{(overlaps >= 0.7).mean():>9.1%}{overlaps.mean():>10.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("viper", type=Path)
    for setting in HeadConfig.model_fields:
        parser.add_argument(f"--{setting.replace('_', '-')}")
    settings = vars(parser.parse_args())
    crops, boxes, fitting = labelled_heads(settings.pop("viper"))
    config, truth = HeadConfig(**settings), boxes[~fitting]
    locator = HeadLocator(config)
    start = time.process_time()
    heads = locator([crop for crop, fits in zip(crops, fitting, strict=True) if not fits])
    print(f"{1000 * (time.process_time() - start) / len(heads):.1f} ms of CPU a crop")

    print(f"{f'{len(truth)} heads left out':<32}{'IoU 0.5':>9}{'IoU 0.7':>9}{'Mean IoU':>10}")
    show("One fixed box", np.tile(np.median(boxes[fitting], axis=0), (len(truth), 1)), truth)
    show(f"{config.locator}, {locator.runtime}", heads * VIPER_XYXY, truth)
    if config.locator == "pose":
        keypoints = PoseHeads(find_weights(config.weights), "auto", "f32").keypoints(crops)
        found = fitting & keypoints[..., 2].any(axis=1)
        centre, extent = fit(keypoints[found], boxes[found])
        show("The map below, f32", map_keypoints(keypoints[~fitting], centre, extent).clip(0, VIPER_XYXY), truth)
        print(f"CENTRE_WEIGHTS = np.array({centre.round(3).tolist()})")
        print(f"EXTENT_WEIGHTS = np.array({extent.round(3).tolist()})")


if __name__ == "__main__":
    main()

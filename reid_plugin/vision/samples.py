"""Fixed pictures made from the photos that Ultralytics ships. They calibrate int8 and check its accuracy."""

import importlib.util
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from reid_plugin.records import Image

PEOPLE_XYXY = (
    ("bus.jpg", (50, 398, 246, 904)),
    ("bus.jpg", (222, 405, 346, 860)),
    ("bus.jpg", (668, 390, 810, 880)),
    ("zidane.jpg", (748, 42, 1148, 712)),
    ("zidane.jpg", (330, 197, 760, 712)),
)


@cache
def photo(name: str) -> Image:
    """One of Ultralytics' sample photos, in BGR. Importing the package to ask where they are would take seconds."""
    package = importlib.util.find_spec("ultralytics")
    assert package is not None
    return np.asarray(cv2.imread(str(Path(str(package.origin)).with_name("assets") / name)), np.uint8)


def sample_scenes(count: int, size_wh: tuple[int, int], seed: int) -> list[Image]:
    """Views that hold people at many sizes, under varied light."""
    random = np.random.default_rng(seed)
    scenes = []
    for index in range(count):
        name, (x1, y1, x2, y2) = PEOPLE_XYXY[index % len(PEOPLE_XYXY)]
        scale = random.uniform(0.2, 0.8) * size_wh[1] / (y2 - y1)
        small = cv2.resize(photo(name), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        shift = random.uniform(0.35, 0.65, 2) * size_wh - scale * np.array([x1 + x2, y1 + y2]) / 2
        view = cv2.warpAffine(small, np.c_[np.eye(2), shift], size_wh, borderMode=cv2.BORDER_REFLECT)
        scenes.append(_relight(np.asarray(view, np.uint8), random))
    return scenes


def sample_crops(count: int, size_wh: tuple[int, int], seed: int) -> list[Image]:
    """Person crops with loose boxes, from near and far, in many colours and under varied light."""
    random = np.random.default_rng(seed)
    crops = []
    for index in range(count):
        name, box = PEOPLE_XYXY[index % len(PEOPLE_XYXY)]
        x1, y1, x2, y2 = (box + random.normal(0, 12, 4)).clip(0).astype(int)
        height = int(random.integers(60, 256))
        far = cv2.resize(photo(name)[y1:y2, x1:x2], (height // 2, height), interpolation=cv2.INTER_AREA)
        crop = np.asarray(cv2.resize(far, size_wh), np.uint8)
        for part in np.split(crop, [size_wh[1] // 6, size_wh[1] // 2])[1:]:
            part[:] = (part * random.uniform(0.6, 1.6, 3)).clip(0, 255)
        crops.append(_relight(crop, random))
    return crops


def _relight(image_bgr: Image, random: np.random.Generator) -> Image:
    lit = 255 * (image_bgr / 255) ** random.uniform(0.6, 1.6) * random.uniform(0.9, 1.1, 3) * random.uniform(0.6, 1.2)
    return np.ascontiguousarray(lit.clip(0, 255)[:, :: random.choice([-1, 1])], np.uint8)

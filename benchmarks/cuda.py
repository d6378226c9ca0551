"""Checks inference and a training step on CUDA against f32 torch on the CPU, and times both. It needs no Ray.

    python -m benchmarks.cuda [--precision f16] [WEIGHTS ...]

Exits with 1 if they disagree. As a script, this file would hide NVIDIA's package `cuda` from torch.
A time is the median of whole calls by one thread, from pictures in main memory to results in main memory.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.training_cuda import check_training
from reid_plugin.boxes import iou
from reid_plugin.config import DetectorConfig, EmbedderConfig, Precision
from reid_plugin.records import Detections, Floats, Image
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.runtime import Network, Recipe
from reid_plugin.vision.samples import sample_crops, sample_scenes

MIN_IOU = 0.95
MIN_COSINE = 0.999
CLEAR_SCORE = 0.6
THREADS = 8
REPEATS = 100


@dataclass(frozen=True)
class Case:
    """One kind of input: calls on CUDA, and what each should give."""

    name: str
    calls: list[Callable[[], Any]]
    expected: list[Any]
    agreement: Callable[[Any, Any], float]
    min_agreement: float


def plain_torch(recipe: Recipe, *_: str) -> tuple[Network, str]:
    """Stands in for `load_network`."""
    module = recipe.build()

    def run(images_bgr: Image) -> Floats:
        with torch.inference_mode():
            return np.asarray(module(torch.tensor(images_bgr).float()))

    return run, "torch f32"


def worst_iou(a: Detections, b: Detections) -> float:
    """How well the worst clear person of either result is matched in the other."""
    overlaps = iou(a.boxes_xyxy, b.boxes_xyxy)
    best = np.r_[overlaps.max(axis=1, initial=0), overlaps.max(axis=0, initial=0)]
    return float(best[np.r_[a.scores, b.scores] >= CLEAR_SCORE].min(initial=1))


def worst_cosine(a: Floats, b: Floats) -> float:
    return float((a * b).sum(axis=1).min())


def detector_cases(weights: str, precision: Precision) -> Iterator[Case]:
    config = DetectorConfig(weights=weights, precision=precision)
    with patch("reid_plugin.vision.detector.load_network", plain_torch):
        exact = Detector(config)
    fast = Detector(config, "cuda")
    scenes = sample_scenes(10, (1280, 720), 2)
    for size_px in (320, 640, 1280):
        expected = [exact(scene, size_px) for scene in scenes]
        assert any((found.scores >= CLEAR_SCORE).any() for found in expected), "There is nobody to compare."
        calls: list[Callable[[], Any]] = [partial(fast, scene, size_px) for scene in scenes]
        yield Case(f"720p frame at {size_px} px", calls, expected, worst_iou, MIN_IOU)


def embedder_cases(weights: str, precision: Precision) -> Iterator[Case]:
    config = EmbedderConfig(weights=weights, precision=precision)
    with patch("reid_plugin.vision.embedder.load_network", plain_torch):
        exact = Embedder(config)
    fast = Embedder(config, "cuda")
    crops = sample_crops(80, (96, 192), 2)
    vectors = exact(crops)
    for count in (1, 3, 8, 32, 70):
        batches = [slice(start, start + count) for start in range(10)]
        calls: list[Callable[[], Any]] = [partial(fast, crops[batch]) for batch in batches]
        yield Case(f"batch of {count}", calls, [vectors[batch] for batch in batches], worst_cosine, MIN_COSINE)


def median_ms(call: Callable[[], Any]) -> float:
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return 1000 * statistics.median(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", nargs="*", default=["yolov8s", "yolo11n-pose", "osnet_x1_0_msmt17"])
    parser.add_argument("--precision", choices=["f16", "bf16", "f32"], default="f16")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("torch finds no CUDA device.")
    cases = []
    for weights in options.weights:
        make = embedder_cases if "osnet" in weights or "dinov2" in weights else detector_cases
        cases += [(weights, case) for case in make(weights, options.precision)]

    # The threads come first, so that graphs are recorded while other networks and sizes are running.
    with ThreadPoolExecutor(THREADS) as pool:
        rounds = [[pool.submit(case.calls[index]) for _, case in cases] for index in range(10)]

    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, {options.precision}\n")
    print(f"| Weights | Input | ms | Worst agreement | The same from {THREADS} threads |\n|---|---|---|---|---|")
    passed = True
    for (weights, case), futures in zip(cases, zip(*rounds, strict=True), strict=True):
        alone = np.min([case.agreement(a, call()) for a, call in zip(case.expected, case.calls, strict=True)])
        together = np.min([case.agreement(a, b.result()) for a, b in zip(case.expected, futures, strict=True)])
        passed &= bool(alone >= case.min_agreement and together >= case.min_agreement)
        print(f"| {weights} | {case.name} | {median_ms(case.calls[0]):.1f} | {alone:.5f} | {together:.5f} |")
    passed &= check_training(torch.device("cuda"))
    print(f"\n{'Passed' if passed else 'FAILED'}, with {torch.cuda.max_memory_reserved() / 1e6:.0f} MB on the device.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

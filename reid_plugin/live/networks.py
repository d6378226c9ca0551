"""The networks of this process, each as a function from a batch of pictures to their results."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count
from queue import PriorityQueue
from typing import Any

import numpy as np

from reid_plugin.config import Device, HeadConfig, SiteConfig
from reid_plugin.live.stage import Batched, Located
from reid_plugin.records import Floats, Image
from reid_plugin.vision.describer import detector_finds_heads
from reid_plugin.vision.detector import Detector
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.heads.locator import HeadLocator
from reid_plugin.vision.runtime import core_count

type Job[Picture] = Callable[[Picture, float], Floats]
"""From a picture, and the seconds that it has waited for a core, to its result."""

NICENESS = 5
"""Decoding and the association need little, but every answer waits for them."""
HURRY_AFTER_S = 0.035
HURRIED_AGREEMENT = 0.9
"""A crop that has waited gets a cheaper precision than `auto` would choose, which does less harm than a backlog."""


def load_detector(config: SiteConfig) -> Batched[Image]:
    detector = _CORES.threads.submit(Detector, config.detector, config.device, detector_finds_heads(config)).result()
    if detector.runtime.startswith("CUDA"):
        return detector.find
    # It goes first: a late frame is dropped, and a late crop only waits.
    return lambda images_bgr: _CORES.map(lambda image_bgr, _: detector.find([image_bgr])[0], images_bgr, rank=0)


def load_locator(config: HeadConfig, device: Device) -> Batched[Image]:
    locator = _CORES.threads.submit(HeadLocator, config, device).result()
    if not locator.runtime.startswith("OpenVINO"):
        return lambda crops_bgr: list(locator(crops_bgr))
    return lambda crops_bgr: _CORES.map(lambda crop_bgr, _: locator([crop_bgr])[0], crops_bgr, rank=1)


def load_embedder(config: SiteConfig) -> Batched[Located]:
    exact = _CORES.threads.submit(Embedder, config.embedder, config.device, config.model).result()
    if exact.runtime.startswith("CUDA"):
        return lambda crops: list(_embed(exact, crops)) if crops else []
    hurried = _CORES.threads.submit(Embedder, config.embedder, config.device, config.model, HURRIED_AGREEMENT).result()
    if hurried.runtime == exact.runtime:
        hurried = exact

    def embed(crop: Located, waited_s: float) -> Floats:
        vector: Floats = _embed(hurried if waited_s > HURRY_AFTER_S else exact, [crop])[0]
        return vector

    return lambda crops: _CORES.map(embed, crops, rank=1)


def _embed(embedder: Embedder, crops: Sequence[Located]) -> Floats:
    return embedder([crop_bgr for crop_bgr, _ in crops], np.array([head_box for _, head_box in crops]))


class _Cores:
    """A GPU takes a batch whole, but a CPU is fastest with one picture on each core, whichever network it is for."""

    def __init__(self) -> None:
        # The spare thread fills the moments in which another is between two pictures.
        self.threads = ThreadPoolExecutor(core_count() + 1, "network", os.nice, (NICENESS,))
        """Load a network on them, as its runtime's own threads inherit their niceness."""
        self._numbers = count()
        self._waiting: PriorityQueue[tuple[int, int, float, Job[Any], Any, Future[Floats]]] = PriorityQueue()

    def map[Picture](self, job: Job[Picture], pictures: Sequence[Picture], rank: int) -> list[Floats]:
        """The next free core takes the oldest picture of the lowest rank."""
        results: list[Future[Floats]] = [Future() for _ in pictures]
        for picture, result in zip(pictures, results, strict=True):
            self._waiting.put((rank, next(self._numbers), time.monotonic(), job, picture, result))
            self.threads.submit(self._work)
        return [result.result() for result in results]

    def _work(self) -> None:
        _, _, since_s, job, picture, result = self._waiting.get()
        try:
            result.set_result(job(picture, time.monotonic() - since_s))
        except Exception as error:
            result.set_exception(error)


_CORES = _Cores()

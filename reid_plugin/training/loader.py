"""Reads batches of bodies and heads ahead of the model."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from reid_plugin.bundle import Architecture
from reid_plugin.datasets.checks import read_picture
from reid_plugin.records import Floats, Image, Ints
from reid_plugin.training.augmentation import vary
from reid_plugin.vision.heads.locator import cut_head

MAX_THREADS = 8


class Batch(NamedTuple):
    """Pictures are (n, height, width, 3) BGR bytes. Only the bodies at `headed` have a head."""

    bodies: Tensor
    labels: Tensor
    headed: Tensor
    heads: Tensor
    head_boxes: Tensor
    """Where each head is in its body, as fractions."""

    def to(self, device: torch.device) -> Batch:
        return Batch(*(tensor.to(device, non_blocking=True) for tensor in self))


@dataclass(frozen=True, eq=False)
class Loader:
    """Rows index `paths`, `labels` and `head_boxes`, which are NaN for a picture without a head."""

    paths: Sequence[Path]
    labels: Ints
    head_boxes: Floats
    architecture: Architecture
    erasing: float

    def __call__(self, batches: Iterable[Ints], seed: Sequence[int] | None = None) -> Iterator[Batch]:
        """The batches in order, augmented if there is a seed. Threads do, as OpenCV works outside Python's lock."""
        threads = min(torch.get_num_threads(), MAX_THREADS)
        ahead: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(threads, "loader") as pool:
            for number, rows in enumerate(batches):
                ahead.append(pool.submit(self._batch, rows, np.random.default_rng([*seed, number]) if seed else None))
                if len(ahead) > threads:
                    yield ahead.popleft().result()
            yield from (batch.result() for batch in ahead)

    def _batch(self, rows: Ints, random: np.random.Generator | None) -> Batch:
        side = self.architecture.head_px
        bodies, heads, boxes = zip(*(self._picture(row, random) for row in rows), strict=True)
        headed = np.flatnonzero([head is not None for head in heads])
        found = np.array([heads[place] for place in headed], np.uint8).reshape(-1, side, side, 3)
        columns = np.stack(bodies), self.labels[rows], headed, found, np.array(boxes, np.float32)[headed]
        return Batch(*map(torch.from_numpy, columns))

    def _picture(self, row: int, random: np.random.Generator | None) -> tuple[Image, Image | None, Floats]:
        picture, box = read_picture(self.paths[row]), self.head_boxes[row]
        body = np.asarray(cv2.resize(picture, self.architecture.body_size_wh), np.uint8)
        head = None if np.isnan(box[0]) else cut_head(picture, box, self.architecture.head_px)
        if random is not None:
            mirror = random.random() < 0.5
            if head is not None:
                head, _ = vary(head, box, mirror, self.erasing, random)
            body, box = vary(body, box, mirror, self.erasing, random)
        return body, head, box

"""Describes a data set's pictures, on all cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from reid_plugin.boxes import mirrored
from reid_plugin.datasets.checks import read_picture
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.vectors import unit
from reid_plugin.records import Floats, Image, Ints
from reid_plugin.vision.embedder import Embedder
from reid_plugin.vision.runtime import core_count

BATCH = 16


def describe_rows(
    embedder: Embedder,
    paths: Sequence[Path],
    head_boxes: Floats,
    rows: Ints,
    *,
    mirror: bool,
    advance: Callable[[int], None],
) -> Descriptions:
    """One row for each of `paths`. Those not among `rows` are zeros, which take no memory."""

    def describe(batch: Ints) -> Descriptions:
        crops, boxes = [read_picture(paths[row]) for row in batch], head_boxes[batch]
        described = _with_mirror(embedder, crops, boxes) if mirror else embedder.describe(crops, boxes)
        advance(len(batch))
        return described

    first = describe(rows[:1])
    shape = len(paths), first.body.shape[1]
    body, head = np.zeros(shape, np.float32), None if first.head is None else np.zeros(shape, np.float32)

    def keep(batch: Ints, described: Descriptions) -> None:
        body[batch] = described.body
        if head is not None:
            head[batch] = described.head

    keep(rows[:1], first)
    batches = [rows[start : start + BATCH] for start in range(1, len(rows), BATCH)]
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(lambda batch: keep(batch, describe(batch)), batches))
    return Descriptions(body, head)


def _with_mirror(embedder: Embedder, crops_bgr: Sequence[Image], head_boxes: Floats) -> Descriptions:
    """Adds the mirrored pictures' vectors. LightMBN does so before it normalises the parts, and this after."""
    plain = embedder.describe(crops_bgr, head_boxes)
    other = embedder.describe([crop[:, ::-1].copy() for crop in crops_bgr], mirrored(head_boxes))
    head = None if plain.head is None or other.head is None else unit(plain.head + other.head)
    return Descriptions(unit(plain.body + other.body), head)

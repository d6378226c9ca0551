"""Describes the training pictures once, as the engine would get them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from reid_plugin.cluster.progress import Meter
from reid_plugin.config import Device, EmbedderConfig
from reid_plugin.datasets.checks import read_picture
from reid_plugin.datasets.heads import CHUNK_SIZE, located_heads
from reid_plugin.errors import UserError
from reid_plugin.evaluation.retrieval.describing import describe_rows
from reid_plugin.evaluation.retrieval.unseen import are_familiar, samples_of
from reid_plugin.metric.descriptions import Descriptions
from reid_plugin.metric.fitting import Spread
from reid_plugin.metric.samples import Samples
from reid_plugin.pairing.plan import Plan
from reid_plugin.records import Floats
from reid_plugin.vision.embedder import IRANET_BLOCKS, Embedder, shaping


def described(plan: Plan, spread: Spread | None, meter: Meter) -> Samples:
    """On this process's threads, unless `spread` is given."""
    dataset, rows, bundle, device = plan.dataset, plan.rows, plan.bundle, plan.settings.device
    boxes = np.full((len(dataset.pictures.paths), 4), np.nan, np.float32)
    if plan.heads:
        paths = [dataset.pictures.paths[row] for row in rows]
        boxes[rows] = located_heads(paths, plan.heads, device, spread, partial(meter, "Locating heads"))
    model = bundle.folder.absolute() if bundle else None
    network = _Network(plan.embedder, device, model, shaping(plan.embedder, model))
    counts: list[int] = []

    def advance(count: int) -> None:
        counts.append(count)
        meter("Describing", sum(counts), len(rows))

    origin = bundle.manifest.origin if bundle else None
    return samples_of(
        dataset,
        rows,
        _there(plan, network, boxes, advance, spread) if spread else _here(plan, network, boxes, advance),
        blocks=IRANET_BLOCKS if bundle else (),
        head_weight=bundle.manifest.architecture.head_weight if bundle else 0,
        familiar=are_familiar(dataset, dataset.folds[plan.fold], origin, plan.embedder.weights),
    )


@dataclass(frozen=True)
class _Network:
    """All that another process needs to load the same embedder."""

    config: EmbedderConfig
    device: Device
    model: Path | None
    shaping: str

    def load(self) -> Embedder:
        if shaping(self.config, self.model) != self.shaping:
            name = self.model or self.config.weights
            raise UserError(f"{name} is not the same on every machine. Give all of them one copy.")
        return Embedder(self.config, self.device, self.model)


_loaded = lru_cache(maxsize=1)(_Network.load)


def _here(plan: Plan, network: _Network, boxes: Floats, advance: Callable[[int], None]) -> Descriptions:
    embedder, paths = network.load(), plan.dataset.pictures.paths
    return embedder.centred(describe_rows(embedder, paths, boxes, plan.rows, mirror=False, advance=advance))


def _there(
    plan: Plan, network: _Network, boxes: Floats, advance: Callable[[int], None], spread: Spread
) -> Descriptions:
    paths = plan.dataset.pictures.paths
    chunks = np.split(plan.rows, range(CHUNK_SIZE, len(plan.rows), CHUNK_SIZE))
    found = spread(partial(_describe, network), [([paths[row] for row in rows], boxes[rows]) for rows in chunks])
    parts: list[Floats] = []
    for rows, each in zip(chunks, found, strict=True):
        parts = parts or [np.zeros((len(paths), part.shape[1]), np.float32) for part in each]
        for whole, part in zip(parts, each, strict=True):
            whole[rows] = part
        advance(len(rows))
    return Descriptions(*parts)


def _describe(network: _Network, chunk: tuple[Sequence[Path], Floats]) -> list[Floats]:
    """The bodies' vectors, and the heads' if it has any."""
    embedder, (paths, boxes) = _loaded(network), chunk
    found = embedder.centred(embedder.describe([read_picture(path) for path in paths], boxes))
    return [found.body] if found.head is None else [found.body, found.head]

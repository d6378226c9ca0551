"""Describes a person crop as a vector."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from reid_plugin.bundle import Bundle, Manifest, Stock, StockBundle, read_bundle
from reid_plugin.config import Device, EmbedderBackend, EmbedderConfig, HeadConfig
from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Compared, Descriptions
from reid_plugin.metric.vectors import unit
from reid_plugin.records import Floats, Image
from reid_plugin.vision.heads.locator import cut_head
from reid_plugin.vision.runtime import Network, Recipe, load_network
from reid_plugin.vision.samples import sample_crops
from reid_plugin.vision.weights import find_repository, find_weights, weights_digest

CROP_SIZES_WH = {"intel": (128, 256), "osnet": (128, 256), "dinov2": (112, 224)}
CENTRE_SAMPLES = 20
IRANET_BLOCKS = ("whole body", "whole body", "upper body", "lower body", "whole body")
"""What each of `iranet.model.VECTORS` is pooled over."""


class Embedder:
    """An Intel model, OSNet, DINOv2 or a bundle's IRANet, on the fastest runtime at hand."""

    def __init__(
        self, config: EmbedderConfig, device: Device = "auto", model: Path | None = None, min_agreement: float = 0.97
    ) -> None:
        """A bundle as `model` takes the place of the config's weights.

        With `precision: auto`, it takes the fastest whose vectors agree with those of f32 to `min_agreement`.
        """
        self.compared: Compared = "body"
        self.heads: HeadConfig | None = None
        """The locator that it was trained with, if it describes heads."""
        config, bundle = chosen_embedder(config, model)
        self.blocks = IRANET_BLOCKS if bundle else ()
        """What each of a vector's equal blocks describes, if it has any."""
        load = partial(_Network, device=device, config=config, min_agreement=min_agreement)
        self._backend = "iranet" if bundle else config.backend
        self._head, self._centre = None, None
        if bundle is None:
            weights = _weights(config)
            digest = weights_digest(weights)
            self._body = load(config.backend, weights, digest, CROP_SIZES_WH[config.backend], sample_crops)
        else:
            digest, architecture = _bundle_digest(bundle.manifest), bundle.manifest.architecture
            self._body = load("iranet-body", bundle.weights, digest, architecture.body_size_wh, sample_crops)
            self.compared = bundle.manifest.compared
            if self.compared != "body":
                self.heads = bundle.manifest.heads
                self._head = load("iranet-head", bundle.weights, digest, (architecture.head_px,) * 2, _sample_heads)
        self.runtime = self._body.runtime + (f", heads on {self._head.runtime}" if self._head else "")
        if self._backend == "dinov2":
            self._centre = self._body(sample_crops(CENTRE_SAMPLES, self._body.size_wh, 0)).mean(axis=0)

    def __call__(self, crops_bgr: Sequence[Image], head_boxes: Floats | None = None) -> Floats:
        """The packed, centred descriptions of one or more crops of any size."""
        return self.centred(self.describe(crops_bgr, head_boxes)).packed()

    def centred(self, found: Descriptions) -> Descriptions:
        """Without the part that all people share.

        The engine needs that until it has seen enough people to measure a site's own mean.
        """
        if self._backend in ("intel", "iranet"):
            return found
        if self._centre is not None:
            return Descriptions(unit(found.body - self._centre))
        roots = np.sqrt(found.body)  # OSNet's are never negative. The root keeps a few large ones from deciding.
        return Descriptions(unit(roots - roots.mean(axis=1, keepdims=True)))

    def describe(self, crops_bgr: Sequence[Image], head_boxes: Floats | None = None) -> Descriptions:
        """The networks' own outputs, at length 1. If it has `heads`, it needs a `HeadLocator`'s boxes for the crops."""
        bodies = self._body(crops_bgr)
        if self._head is None:
            return Descriptions(bodies)
        assert head_boxes is not None
        heads = np.zeros_like(bodies)
        if rows := np.flatnonzero(~np.isnan(head_boxes).any(axis=1)).tolist():
            heads[rows] = self._head([cut_head(crops_bgr[row], head_boxes[row], self._head.size_wh[0]) for row in rows])
        return Descriptions(bodies, heads)


class _Network:
    """From pictures of any size to unit vectors."""

    def __init__(
        self,
        backend: str,
        weights: Path,
        digest: str,
        size_wh: tuple[int, int],
        samples: Callable[[int, tuple[int, int], int], list[Image]],
        *,
        device: Device,
        config: EmbedderConfig,
        min_agreement: float,
    ) -> None:
        self.size_wh = size_wh
        self._run: Network
        if backend == "intel":
            from reid_plugin.vision.intel import IntelNetwork

            self._run, self.runtime = IntelNetwork(weights, size_wh), IntelNetwork.runtime
        else:
            recipe = Recipe(backend, weights, digest, size_wh, False, samples, _agreement, min_agreement)
            self._run, self.runtime = load_network(recipe, device, config.precision)

    def __call__(self, pictures_bgr: Sequence[Image]) -> Floats:
        return unit(self._run(np.array([cv2.resize(picture, self.size_wh) for picture in pictures_bgr], np.uint8)))


def chosen_embedder(config: EmbedderConfig, model: Path | None) -> tuple[EmbedderConfig, Bundle | None]:
    """With `model` only if that is an IRANet. A bundle of pair metrics alone gives the config of its stock embedder."""
    bundle = None if model is None else read_bundle(model)
    if not isinstance(bundle, StockBundle):
        return config, bundle
    stock = bundle.manifest.embedder
    if "backend" in config.model_fields_set and config.backend != stock.backend:
        raise UserError(f"{model} is for {stock.backend}, and embedder.backend is {config.backend}. Remove the latter.")
    weights = config.weights if "weights" in config.model_fields_set else stock.weights
    config = EmbedderConfig(weights=weights, precision=config.precision, backend=stock.backend)
    if weights_digest(path := _weights(config)) != stock.sha256:
        raise UserError(
            f"{path} is not the {stock.weights} that the pair metrics in {model} were fitted on. Set REID_MODELS to "
            "a folder with those weights, or name them as a config's embedder.weights, or run fit-pairs on these."
        )
    return config, None


def stock_of(config: EmbedderConfig) -> Stock:
    """How a bundle names this embedder, so that another machine finds it."""
    is_path = Path(config.weights).expanduser().exists()
    name = Path(config.weights).name if is_path else config.weights
    return Stock(backend=config.backend, weights=name, sha256=weights_digest(_weights(config)))


def shaping(config: EmbedderConfig, model: Path | None) -> str:
    """Names all that shapes an embedder's vectors, but for the precision and the heads' boxes."""
    config, bundle = chosen_embedder(config, model)
    if bundle:
        return f"iranet {_bundle_digest(bundle.manifest)} stretched bilinear"
    return format_pretrained_signature(config.backend, weights_digest(_weights(config)))


def format_pretrained_signature(backend: EmbedderBackend, digest: str) -> str:
    """Return the fingerprint's input for pretrained weights. Any change to this text invalidates existing stores."""
    postprocessing = "normalized" if backend == "intel" else "centred"
    return f"{backend} {digest} {CROP_SIZES_WH[backend]} stretched bilinear {postprocessing}"


def _bundle_digest(manifest: Manifest) -> str:
    """Names a bundle's networks."""
    each = manifest.architecture
    return f"{manifest.weights_sha256} {each.width} {each.body_size_wh} {each.head_px} {each.head} {each.attention}"


def _weights(config: EmbedderConfig) -> Path:
    return find_repository(config.weights) if config.backend == "dinov2" else find_weights(config.weights)


def _sample_heads(count: int, size_wh: tuple[int, int], seed: int) -> list[Image]:
    width, height = size_wh
    return [crop[:height, width // 2 : -width // 2] for crop in sample_crops(count, (2 * width, 5 * height), seed)]


def _agreement(exact: Floats, approximate: Floats) -> float:
    """The mean cosine between exact and approximate vectors, without the part that all vectors share."""
    exact, approximate = unit(exact), unit(approximate)
    mean = exact.mean(axis=0)
    return float((unit(exact - mean) * unit(approximate - mean)).sum(axis=1).mean())

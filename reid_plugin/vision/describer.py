"""What a site's config chooses to describe people with: an embedder, and a head locator if that needs one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from reid_plugin.bundle import Bundle, read_bundle
from reid_plugin.config import HeadConfig, SiteConfig
from reid_plugin.errors import UserError
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.records import Floats, Image
from reid_plugin.topology import UNKNOWN, Topology
from reid_plugin.vision.embedder import Embedder, shaping
from reid_plugin.vision.heads.locator import HeadLocator, check_bundles_locator, locator_fingerprint
from reid_plugin.vision.weights import find_weights, weights_digest


@dataclass(frozen=True)
class Comparison:
    """How a site's vectors are compared. It shapes none of them, so a store outlasts a change of it."""

    head_weight: float
    """The heads' share."""
    metrics: PairMetrics | None
    learned: Topology = UNKNOWN
    stated: Topology = UNKNOWN

    @property
    def topology(self) -> Topology:
        return self.stated.over(self.learned)


class Describer:
    """Runs both in this process."""

    def __init__(self, config: SiteConfig) -> None:
        heads = site_heads(config)
        self._locator = HeadLocator(heads, config.device) if heads else None
        self._embedder = Embedder(config.embedder, config.device, config.model)
        self.fingerprint, self.comparison = fingerprint(config), comparison(config)
        self.summary = f"{config.model or config.embedder.weights} on {self._embedder.runtime}"
        if heads and self._locator:
            self.summary += f", located by {heads.locator} with {heads.weights} on {self._locator.runtime}"

    def __call__(self, crops_bgr: Sequence[Image], head_boxes: Floats | None = None) -> Floats:
        if head_boxes is None and self._locator:
            head_boxes = self._locator(crops_bgr)
        return self._embedder(crops_bgr, head_boxes)


def site_heads(config: SiteConfig) -> HeadConfig | None:
    """The locator that a site needs, if any: its bundle's, with the settings that the config gives."""
    given = config.heads.model_dump(exclude_unset=True)
    bundle = None if config.model is None else read_bundle(config.model)
    if not isinstance(bundle, Bundle):
        if given:
            raise UserError(
                "The config sets heads, which only a bundle with an IRANet uses. Name one as model, or remove heads."
            )
        return None
    if clash := config.embedder.model_fields_set & {"weights", "backend"}:
        raise UserError(f"The bundle {config.model} and embedder.{max(clash)} both choose the embedder. Remove one.")
    manifest = bundle.manifest
    if manifest.compared == "head":
        raise UserError(
            f"{config.model} compares heads alone, so it cannot follow anybody whose head is hidden. "
            "Name a bundle that was trained with compare: both or body."
        )
    if manifest.compared == "body" or manifest.heads is None:
        return None
    is_another = given.get("locator", manifest.heads.locator) != manifest.heads.locator
    if not is_another and "weights" not in given:
        check_bundles_locator(bundle)
    return config.heads if is_another else manifest.heads.model_copy(update=given)


def detector_finds_heads(config: SiteConfig) -> bool:
    """Whether the detector is the locator's own pose model. Only crops from elsewhere then need the locator."""
    heads = site_heads(config)
    if heads is None or (heads.locator, config.detector.backend) != ("pose", "yolo"):
        return False
    return weights_digest(find_weights(heads.weights)) == weights_digest(find_weights(config.detector.weights))


def comparison(config: SiteConfig) -> Comparison:
    if config.model is None:
        return Comparison(0, None, stated=config.topology)
    bundle = read_bundle(config.model)
    head_weight = bundle.manifest.architecture.head_weight if isinstance(bundle, Bundle) else 0
    return Comparison(head_weight, bundle.metrics(), bundle.manifest.topology, config.topology)


def fingerprint(config: SiteConfig) -> str:
    """Names all that shapes a site's vectors. Vectors with different fingerprints cannot be compared."""
    heads = site_heads(config)
    return hash_fingerprint([shaping(config.embedder, config.model), *([locator_fingerprint(heads)] if heads else [])])


def hash_fingerprint(signatures: Sequence[str]) -> str:
    """Return the fingerprint that a store records for an embedder's signature and an optional head locator's."""
    return hashlib.sha256(" ".join(signatures).encode()).hexdigest()[:16]


def check_fingerprint(config: SiteConfig, expected: str) -> None:
    """A replica may start on another node, or after a training has replaced the bundle. The store would not notice."""
    if fingerprint(config) != expected:
        raise UserError(
            f"On one node, {config.model or config.embedder.weights} or the head locator's weights are not those that "
            "the service started with. Put the same files on every node, and keep them while it runs."
        )

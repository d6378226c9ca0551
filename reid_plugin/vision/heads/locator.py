"""Locates heads by the configured method, and cuts them out."""

import hashlib
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from reid_plugin.boxes import area
from reid_plugin.bundle import Bundle
from reid_plugin.config import Device, HeadConfig
from reid_plugin.errors import UserError
from reid_plugin.records import Floats, Image
from reid_plugin.vision.heads import parts, pose
from reid_plugin.vision.heads.config_files import config_files
from reid_plugin.vision.heads.densepose import DensePoseHeads
from reid_plugin.vision.heads.framing import resized
from reid_plugin.vision.weights import find_weights, weights_digest

MIN_SHARE_INSIDE = 0.5
MIN_SIDE_PX = 2


class Method(Protocol):
    runtime: str

    def __call__(self, crops_bgr: Sequence[Image]) -> Floats:
        """(n, 4) boxes in each crop's pixels, or NaN."""


class HeadLocator:
    """Finds the head in person crops, on the fastest runtime at hand. Safe to call from several threads."""

    def __init__(self, config: HeadConfig, device: Device = "auto") -> None:
        self._method = _load_method(config, device)
        self.runtime = self._method.runtime

    def __call__(self, crops_bgr: Sequence[Image]) -> Floats:
        """(n, 4) x1, y1, x2, y2 as fractions of each crop's width and height. A row is NaN if no head is visible."""
        heads = np.full((len(crops_bgr), 4), np.nan, np.float32)
        if rows := [row for row, crop in enumerate(crops_bgr) if min(crop.shape[:2]) >= MIN_SIDE_PX]:
            crops = [crops_bgr[row] for row in rows]
            places = np.array([(0, 0, crop.shape[1], crop.shape[0]) for crop in crops], np.float32)
            heads[rows] = heads_in_crops(self._method(crops), places)
        return heads


def heads_in_crops(heads_xyxy: Floats, crops_xyxy: Floats) -> Floats:
    """Each head's box as fractions of its crop's, both in one picture's pixels. NaN if it is tiny or mostly outside."""
    corner, far_corner = np.tile(crops_xyxy[:, :2], 2), np.tile(crops_xyxy[:, 2:], 2)
    inside = heads_xyxy.clip(corner, far_corner)
    large = (inside[:, 2:] - inside[:, :2] >= MIN_SIDE_PX).all(axis=1)
    visible = large & (area(inside) >= MIN_SHARE_INSIDE * area(heads_xyxy))
    fractions: Floats = np.where(visible[:, None], inside - corner, np.nan) / (far_corner - corner)
    return fractions.astype(np.float32)


def cut_head(crop_bgr: Image, box: Floats, side_px: int) -> Image:
    """Equation 4: the (side_px, side_px, 3) picture of a box from `HeadLocator`. Black for a box of NaN."""
    if np.isnan(box).any():
        return np.zeros((side_px, side_px, 3), np.uint8)
    crop_wh = np.array(crop_bgr.shape[1::-1])
    x1, y1 = start = (box[:2] * crop_wh).round().clip(0, crop_wh - 1).astype(int)
    x2, y2 = (box[2:] * crop_wh).round().clip(start + 1, crop_wh).astype(int)
    return resized(crop_bgr[y1:y2, x1:x2], (side_px, side_px))


def locator_fingerprint(config: HeadConfig) -> str:
    """Names all that shapes a locator's boxes, but for the precision."""
    files = [*(config_files(config) if config.locator == "detectron2" else ()), find_weights(config.weights)]
    digests = " ".join(map(weights_digest, files))
    constants = pose.CONSTANTS if config.locator == "pose" else parts.CONSTANTS
    shaping = f"{config.locator} {digests} {constants} {MIN_SHARE_INSIDE} {MIN_SIDE_PX}"
    return hashlib.sha256(shaping.encode()).hexdigest()[:16]


def check_bundles_locator(bundle: Bundle) -> None:
    """A bundle only names its locator's weights, and another file of that name would frame heads differently."""
    heads, expected = bundle.manifest.heads, bundle.manifest.heads_sha256
    if heads and expected and weights_digest(path := find_weights(heads.weights)) != expected:
        raise UserError(
            f"{path} is not the {heads.weights} that {bundle.folder} was trained with. Set REID_MODELS to a folder "
            "with that file. A site's config can also accept this one, by naming it as heads.weights."
        )


def _load_method(config: HeadConfig, device: Device) -> Method:
    if config.locator == "detectron2":
        from reid_plugin.vision.heads.adapter import Detectron2Heads

        return Detectron2Heads(config_files(config)[0], find_weights(config.weights), device, config.precision)
    method = pose.PoseHeads if config.locator == "pose" else DensePoseHeads
    return method(find_weights(config.weights), device, config.precision)

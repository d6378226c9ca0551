"""Heads from any chart-based DensePose model, run by detectron2 itself."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from reid_plugin.config import Device, Precision
from reid_plugin.errors import UserError
from reid_plugin.records import Floats, Image
from reid_plugin.vision.heads.parts import FRAMING, heads_from_parts
from reid_plugin.vision.heads.rcnn import likeliest_parts
from reid_plugin.vision.heads.zoo import load_strictly
from reid_plugin.vision.runtime import preparing

REPOSITORY = "git+https://github.com/facebookresearch/detectron2"


class Detectron2Heads:
    def __init__(self, config_file: Path, weights: Path, device: Device, precision: Precision) -> None:
        if precision not in ("auto", "f32"):
            raise UserError(f"locator: detectron2 does not run precision: {precision}. Use auto or f32.")
        if device == "cuda" and not torch.cuda.is_available():
            raise UserError("The config asks for device: cuda, but torch finds no CUDA device. Use device: cpu.")
        place = "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"
        with preparing():
            model = build_model(config_file)
        load_strictly(model, weights, str(config_file), "Name the weights and the config_file of one model.")
        self._model = model.to(place)
        self.runtime = f"detectron2 {place.upper()} f32"

    def __call__(self, crops_bgr: Sequence[Image]) -> Floats:
        """(n, 4) boxes in each crop's pixels, or NaN."""
        parts = [likeliest_parts(*scores(self._model, FRAMING(crop), FRAMING.room_xyxy)).cpu() for crop in crops_bgr]
        return heads_from_parts(torch.cat(parts).numpy(), crops_bgr)


def build_model(config_file: Path) -> Any:
    """detectron2's model on the CPU, with random weights."""
    settings = _imported("detectron2.config").get_cfg()
    _imported("densepose").add_densepose_config(settings)
    advice = "Name one of detectron2's projects/DensePose/configs/densepose_rcnn_*.yaml."
    try:
        settings.merge_from_file(str(config_file), allow_unsafe=False)
        settings.MODEL.DEVICE = "cpu"
        chart_based = settings.MODEL.ROI_DENSEPOSE_HEAD.PREDICTOR_NAME.startswith("DensePoseChart")
        if settings.MODEL.ROI_HEADS.NAME != "DensePoseROIHeads" or not (settings.MODEL.DENSEPOSE_ON and chart_based):
            raise ValueError("it gives no body parts")
        return _imported("detectron2.modeling").build_model(settings).eval()
    except Exception as error:  # detectron2 reports a bad setting by assertions and by many built-in errors.
        cause = str(error).strip().partition("\n")[0][:200]
        raise UserError(f"{config_file} is not a config of DensePose's parts ({cause}). {advice}") from error


def scores(model: Any, image_bgr: Image, box_xyxy: Floats) -> tuple[Tensor, Tensor]:
    """The coarse and the fine logits across one box, each (1, classes, rows, columns)."""
    structures = _imported("detectron2.structures")
    channels = image_bgr.transpose(2, 0, 1)[:: -1 if model.input_format == "RGB" else 1]
    boxes = structures.Boxes(torch.tensor(box_xyxy[None]))
    person = structures.Instances(image_bgr.shape[:2], pred_boxes=boxes, pred_classes=torch.zeros(1, dtype=torch.long))
    with torch.inference_mode():
        picture = {"image": torch.from_numpy(channels.astype(np.float32))}
        found = model.inference([picture], [person], do_postprocess=False)[0].pred_densepose
    return found.coarse_segm, found.fine_segm


def _imported(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UserError(
            f"locator: detectron2 needs detectron2 and its DensePose project ({error}). Install them with "
            f"pip install --no-build-isolation '{REPOSITORY}@main#subdirectory=projects/DensePose', "
            "or use locator: densepose, which needs neither."
        ) from error

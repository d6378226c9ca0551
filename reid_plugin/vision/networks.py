"""Each back end as a torch module with one signature, which is all that the runtimes need to know of it.

All take (n, height, width, 3) BGR pictures from 0 to 255. Detectors give (n, candidates, 5): x1, y1, x2, y2 in
pixels, and the score for "person". Embedders give (n, dimensions). The networks of head locators say what they give.
"""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from reid_plugin.bundle import COPY_AGAIN, MANIFEST, read_iranet
from reid_plugin.errors import UserError
from reid_plugin.records import PERSON_NAMES
from reid_plugin.vision.heads.rcnn import load_densepose
from reid_plugin.vision.iranet.saving import load_iranet
from reid_plugin.vision.osnet import load_osnet

IMAGENET_MEAN_RGB = (0.485, 0.456, 0.406)
IMAGENET_STD_RGB = (0.229, 0.224, 0.225)


class FromBgr(nn.Module):
    """Turns pictures as OpenCV holds them into normalised (n, 3, height, width) RGB."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean_rgb: tuple[float, ...] = (0, 0, 0), std_rgb: tuple[float, ...] = (1, 1, 1)) -> None:
        super().__init__()
        self.register_buffer("mean", 255.0 * torch.tensor(mean_rgb).view(1, 3, 1, 1))
        self.register_buffer("std", 255.0 * torch.tensor(std_rgb).view(1, 3, 1, 1))

    def forward(self, images_bgr: Tensor) -> Tensor:
        blue, green, red = torch.split(images_bgr.permute(0, 3, 1, 2), 1, dim=1)
        return (torch.cat([red, green, blue], dim=1) - self.mean) / self.std


class Yolo(nn.Module):
    """Any Ultralytics detect or pose checkpoint that has a person class."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        model = _load_ultralytics(path)
        head = model.model[-1]
        if model.task not in ("detect", "pose") or not hasattr(head, "xyxy"):
            raise UserError(f"{path} is not a YOLO detect or pose model. Name one that is, such as yolov8s.pt.")
        self.person = _person_class(model.names, path)
        if head.end2end:
            head.end2end = False  # Every model then gives dense candidates, and shares one suppression.
        head.export, head.dynamic, head.xyxy = True, True, True
        self.prepare = FromBgr()
        self.model = model.fuse(verbose=False)

    def forward(self, images_bgr: Tensor) -> Tensor:
        rows = self.model(self.prepare(images_bgr))
        return torch.cat([rows[:, :4], rows[:, 4 + self.person, None]], dim=1).transpose(1, 2)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Leaves the strides on the CPU. The head reads them as numbers, which a CUDA graph cannot record."""
        head = self.model.model[-1]
        stride = head.stride
        self.prepare._apply(fn)  # type: ignore[no-untyped-call]
        self.model._apply(fn)
        head.stride = stride
        return self


class YoloPose(Yolo):
    """Gives (n, candidates, 56): a detector's columns, then x, y and visibility of COCO's 17 keypoints."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        if list(getattr(self.model.model[-1], "kpt_shape", ())) != [17, 3]:
            raise UserError(f"{path} does not find COCO's 17 keypoints. Name a pose model, such as yolo11n-pose.pt.")

    def forward(self, images_bgr: Tensor) -> Tensor:
        rows = self.model(self.prepare(images_bgr))
        return torch.cat([rows[:, :4], rows[:, 4 + self.person, None], rows[:, -17 * 3 :]], dim=1).transpose(1, 2)


class Detr(nn.Module):
    """DETR (Carion et al., ECCV 2020), from Transformers."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.prepare = FromBgr(IMAGENET_MEAN_RGB, IMAGENET_STD_RGB)
        self.model = _load_transformer(folder, "detr", "DetrForObjectDetection")
        self.person = _person_class(self.model.config.id2label, folder)

    def forward(self, images_bgr: Tensor) -> Tensor:
        found = self.model(self.prepare(images_bgr))
        _, height, width, _ = images_bgr.shape
        x, y, w, h = found.pred_boxes.unbind(-1)
        score = found.logits.softmax(-1)[..., self.person]
        corners = [(x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height]
        return torch.stack([*corners, score], dim=-1)


class Dinov2(nn.Module):
    """The class token of DINOv2 (Oquab et al., 2023), from Transformers."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.prepare = FromBgr(IMAGENET_MEAN_RGB, IMAGENET_STD_RGB)
        self.model = _load_transformer(folder, "dinov2", "Dinov2Model")

    def forward(self, crops_bgr: Tensor) -> Tensor:
        embeddings: Tensor = self.model(self.prepare(crops_bgr)).pooler_output
        return embeddings


class IranetPart(nn.Module):
    """The embedding of bodies, or that of heads, out of a bundle's IRANet."""

    def __init__(self, weights: Path, part: str) -> None:
        super().__init__()
        try:
            model = load_iranet(read_iranet(weights.parent))
        except (RuntimeError, SafetensorError) as error:
            raise UserError(f"{weights} is not of the architecture that {MANIFEST} names. {COPY_AGAIN}") from error
        self.layers = nn.Sequential(FromBgr(IMAGENET_MEAN_RGB, IMAGENET_STD_RGB), getattr(model, part))

    def forward(self, pictures_bgr: Tensor) -> Tensor:
        vectors: Tensor = self.layers(pictures_bgr).joined()
        return vectors


def build_network(backend: str, weights: Path) -> nn.Module:
    """The back end's module, ready for inference."""
    network: nn.Module
    if backend == "osnet":
        network = nn.Sequential(FromBgr(IMAGENET_MEAN_RGB, IMAGENET_STD_RGB), load_osnet(weights))
    elif backend == "densepose":
        network = load_densepose(weights)
    elif backend in ("iranet-body", "iranet-head"):
        network = IranetPart(weights, backend.removeprefix("iranet-"))
    else:
        network = {"yolo": Yolo, "pose": YoloPose, "yolo-pose": YoloPose, "detr": Detr, "dinov2": Dinov2}[backend](
            weights
        )
    if not all(tensor.isfinite().all() for tensor in network.state_dict().values()):
        raise UserError(f"{weights} holds numbers that are not finite. Replace it, or name other weights.")
    return network.eval()


def _load_ultralytics(path: Path) -> Any:
    # It reads its switches on import. They are set no sooner, as they would refuse a host's own layers and installs.
    if "ultralytics" not in sys.modules:
        os.environ.update(ULTRALYTICS_SAFE_LOAD="1", YOLO_AUTOINSTALL="false", YOLO_OFFLINE="true")
    from ultralytics.nn.tasks import load_checkpoint, torch_safe_load

    with tempfile.TemporaryDirectory() as folder:
        # Ultralytics rewrites some paths (quotes, "yolov5"), and then tries to download the file that it cannot find.
        copy = shutil.copyfile(path, Path(folder) / "weights.pt")
        try:
            torch_safe_load(copy, safe_only=True)  # Our switch comes too late if the host imported Ultralytics first.
            return load_checkpoint(copy)[0]
        except Exception as error:  # A damaged pickle can raise anything.
            raise UserError(f"{path} is not an Ultralytics checkpoint. Replace it, or name other weights.") from error


def _load_transformer(folder: Path, model_type: str, class_name: str) -> Any:
    import transformers

    transformers.logging.disable_progress_bar()
    model_class = getattr(transformers, class_name)
    advice = "Replace it, or name other weights."
    try:
        settings = json.loads((folder / "config.json").read_bytes())
        if settings["model_type"] != model_type:
            raise ValueError(f"its model_type is {settings['model_type']}")
        model, loaded = model_class.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
        if loaded["missing_keys"]:
            raise ValueError(f"{len(loaded['missing_keys'])} tensors are missing")
    except Exception as error:  # Transformers and safetensors share no base class for a bad file.
        cause = str(error).strip().partition("\n")[0][:200]
        raise UserError(f"{folder} is not a whole {model_type} model ({cause}). {advice}") from error
    return model


def _person_class(names: dict[int, str], weights: Path) -> int:
    for index, name in names.items():
        if name.lower() in PERSON_NAMES or len(names) == 1:
            return int(index)
    raise UserError(f"{weights} has no class named person. Name weights that detect people.")

"""Reads detectron2's checkpoints without running code from them."""

import codecs
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from reid_plugin.errors import UserError
from reid_plugin.vision.checkpoint import ZIP_MAGIC, read_checkpoint

NUMPY_GLOBALS = {
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": codecs.encode,
    "numpy.dtype": np.dtype,
    "numpy.ndarray": np.ndarray,
    "numpy.core.multiarray._reconstruct": np.empty(0).__reduce__()[0],
    "numpy.core.numeric._frombuffer": np.empty(1).__reduce_ex__(5)[0],
}
NOT_FOR_PARTS = ("pixel_mean", "pixel_std", "proposal_generator.", "roi_heads.box_", "roi_heads.densepose_predictor.")
"""Tensors that a file may have to spare: those that find people, and the outputs other than the parts."""


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return NUMPY_GLOBALS[f"{module.replace('._core', '.core')}.{name}"]


def read_zoo_checkpoint(path: Path) -> dict[str, Tensor]:
    """The tensors of a model zoo's pickle of NumPy arrays, or of a checkpoint that detectron2's training saved."""
    try:
        with path.open("rb") as file:
            from_training = file.read(len(ZIP_MAGIC)) == ZIP_MAGIC
            file.seek(0)
            saved = read_checkpoint(path) if from_training else _ArrayUnpickler(file, encoding="latin1").load()
        return {str(key): torch.asarray(values, copy=True) for key, values in saved["model"].items()}
    except Exception as error:  # A damaged pickle can raise anything.
        raise UserError(f"{path} is not a detectron2 checkpoint. Replace it, or name other weights.") from error


def load_strictly(model: nn.Module, path: Path, expected: str, advice: str) -> None:
    """Fill the model from a file that has every tensor in the right shape, and no other that would change the parts."""
    saved, wanted = read_zoo_checkpoint(path), model.state_dict()
    faults = [
        *(f"{key} is missing" for key in wanted if key not in saved),
        *(f"{key} has another shape" for key in wanted if key in saved and saved[key].shape != wanted[key].shape),
        *(f"{key} is unknown" for key in saved if key not in wanted and not key.startswith(NOT_FOR_PARTS)),
        *(f"{key} is not finite" for key in saved if key in wanted and not saved[key].isfinite().all()),
    ]
    if faults:
        raise UserError(f"{path} does not hold the weights of {expected}: {faults[0]}. {advice}")
    model.load_state_dict({key: saved[key] for key in wanted})

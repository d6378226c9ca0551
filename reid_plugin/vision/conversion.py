"""Converts a torch module for OpenVINO, and quantises it."""

import contextlib
import errno
import gc
import io
from pathlib import Path

import nncf
import numpy as np
import openvino as ov
import torch

from reid_plugin.vision.runtime import Recipe, preparing

CALIBRATION_SAMPLES = 60


def convert(recipe: Recipe, size_wh: tuple[int, int], path: Path) -> None:
    """Write the f32 network, through `torch.export`: the newest torch has no `torch.jit.trace`."""
    example = torch.zeros(1, size_wh[1], size_wh[0], 3)
    sides = {axis: 32 * torch.export.Dim(f"side{axis}", min=2, max=128) for axis in (1, 2)}
    with preparing():
        program = torch.export.export(recipe.build(), (example,), dynamic_shapes=(sides,) if recipe.any_size else None)
        _save(ov.convert_model(program), path)
    del program
    gc.collect()  # The exported graph holds the weights in reference cycles.


def quantise(recipe: Recipe, size_wh: tuple[int, int], exact: Path, path: Path) -> None:
    """Write the int8 network, calibrated on the recipe's samples so that every machine gets the same one."""
    samples = [sample[None].astype(np.float32) for sample in recipe.samples(CALIBRATION_SAMPLES, size_wh, 0)]
    model = ov.Core().read_model(exact)
    with preparing(), contextlib.redirect_stdout(io.StringIO()):  # NNCF has no switch for its progress bars.
        quantised = nncf.quantize(
            model,
            nncf.Dataset(samples),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(samples),
            ignored_scope=nncf.IgnoredScope(names=_outside_layers(model), validate=False),
        )
    _save(quantised, path)


def _save(model: ov.Model, path: Path) -> None:
    try:
        ov.save_model(model, path, compress_to_fp16=False)
    except RuntimeError as error:
        raise OSError(errno.EIO, "OpenVINO could not save a network in it") from error


def _outside_layers(model: ov.Model) -> list[str]:
    """The operations before the first learned layer and after the last. Box coordinates need more than 8 bits."""
    inside: list[set[str]] = []
    for operations, neighbours in ((model.get_ordered_ops(), _sources), (model.get_ordered_ops()[::-1], _targets)):
        reached: set[str] = set()
        for op in operations:
            learned = op.get_type_name() in ("Convolution", "MatMul") and op.get_input_partial_shape(1)[0] != 1
            if learned or any(other.get_friendly_name() in reached for other in neighbours(op)):
                reached.add(op.get_friendly_name())
        inside.append(reached)
    return sorted(inside[0] - inside[1])


def _sources(op: ov.Node) -> list[ov.Node]:
    return [value.get_node() for value in op.input_values()]


def _targets(op: ov.Node) -> list[ov.Node]:
    return [target.get_node() for output in op.outputs() for target in output.get_target_inputs()]

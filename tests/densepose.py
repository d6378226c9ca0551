"""A stand-in for DensePose's checkpoint: `python -m tests.densepose FILE` writes one."""

import pickle
import sys
from collections import OrderedDict
from pathlib import Path

import numpy as np

from reid_plugin.vision.heads.parts import FRAMING, HEAD_PARTS
from reid_plugin.vision.heads.rcnn import HEAD_LAYERS, DensePose

HEAD_BOX = (7 / 28, 0, 21 / 28, 5 / 28)
"""Where the checkpoint puts the head of any crop, to within a cell of the 112."""
HEAD = "roi_heads.densepose_head.body_conv_fcn"
PREDICTOR = "roi_heads.densepose_predictor."


def write_checkpoint(path, arrays=None):
    """Write `arrays`, or else random weights that find `HEAD_BOX`, in the format of detectron2's model zoo."""
    arrays = with_a_head(random_arrays()) if arrays is None else arrays
    with path.open("wb") as file:
        pickle.dump({"model": OrderedDict(arrays), "__author__": "tests"}, file, protocol=4)
    return path


def random_arrays():
    """Weights under which every layer's outputs are of the order of 1, so that a fault in any of them shows."""
    random, arrays = np.random.default_rng(0), {}
    for key, tensor in DensePose(FRAMING.size_wh, FRAMING.room_xyxy).state_dict().items():
        values = 2 * random.random(tensor.shape, np.float32) - 1
        if tensor.ndim == 4:
            fan_in = 4 * len(tensor) if key.startswith(PREDICTOR) else tensor[0].numel()
            gain = 1 / 256 if "stem" in key else 1.4 if key.startswith(HEAD) else 1
            arrays[key] = values * (gain * (3 / fan_in) ** 0.5)
        else:
            arrays[key] = 1 + values / 2 if key.endswith(("weight", "running_var")) else values / 10
    return arrays


def with_a_head(arrays):
    """Three channels of the box's layers shift a constant away from three edges. The zeros left behind mark a box."""
    for layer in range(1, HEAD_LAYERS + 1):
        weight, bias = arrays[f"{HEAD}{layer}.weight"], arrays[f"{HEAD}{layer}.bias"]
        weight[:3], bias[:3] = 0, layer == 1
        if layer > 1:
            weight[0, 0, 0 if layer <= 6 else 1, 1] = weight[1, 1, 1, 0] = weight[2, 2, 1, 2] = 1
    arrays[f"{PREDICTOR}ann_index_lowres.bias"][1] = 50
    arrays[f"{PREDICTOR}index_uv_lowres.bias"][list(HEAD_PARTS)] = -150
    for channel, sign in enumerate((-1, 1, 1)):
        arrays[f"{PREDICTOR}index_uv_lowres.weight"][channel, list(HEAD_PARTS), 1:3, 1:3] = 100 * sign
    return arrays


if __name__ == "__main__":
    write_checkpoint(Path(sys.argv[1]))

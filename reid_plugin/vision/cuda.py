"""Runs a network on CUDA in half precision."""

import threading
from dataclasses import dataclass

import torch
from torch import Tensor

from reid_plugin.config import Precision
from reid_plugin.errors import UserError
from reid_plugin.records import Floats, Image
from reid_plugin.vision.runtime import Recipe

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
MAX_BATCH = 32
_GPU = threading.Lock()
"""A graph cannot be recorded while another thread uses the device."""


@dataclass(frozen=True)
class _Graph:
    graph: torch.cuda.CUDAGraph
    images: Tensor
    outputs: Tensor


class CudaNetwork:
    """Launching these small networks' kernels costs more than running them, so each shape is recorded as a graph."""

    def __init__(self, recipe: Recipe, precision: Precision) -> None:
        self.precision = "f16" if precision == "auto" else precision
        if self.precision not in DTYPES:
            raise UserError(f"CUDA does not run precision: {precision}. Use auto, {', '.join(DTYPES)}.")
        self._dtype = DTYPES[self.precision]
        module = recipe.build()
        with _GPU:
            self._module = module.to("cuda", self._dtype)
        self._graphs: dict[tuple[int, ...], _Graph] = {}
        self._pool = torch.cuda.graph_pool_handle()  # Graphs run one at a time, so they can share working memory.

    def __call__(self, images_bgr: Image) -> Floats:
        with _GPU, torch.inference_mode():
            batches = torch.split(torch.tensor(images_bgr), MAX_BATCH)
            return torch.cat([self._run(batch) for batch in batches]).numpy()

    def _run(self, images: Tensor) -> Tensor:
        count = len(images)
        shape = (1 << (count - 1).bit_length(), *images.shape[1:])
        if shape not in self._graphs:
            self._graphs[shape] = self._record(shape)
        recorded = self._graphs[shape]
        recorded.images[:count].copy_(images)
        recorded.graph.replay()
        return recorded.outputs[:count].cpu()

    def _record(self, shape: tuple[int, ...]) -> _Graph:
        images = torch.zeros(shape, dtype=torch.uint8, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with torch.device("cuda"):  # YOLO's head makes its grid without naming a device.
            self._module(images.to(self._dtype))  # Libraries set themselves up in a call that cannot be recorded.
            # By default, recording would make the CUDA calls of a host program's other threads fail.
            with torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
                outputs = self._module(images.to(self._dtype)).float()
        return _Graph(graph, images, outputs)

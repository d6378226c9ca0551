"""What a runtime is given, and the choice between the two."""

import contextlib
import logging
import os
import shutil
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reid_plugin.config import Device, Precision
from reid_plugin.errors import UserError
from reid_plugin.records import Floats, Image

if TYPE_CHECKING:
    from torch import nn

Network = Callable[[Image], Floats]
"""Runs a module of `networks.py` on a batch of pictures. Safe to call from several threads."""

_PREPARING = threading.RLock()


@dataclass(frozen=True)
class Recipe:
    """A network, and how to tell whether a cheaper precision still does its job."""

    backend: str
    weights: Path
    digest: str
    size_wh: tuple[int, int]
    """The input size of the samples, and the only one unless `any_size`."""
    any_size: bool
    """Whether one conversion serves all input sizes that are multiples of 32."""
    samples: Callable[[int, tuple[int, int], int], list[Image]]
    """Typical inputs, given a count, a size and a seed."""
    agreement: Callable[[Floats, Floats], float]
    """From exact and approximate outputs for the same samples; 1 when they are equal."""
    min_agreement: float

    def build(self) -> nn.Module:
        with preparing():
            from reid_plugin.vision.networks import build_network

            return build_network(self.backend, self.weights)


@contextlib.contextmanager
def preparing() -> Iterator[None]:
    """Hide the libraries' warnings, about which a user can do nothing. Threads take turns: the switches are global."""
    with _PREPARING, warnings.catch_warnings(action="ignore"):
        before = logging.root.manager.disable
        logging.disable(logging.WARNING)
        try:
            yield
        finally:
            logging.disable(before)


def core_count() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


def load_network(recipe: Recipe, device: Device, precision: Precision) -> tuple[Network, str]:
    """The network on the device's runtime, and a description such as `OpenVINO int8`."""
    if device != "cpu" and _has_cuda():
        from reid_plugin.vision.cuda import CudaNetwork

        on_cuda = CudaNetwork(recipe, precision)
        return on_cuda, f"CUDA {on_cuda.precision}"
    if device == "cuda":
        raise UserError("The config asks for device: cuda, but torch finds no CUDA device. Use device: cpu.")
    from reid_plugin.vision.cpu import CpuNetwork

    on_cpu = CpuNetwork(recipe, precision)
    return on_cpu, f"OpenVINO {on_cpu.precision}"


def _has_cuda() -> bool:
    if not (shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists()):
        return False  # Without a driver there is no need to spend seconds on importing torch.
    import torch

    return torch.cuda.is_available()

"""Steps a module's weights down its losses, as fast as the device allows."""

import ctypes
import math
import platform
from typing import Any

import torch
from torch import Tensor, distributed, nn

from reid_plugin.training.settings import ScheduleConfig, TrainingPrecision
from reid_plugin.vision.cuda import DTYPES

FINAL_RATE_SHARE = 1e-3
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def tune_process(threads: int) -> None:
    """Call it first in a process that will do nothing but train."""
    torch.set_flush_denormal(True)  # Weight decay makes subnormal numbers, on which some CPUs are several times slower.
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # It would hand each large activation back to the kernel, and fault it in again page by page in the next step.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, -1)


class _Pointwise(nn.Conv2d):
    """A 1x1 convolution as a matrix product, which on a CPU has less overhead for each call."""

    def forward(self, maps: Tensor) -> Tensor:
        return nn.functional.linear(maps.permute(0, 2, 3, 1), self.weight.flatten(1), self.bias).permute(0, 3, 1, 2)


def for_training(module: nn.Module, device: torch.device) -> nn.Module:
    """Moves a module to the device in its fastest form, which computes the same. Other workers, if any, are joined."""
    module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    for layer in module.modules():
        if isinstance(layer, nn.ReLU):
            layer.inplace = True
        elif isinstance(layer, nn.Conv2d) and layer.kernel_size == layer.stride == (1, 1) and device.type == "cpu":
            layer.__class__ = _Pointwise
    if not distributed.is_initialized() or distributed.get_world_size() == 1:
        return module
    # A batch may have no heads, and running statistics are averaged once an epoch.
    return nn.parallel.DistributedDataParallel(module, broadcast_buffers=False, find_unused_parameters=True)


def chosen_precision(precision: TrainingPrecision, device: torch.device) -> str:
    if precision != "auto":
        return precision
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "f16"
    return "bf16" if torch.cpu.get_capabilities().get("avx512_bf16") else "f32"


def rate_share(progress: float, warm_up_share: float) -> float:
    """The share of the full learning rate, from 0 to 1 of the way: a straight rise, then half a cosine."""
    if progress < warm_up_share:
        return progress / warm_up_share
    falling = (1 + math.cos(math.pi * (progress - warm_up_share) / (1 - warm_up_share))) / 2
    return FINAL_RATE_SHARE + (1 - FINAL_RATE_SHARE) * falling


class Optimiser:
    """Adam in mixed precision, for a module that maps a batch to the named terms of its loss."""

    def __init__(self, module: nn.Module, schedule: ScheduleConfig, precision: TrainingPrecision) -> None:
        self._module, self._schedule = module, schedule
        self.device = next(module.parameters()).device
        self.precision = chosen_precision(precision, self.device)
        learning = {name: weights for name, weights in module.named_parameters() if weights.requires_grad}
        groups = [
            {"params": [weights for name, weights in learning.items() if ("classifier" in name) == new], "boost": boost}
            for new, boost in ((False, 1), (True, schedule.classifier_boost))
        ]
        self._adam = torch.optim.Adam(groups, weight_decay=schedule.weight_decay, fused=True)
        self._scaler = torch.GradScaler(self.device.type, enabled=self.precision == "f16")

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, DTYPES[self.precision], enabled=self.precision != "f32")

    def step(self, batch: object, progress: float) -> dict[str, Tensor]:
        """Learn from one batch, at `progress` through the schedule. Gives the terms of its loss."""
        rate = self._schedule.learning_rate * rate_share(progress, self._schedule.warm_up_share)
        for group in self._adam.param_groups:
            group["lr"] = rate * group["boost"]
        with self.autocast():
            terms: dict[str, Tensor] = self._module(batch)
        self._adam.zero_grad()
        torch.autograd.backward(self._scaler.scale(torch.stack(list(terms.values())).sum()))
        self._scaler.step(self._adam)
        self._scaler.update()
        return {name: term.detach() for name, term in terms.items()}

    def state_dict(self) -> dict[str, Any]:
        return {"adam": self._adam.state_dict(), "scaler": self._scaler.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._adam.load_state_dict(state["adam"])
        if state["scaler"]:
            self._scaler.load_state_dict(state["scaler"])

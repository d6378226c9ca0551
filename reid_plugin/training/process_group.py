"""Connects the workers through a file. Ray's own way has the first one listen on every interface, with no password."""

import os
import socket
import uuid
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import ray
import ray.train
from ray.train.torch import TorchConfig, get_device
from ray.train.torch.config import _TorchBackend
from torch import distributed


@dataclass
class FileTorchConfig(TorchConfig):
    folder: str = ""
    """One that all nodes share."""

    @property
    def backend_cls(self) -> type[_TorchBackend]:
        return _FileBackend


class _FileBackend(_TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        meeting = f"{backend_config.folder}/meeting-{uuid.uuid4().hex}"
        worker_group.execute(_join, meeting, backend_config.timeout_s)


def _join(meeting: str, timeout_s: int) -> None:
    context = ray.train.get_context()
    rank, workers = context.get_world_rank(), context.get_world_size()
    if context.get_local_world_size() == workers:
        loopback = socket.if_indextoname(1)
        os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    distributed.init_process_group(
        "nccl" if get_device().type == "cuda" else "gloo",
        store=distributed.FileStore(meeting, workers),  # type: ignore[attr-defined]
        rank=rank,
        world_size=workers,
        timeout=timedelta(seconds=timeout_s),
    )

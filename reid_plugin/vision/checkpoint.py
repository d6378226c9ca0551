"""Reads a torch checkpoint without running code from it.

OSNet's published weights are in the format from before torch 1.6, which torch 2.16 reads only unsafely.
"""

import io
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

ZIP_MAGIC = b"PK\x03\x04"
LEGACY_GLOBALS = {
    "collections.OrderedDict": OrderedDict,
    "torch._utils._rebuild_tensor_v2": lambda storage, offset, size, step, *_: storage.as_strided(size, step, offset),
    "torch._utils._rebuild_parameter": lambda tensor, *_: tensor,
    "torch.FloatStorage": torch.float32,
    "torch.HalfStorage": torch.float16,
    "torch.DoubleStorage": torch.float64,
    "torch.LongStorage": torch.int64,
}


class _LegacyUnpickler(pickle.Unpickler):
    """Makes only containers and tensors. The tensors' storages are left to be filled."""

    def __init__(self, file: io.BytesIO, storages: dict[str, Tensor]) -> None:
        super().__init__(file, encoding="utf-8")
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        return LEGACY_GLOBALS[f"{module}.{name}"]

    def persistent_load(self, description: Any) -> Tensor:
        _, dtype, key, _, count, _ = description
        return self._storages.setdefault(key, torch.empty(count, dtype=dtype))


def read_checkpoint(path: Path) -> Any:
    """What `torch.save` was given, on the CPU. A damaged file can raise any exception."""
    content = path.read_bytes()
    file = io.BytesIO(content)
    if content.startswith(ZIP_MAGIC):
        return torch.load(file, map_location="cpu", weights_only=True)
    storages: dict[str, Tensor] = {}
    _magic, _version, _system, saved, keys = (_LegacyUnpickler(file, storages).load() for _ in range(5))
    for key in keys:
        storage = storages.pop(key)
        count = int.from_bytes(file.read(8), "little")
        data = file.read(storage.nbytes)
        if count != len(storage) or len(data) != storage.nbytes:
            raise ValueError(f"Storage {key} is cut short.")
        storage.view(torch.uint8).numpy().data[:] = data
    if storages:
        raise ValueError(f"{len(storages)} storages have no data.")
    return saved

"""An IRANet into a bundle, and out of one."""

from pathlib import Path

from safetensors.torch import load_file, save

from reid_plugin.bundle import WEIGHTS, Architecture, Bundle, Manifest, Origin, write_manifest
from reid_plugin.config import HeadConfig
from reid_plugin.vision.iranet.model import IRANet
from reid_plugin.vision.weights import weights_digest


def save_bundle(
    folder: Path,
    model: IRANet,
    architecture: Architecture,
    heads: HeadConfig | None,
    origin: Origin,
    licence: str,
    heads_sha256: str | None = None,
) -> Bundle:
    """Write a bundle's files into a folder that exists."""
    # Copies, because safetensors refuses the weights that the two trunks share.
    tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in model.state_dict().items()}
    (folder / WEIGHTS).write_bytes(save(tensors))  # `save_file` would let no other user read it.
    digest = weights_digest(folder / WEIGHTS)
    manifest = Manifest(
        architecture=architecture,
        heads=heads,
        heads_sha256=heads_sha256,
        weights_sha256=digest,
        origin=origin,
        licence=licence,
    )
    write_manifest(folder, manifest)
    return Bundle(folder, manifest)


def load_iranet(bundle: Bundle) -> IRANet:
    model = IRANet(bundle.manifest.architecture)
    model.load_state_dict(load_file(bundle.weights))
    return model.eval()

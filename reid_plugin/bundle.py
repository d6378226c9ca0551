"""A bundle: a folder with a manifest, and any of a trained embedder, pair metrics and a topology."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load, save

from reid_plugin.config import EmbedderBackend, HeadConfig
from reid_plugin.digests import file_sha256
from reid_plugin.errors import UserError
from reid_plugin.metric.descriptions import Compared
from reid_plugin.metric.pairs import PairMetrics
from reid_plugin.section import Section
from reid_plugin.topology import UNKNOWN, Topology

FORMAT = 1
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 50_000_000
WEIGHTS = "weights.safetensors"
PAIRS = "pairs.safetensors"
FOOTAGE = "unlabelled footage"
"""The data set of what `learn` has fitted."""
COPY_AGAIN = "Copy the bundle again, or make it anew."

Side = Annotated[int, Field(ge=32, le=1024, multiple_of=16)]


class Architecture(Section):
    """All that is needed to build an IRANet, and to prepare pictures for it."""

    width: Literal["x1_0", "x0_75", "x0_5", "x0_25"] = "x1_0"
    body_height_px: Side = 384
    body_width_px: Side = 128
    head_px: Side = 64
    head: bool = True
    """Without it, the model is LightMBN."""
    attention: bool = True
    compare: Compared = "both"
    head_weight: float = Field(0.5, gt=0, lt=1)
    """The heads' share of a comparison by both. The paper's is a half."""

    @property
    def body_size_wh(self) -> tuple[int, int]:
        return self.body_width_px, self.body_height_px


class Data(Section):
    """The training split of one fold of a data set."""

    dataset: str
    fold: int
    people: int
    pictures: int


class Origin(Data):
    """What a bundle was trained on, and from."""

    epochs: int
    start: str
    """The name of the weights that training began with."""


class Pairs(Section):
    """The pair metrics that a bundle holds."""

    method: str
    cameras: tuple[str, ...]
    """Empty for a data set without cameras, which gets one metric for all."""
    fitted_on: Data
    sha256: str


class Stock(Section):
    """An embedder whose weights a bundle names, and does not include."""

    backend: EmbedderBackend
    weights: str
    sha256: str


class Manifest(Section):
    format: Literal[1] = 1
    architecture: Architecture
    heads: HeadConfig | None
    """The locator that training used, with its weights by name. None for a model without a head."""
    heads_sha256: str | None = None
    """Of the locator's weights."""
    weights_sha256: str
    origin: Origin
    pairs: Pairs | None = None
    topology: Topology = UNKNOWN
    licence: str

    @property
    def compared(self) -> Compared:
        return self.architecture.compare if self.architecture.head else "body"


class StockManifest(Section):
    format: Literal[1] = 1
    embedder: Stock
    pairs: Pairs | None = None
    topology: Topology = UNKNOWN
    licence: str


@dataclass(frozen=True)
class Bundle:
    """An IRANet, with or without pair metrics."""

    folder: Path
    manifest: Manifest

    @property
    def weights(self) -> Path:
        return self.folder / WEIGHTS

    def metrics(self) -> PairMetrics | None:
        return _metrics(self.folder, self.manifest.pairs)


@dataclass(frozen=True)
class StockBundle:
    """Pair metrics or a topology, for a stock embedder."""

    folder: Path
    manifest: StockManifest

    def metrics(self) -> PairMetrics | None:
        return _metrics(self.folder, self.manifest.pairs)


def read_bundle(folder: Path) -> Bundle | StockBundle:
    """The bundle in a folder, once its files have proved to be those that its manifest names."""
    with _reading(folder):
        manifest = _manifest(folder / MANIFEST)
        if manifest.pairs:
            _check_digest(folder / PAIRS, file_sha256(folder / PAIRS), manifest.pairs.sha256)
        if isinstance(manifest, StockManifest):
            return StockBundle(folder, manifest)
        _check_digest(folder / WEIGHTS, file_sha256(folder / WEIGHTS), manifest.weights_sha256)
    return Bundle(folder, manifest)


def read_iranet(folder: Path) -> Bundle:
    """For those who need a bundle's own networks."""
    bundle = read_bundle(folder)
    if isinstance(bundle, StockBundle):
        raise UserError(
            f"{folder} is for {bundle.manifest.embedder.weights}, and holds no network. "
            "Name those weights, or a bundle that `reid-plugin train` wrote."
        )
    return bundle


def write_manifest(folder: Path, manifest: Manifest | StockManifest) -> None:
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def write_pairs(folder: Path, metrics: PairMetrics, method: str, fitted_on: Data) -> Pairs:
    """Gives their entry for the manifest."""
    content = save(metrics.tensors())  # `save_file` would let no other user read it.
    (folder / PAIRS).write_bytes(content)
    digest = hashlib.sha256(content).hexdigest()
    return Pairs(method=method, cameras=metrics.cameras, fitted_on=fitted_on, sha256=digest)


def _metrics(folder: Path, pairs: Pairs | None) -> PairMetrics | None:
    if pairs is None:
        return None
    with _reading(folder):
        content = (folder / PAIRS).read_bytes()
    _check_digest(folder / PAIRS, hashlib.sha256(content).hexdigest(), pairs.sha256)
    try:
        return PairMetrics.from_tensors(pairs.cameras, load(content))
    except (ValueError, KeyError, SafetensorError) as error:  # A KeyError is of a type that NumPy lacks.
        raise _damaged(folder / PAIRS, str(error)) from None


@contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except NotADirectoryError:
        raise UserError(
            f"{folder} is a file, and a bundle is a folder. Name the folder that holds {MANIFEST}. "
            "Pretrained weights go in a config's embedder.weights."
        ) from None
    except FileNotFoundError as error:
        if not folder.exists():
            raise UserError(
                f"There is no bundle {folder}. Name the folder that `reid-plugin train`, `fit-pairs` or `learn` wrote."
            ) from None
        missing = Path(error.filename).name
        raise UserError(f"{folder} has no {missing}. Name a bundle's own folder, or copy the bundle again.") from None
    except OSError as error:
        raise UserError(f"{error.filename} cannot be read: {error.strerror}. Name a bundle that can.") from None


def _check_digest(path: Path, found: str, expected: str) -> None:
    if found != expected:
        raise UserError(f"{path} is cut short or altered: its SHA-256 is not the one in {MANIFEST}. {COPY_AGAIN}")


def _manifest(path: Path) -> Manifest | StockManifest:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise _damaged(path, f"it is over the limit of {MAX_MANIFEST_BYTES // 10**6} MB")
    try:
        fields = json.loads(path.read_bytes())
        if (found := fields["format"]) > FORMAT:
            raise UserError(f"{path} has format {found}, and this release reads up to {FORMAT}. Upgrade reid-plugin.")
        manifest = StockManifest.model_validate(fields) if "embedder" in fields else Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise _damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except json.JSONDecodeError as error:
        raise _damaged(path, f"it is not JSON, from line {error.lineno}") from None
    except ValueError, LookupError, TypeError, RecursionError:
        raise _damaged(path, "it is not a JSON object with a format") from None
    if isinstance(manifest, Manifest) and manifest.architecture.head and manifest.heads is None:
        raise _damaged(path, "heads: a model with a head needs a locator")
    return manifest


def _damaged(path: Path, cause: str) -> UserError:
    return UserError(f"{path} is damaged ({cause}). {COPY_AGAIN}")

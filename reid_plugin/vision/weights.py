"""Finds weights: a path, then the `REID_MODELS` folder, then the cache, then the makers' hub."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from reid_plugin.config import INTEL_WEIGHTS_PREFIX
from reid_plugin.digests import file_sha256
from reid_plugin.errors import UserError
from reid_plugin.vision.catalog import get_published_file, get_repository_file
from reid_plugin.vision.download import DownloadError, RemoteFile, download_file

SUFFIXES = (".pt", ".pth", ".pkl", ".xml")
REPOSITORY_FILES = ("config.json", "model.safetensors")


class MissingWeightsError(UserError):
    """The weights are on neither this machine nor a hub that it reaches."""


def cache_folder() -> Path:
    """Where downloaded and converted networks are kept."""
    return Path(os.environ.get("REID_CACHE") or platformdirs.user_cache_path("reid-plugin")).expanduser()


@contextlib.contextmanager
def writing_cache() -> Iterator[None]:
    """Turns a failure to write into advice."""
    try:
        yield
    except OSError as error:
        raise UserError(
            f"The cache folder {cache_folder()} cannot be written ({error.strerror or error}). "
            "Set REID_CACHE to a writable folder with free space."
        ) from error


def find_weights(name: str) -> Path:
    """Return the file for a path, or for a name such as `yolov8s`, which is downloaded if there is no local copy.

    For an OpenVINO IR model, return its `.xml` file; the `.bin` file is beside it.
    """
    if path := find_local_weights(name):
        return path
    if Path(name).name != name:
        raise MissingWeightsError(f"There is no weights file {name}. Put it there, or correct the config's path.")
    directories = _list_search_directories()
    path = directories[-1] / _list_file_names(name)[0]
    file_paths = _list_model_files(path)
    files = " and ".join(file_path.name for file_path in file_paths) if len(file_paths) > 1 else "it"
    advice = f"Put {files} in {directories[0]}, or set REID_MODELS to a folder that holds {files}."
    for file_path in reversed(file_paths):  # The lookup finds the first file, so that one must be written last.
        remote_file = get_published_file(file_path.name)
        if remote_file is None:
            raise MissingWeightsError(f"{path.name} is missing. {advice}")
        _download_to_cache(remote_file, file_path, path.name, advice)
    return path


def find_local_weights(name: str) -> Path | None:
    """Return what `find_weights` would without a download, or None."""
    if Path(name).name != name:
        candidates = [Path(name).expanduser()]
    else:
        candidates = [directory / file for directory in _list_search_directories() for file in _list_file_names(name)]
    return next(filter(_is_file, candidates), None)


def find_repository(name: str) -> Path:
    """The folder of a Transformers model: a path, or a Hugging Face repository such as `facebook/dinov2-small`."""
    folders = [Path(name).expanduser(), *(models / name for models in _models_folder())]
    for folder in folders:
        missing = [file for file in REPOSITORY_FILES if not _is_file(folder / file)]
        if not missing:
            return folder
        if len(missing) < len(REPOSITORY_FILES):
            raise MissingWeightsError(f"{missing[0]} is missing. Put it in {folder}.")
    advice = f"Put its {' and '.join(REPOSITORY_FILES)} in {folders[-1].absolute()}."
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        raise MissingWeightsError(f"{name} is missing. {advice}")
    directory = cache_folder() / "weights" / name
    for file_name in REPOSITORY_FILES:
        if not _is_file(directory / file_name):
            _download_to_cache(get_repository_file(name, file_name), directory / file_name, name, advice)
    return directory


def weights_digest(path: Path) -> str:
    """Return the SHA-256 of a weights file, or of the weights in a Transformers directory.

    For an OpenVINO IR model, return the SHA-256 of the hex digests of its `.xml` and `.bin` files, concatenated.
    """
    try:
        digests = [file_sha256(file_path) for file_path in _list_model_files(path)]
    except OSError as error:
        raise UserError(f"The weights {error.filename} cannot be read: {error.strerror}.") from error
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def _list_model_files(path: Path) -> list[Path]:
    """Return the files that hold the weights of the model at `path`."""
    if os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises for unreadable parents.
        return [path / "model.safetensors"]
    return [path, path.with_suffix(".bin")] if path.suffix == ".xml" else [path]


def _list_file_names(name: str) -> list[str]:
    """Return the file names that a weights name can have, in lookup order."""
    if name.endswith(SUFFIXES):
        return [name]
    if name.startswith(INTEL_WEIGHTS_PREFIX):
        return [f"{name}.xml"]
    return [f"{name}.pkl"] if name.startswith("densepose") else [f"{name}.pt", f"{name}.pth"]


def _list_search_directories() -> list[Path]:
    return [*_models_folder(), cache_folder() / "weights"]


def _download_to_cache(remote_file: RemoteFile, path: Path, model_name: str, advice: str) -> None:
    try:
        with writing_cache():
            download_file(remote_file, path)
    except DownloadError as error:
        raise MissingWeightsError(
            f"{model_name} is missing, and could not be downloaded from {remote_file.url} ({error}). {advice}"
        ) from error


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises in a folder that this user may not enter.


def _models_folder() -> list[Path]:
    return [Path(folder).expanduser()] if (folder := os.environ.get("REID_MODELS")) else []

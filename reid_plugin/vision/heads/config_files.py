"""Finds the files that make up a detectron2 config, without importing detectron2."""

from pathlib import Path

import yaml

from reid_plugin.config import HeadConfig
from reid_plugin.errors import UserError

ADVICE = "Set config_file to the model's file in a copy of detectron2's projects/DensePose/configs."


def config_files(config: HeadConfig) -> list[Path]:
    """`config_file`, then those that it builds on through `_BASE_`."""
    if not config.config_file:
        raise UserError(f"locator: detectron2 has no config_file. {ADVICE}")
    files = [Path(config.config_file).expanduser()]
    while base := _base(files[-1]):
        path = (files[-1].parent / Path(base).expanduser()).resolve()
        if path in files:
            raise UserError(f"{path} is its own _BASE_. {ADVICE}")
        files.append(path)
    return files


def _base(path: Path) -> str:
    try:
        return str(yaml.safe_load(path.read_bytes()).get("_BASE_", ""))
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}. {ADVICE}") from error
    except (AttributeError, RecursionError, yaml.YAMLError) as error:
        raise UserError(f"{path} is not a detectron2 config in plain YAML. {ADVICE}") from error

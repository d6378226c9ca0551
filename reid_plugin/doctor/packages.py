"""Checks the installed packages. It imports none of them beforehand, so it runs where the other checks cannot."""

import importlib
import re
from collections import defaultdict
from importlib import metadata

from reid_plugin.errors import UserError

TWINS = (
    ("opencv-contrib-python", "opencv-python", "opencv-contrib-python-headless", "opencv-python-headless"),
    ("ultralytics", "ultralytics-opencv-headless"),
)
"""Distributions that write the same files, of which pip knows nothing. The one that can do most comes first."""


def check_packages() -> str:
    families = _families()
    if clashes := [family for family in families if len(family) > 1]:
        raise UserError(_mending(clashes))
    try:
        importlib.import_module("cv2")
    except ImportError as error:
        found = [name for family in families for name in family if name in TWINS[0]]
        removal = f"pip uninstall -y {found[0]} && " if found else ""
        raise UserError(
            f"OpenCV cannot be imported: {error}. Run: {removal}pip install opencv-python-headless"
        ) from error
    versions = [f"{name} {version}" for family in families for name, version in family.items()]
    return ", ".join([f"reid-plugin {metadata.version('reid-plugin')}", *versions])


def is_client() -> bool:
    """Whether this is the install from `client/`, which has `ReID` and lacks what the service needs."""
    return metadata.version("reid-plugin").endswith("+client")


def _families() -> list[dict[str, str]]:
    """The versions of each set of twins, folder by folder: twins in two folders hide each other, and do no damage."""
    folders: dict[str, dict[str, str]] = defaultdict(dict)
    for found in metadata.distributions():
        folders[str(found.locate_file(""))][re.sub(r"[-_.]+", "-", found.name or "").lower()] = found.version
    families = (
        {name: versions[name] for name in twins if name in versions} for twins in TWINS for versions in folders.values()
    )
    return [family for family in families if family]


def _mending(clashes: list[dict[str, str]]) -> str:
    """Uninstalling only one twin would take the other's files along."""
    found = ", and ".join(" beside ".join(family) for family in clashes)
    everything = " ".join(name for family in clashes for name in family)
    kept = " ".join("==".join(next(iter(family.items()))) for family in clashes)
    return (
        f"This environment has {found}. They overwrite each other's files. Remove all of them and put back one of "
        f"each: pip uninstall -y {everything} && pip install --no-deps {kept}"
    )

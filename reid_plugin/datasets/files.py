"""Finds folders and pictures, and passes over what file managers and archivers leave among them."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from reid_plugin.datasets.listing import limited
from reid_plugin.errors import UserError
from reid_plugin.video.images import IMAGE_SUFFIXES

JUNK = re.compile(r"\.|(\$RECYCLE\.BIN|@eaDir|__MACOSX|Thumbs\.db|desktop\.ini|lost\+found)$", re.IGNORECASE)
MAX_NESTING = 3
MAX_BRANCHES = 20
MAX_LIST_BYTES = 100_000_000


def folders_in(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _entries(folder) if entry.is_dir()]


def files_in(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _entries(folder) if not entry.is_dir()]


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def pictures_in(folder: Path) -> list[Path]:
    return list(filter(is_picture, files_in(folder)))


def named_pictures(folder: Path, pattern: str, example: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """At least one picture, each with the match of `pattern` at the start of its name."""
    if not (paths := pictures_in(folder)):
        raise UserError(f"{folder} should have pictures such as {example}, but has {contents(folder)}. Unpack it anew.")
    for path in paths:
        if not (match := re.match(pattern, path.name)):
            raise UserError(f"{path} is not named like {example}. Remove it, or check the data set's name.")
        yield path, match


def folder_with(root: Path, names: Sequence[str], passing_over: Sequence[str] = ()) -> Path:
    """The nearest folder at or below `root` that has all of `names`. Archives wrap a data set in folders."""
    level = [root]
    for _ in range(MAX_NESTING + 1):
        found = [folder for folder in level if all(os.access(folder / name, os.F_OK) for name in names)]
        if len(found) > 1:
            raise UserError(f"{root} holds more than one such data set: {found[0]} and {found[1]}. Give one of them.")
        if found:
            return found[0]
        branches = (folders_in(folder) for folder in level if folder == root or os.access(folder, os.R_OK))
        level = [folder for folders in branches if len(folders) <= MAX_BRANCHES for folder in folders]
        level = [folder for folder in level if folder.name not in passing_over]
    raise UserError(
        f"{root} should have {', '.join(names)}, but has {contents(root)}. "
        "Give the folder of the unpacked data set, and check the data set's name."
    )


def within_limit(file: Path) -> Path:
    """A published set's list of pictures or splits, if it is small enough to read whole."""
    if file.stat().st_size > MAX_LIST_BYTES:
        raise UserError(f"{file} is over the limit of {MAX_LIST_BYTES // 10**6} MB. Unpack the data set anew.")
    return file


def contents(folder: Path) -> str:
    """What is in the folder, for a message."""
    names = [entry.name for entry in _entries(folder)]
    return ", ".join(names[:6]) + (f" and {len(names) - 6:,} more" if names[6:] else "") or "nothing"


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listed:
            entries = limited(folder, (entry for entry in listed if not JUNK.match(entry.name)))
    except NotADirectoryError as error:
        raise UserError(f"{folder} is not a folder. Unpack an archive; the data set of a CSV file is csv.") from error
    except OSError as error:
        raise UserError(f"Cannot read {folder}: {error.strerror}. Check the path.") from error
    return sorted(entries, key=lambda entry: entry.name)

"""Gives a data set's cameras the names that the site knows them by."""

from collections.abc import Sequence

from reid_plugin.config import MAX_NAME_LENGTH
from reid_plugin.errors import UserError
from reid_plugin.outputs.names import listed
from reid_plugin.records import folded_name


def renamed(names: Sequence[str], renamings: Sequence[str]) -> tuple[str, ...]:
    """Each renaming is OLD=NEW. All are made at once, so two cameras can swap names."""
    changes: dict[str, str] = {}
    for renaming in renamings:
        old, new = _parsed(renaming, names)
        if changes.setdefault(old, new) != new:
            raise UserError(f"--camera renames {old!r} twice. Remove one.")
    taken: dict[str, str] = {}
    for old in names:
        new = changes.get(old, old)
        if not new.isprintable() or not 0 < len(new) <= MAX_NAME_LENGTH:
            raise UserError(
                f"{new[:40]!r} cannot name a site's camera. "
                f"Give it 1 to {MAX_NAME_LENGTH} printable characters, in the data or with --camera."
            )
        if (other := taken.setdefault(folded_name(new), old)) != old:
            raise UserError(f"The cameras {other!r} and {old!r} would both be {new!r}. Give each a name of its own.")
    return tuple(changes.get(name, name) for name in names)


def _parsed(renaming: str, names: Sequence[str]) -> tuple[str, str]:
    """Either name may hold an equals sign, so the longest start that is a camera's name counts."""
    if not names:
        raise UserError("The data set names no cameras, so it gets one metric for all. Leave --camera out.")
    known = {folded_name(name): name for name in names}
    for place in reversed([place for place, letter in enumerate(renaming) if letter == "="]):
        if old := known.get(folded_name(renaming[:place].strip())):
            return old, renaming[place + 1 :].strip()
    raise UserError(f"--camera {renaming!r} is not DATASET_NAME=SITE_NAME for one of the cameras {listed(names)}.")

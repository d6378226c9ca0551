"""Names of people, cameras and outfits, as they are typed."""

import re
import unicodedata
from collections.abc import Sequence

TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
WHOLE_NUMBER = re.compile(r"(\d+)[.,]0")


def unified(names: Sequence[str], what: str) -> tuple[list[str], tuple[str, ...]]:
    """Gives one spelling to the ways of typing a name, and a note if there were several."""
    first: dict[str, str] = {}
    spelling = {name: first.setdefault(_key(name), name) for name in sorted(set(names))}
    changed = [f"{name!r} as {kept!r}" for name, kept in spelling.items() if name != kept]
    more = f", and {len(changed) - 3:,} more" if changed[3:] else ""
    note = f"In the {what}, read {', '.join(changed[:3])}{more}. If they differ, give them distinct names."
    return [spelling[name] for name in names], (note,) if changed else ()


def _key(name: str) -> str:
    """Without letter case, extra spaces, typographic or unseen marks, a closing period, or the .0 of a whole number."""
    key = " ".join(unicodedata.normalize("NFKC", name).translate(TYPOGRAPHY).casefold().split())
    key = "".join(filter(str.isprintable, key)).strip().removesuffix(".")
    return number[1] if (number := WHOLE_NUMBER.fullmatch(key)) else key

"""Reads delimited text as people and spreadsheets save it, and names the line of whatever it cannot read."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from reid_plugin.errors import UserError

MAX_BYTES = 500_000_000
MAX_LINE_LENGTH = 1_000_000
MAX_TITLE_LINES = 50
DELIMITERS = ",;\t| "
BATCH_ROWS = 2_000
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
MAYBE_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}")
PLAIN = str.maketrans(",\N{MINUS SIGN}", ".-")
FORMULA = r"(?='*[=+\-@])"

Texts = NDArray[Any]  # of StringDType


def as_text_cell(name: str) -> str:
    """With a quote before what a spreadsheet would run as a formula."""
    return re.sub(f"^{FORMULA}", "'", name)


def from_text_cell(cell: str) -> str:
    return re.sub(f"^'{FORMULA}", "", cell)


@dataclass(frozen=True)
class Table:
    """Columns of text, without surrounding spaces, and the 1-based line of the file that each row came from."""

    path: Path
    delimiter: str
    has_header: bool
    columns: dict[str, Texts]
    lines: NDArray[np.int64]

    def require(self, valid: NDArray[np.bool_], column: str, expected: str) -> None:
        """Refuse the first row that is not `valid`."""
        if not valid.all():
            row = valid.argmin()
            found = self.columns[column][row][:40]
            raise UserError(f"{self.path}, line {self.lines[row]}: {column} is {found!r}; expected {expected}.")

    def numbers(self, *names: str) -> NDArray[np.float64]:
        """Finite numbers, (rows, names), with a decimal point or comma. The columns settle together which it is."""
        decimal = self._decimal_mark(names)
        return np.column_stack([self._parse(name, decimal) for name in names])

    def _decimal_mark(self, names: Sequence[str]) -> str:
        """The mark that some cell proves to be decimal, if any. 1,234 proves nothing: it may be over a thousand."""
        for mark in ",.":
            for cells in map(self.columns.__getitem__, names):
                marked = cells[np.strings.find(cells, mark) >= 0]
                if any(NUMBER.fullmatch(cell) and not MAYBE_THOUSANDS.fullmatch(cell) for cell in marked):
                    return mark
        return "." if self.delimiter in ", " else ""

    def _parse(self, name: str, decimal: str) -> NDArray[np.float64]:
        cells = self.columns[name]
        for mark in sorted({",", "."} - {decimal}):
            expected = "a number with no thousands separator, and one decimal mark throughout the file"
            self.require(np.strings.find(cells, mark) < 0, name, expected)
        try:
            values = cells.astype(np.float64)
        except ValueError:
            values = np.array([float(cell.translate(PLAIN)) if NUMBER.fullmatch(cell) else np.nan for cell in cells])
        self.require(np.isfinite(values), name, "a number")
        return values


def read_table(
    path: Path,
    names: Sequence[str],
    optional: Sequence[str] = (),
    unheaded: Sequence[str] = (),
    max_rows: int = MAX_BYTES,
) -> Table:
    """Read the columns `names`, and those of `optional` that exist, from a UTF-8 file.

    If `unheaded` is given, a file that starts with two numbers has no header, and those are its columns' names.
    """
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a file. Give the path of a CSV file.")
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it, or drop unused columns.")
        with path.open(encoding="utf-8-sig") as file:
            lines = _lines(path, file)
            head = list(islice(lines, MAX_TITLE_LINES + 1))
            layout = _numeric_layout(head, unheaded) or _header_layout(path, head, names, unheaded)
            wanted = [*names, *optional] if layout.header_line else unheaded
            return _read_columns(path, chain(head[layout.header_line :], lines), layout, wanted, max_rows)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise UserError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH + 1), ""), start=1):
        if len(line) > MAX_LINE_LENGTH:
            raise UserError(
                f"{path}, line {number}: over the limit of {MAX_LINE_LENGTH:,} characters. Give a CSV file."
            )
        yield line


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    keys: list[str]
    header_line: int  # 0 for no header


def _key(name: str) -> str:
    """`Live Identity` and `live_identity` are one column."""
    return re.sub(r"[\W_]", "", name).casefold()


def _split(line: str, delimiter: str) -> list[str]:
    """The cells of one line, less the empty ones at its end."""
    line = line[: csv.field_size_limit()].rstrip().rstrip(delimiter)
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _numeric_layout(head: list[str], names: Sequence[str]) -> _Layout | None:
    first = next((line for line in head if _key(line)), "")
    for delimiter in sorted(DELIMITERS, key=lambda delimiter: delimiter in ", "):
        cells = _split(first, delimiter)
        if names and len(cells) > 2 and all(map(NUMBER.fullmatch, cells[:2])):
            return _Layout(delimiter, [*map(_key, names), *[""] * len(cells)][: len(cells)], header_line=0)
    return None


def _header_layout(path: Path, head: list[str], names: Sequence[str], unheaded: Sequence[str]) -> _Layout:
    """The first line, under any delimiter, that has the most of `names`."""
    if not any(map(str.strip, head)):
        raise UserError(f"{path} is empty. It needs at least the header {','.join(names)}.")
    layouts = (
        _Layout(delimiter, [_key(cell) for cell in _split(line, delimiter)], number)
        for number, line in enumerate(head, start=1)
        for delimiter in DELIMITERS
    )
    layout = max(layouts, key=lambda layout: sum(_key(name) in layout.keys for name in names))
    if missing := [name for name in names if _key(name) not in layout.keys]:
        raise UserError(
            f"{path}, line {layout.header_line}: no column {', '.join(missing)} in "
            f"{head[layout.header_line - 1].strip()[:120]!r}. "
            f"The header must name {', '.join(names)}, and have at most {MAX_TITLE_LINES} lines above it."
            + (" A file of numbers with no header must have nothing above its first row." if unheaded else "")
        )
    return layout


def _read_columns(path: Path, lines: Iterable[str], layout: _Layout, wanted: Sequence[str], max_rows: int) -> Table:
    places = {name: layout.keys.index(_key(name)) for name in wanted if _key(name) in layout.keys}
    if twice := [name for name in places if layout.keys.count(_key(name)) > 1]:
        raise UserError(f"{path}, line {layout.header_line}: two columns are named {twice[0]}. Rename or remove one.")
    rows = _rows(path, lines, layout)
    numbers: list[int] = []
    parts: dict[str, list[Texts]] = {name: [np.array([], StringDType())] for name in places}
    # As Python strings, a whole file would take several times the memory.
    while batch := list(islice(rows, BATCH_ROWS)):
        numbers += [number for number, _ in batch]
        if len(numbers) > max_rows:
            raise UserError(f"{path} is over the limit of {max_rows:,} rows. Use a part of it.")
        for name, place in places.items():
            parts[name].append(np.array([cells[place].strip() for _, cells in batch], StringDType()))
    columns = {name: np.concatenate(parts.pop(name)) for name in places}
    return Table(path, layout.delimiter, layout.header_line > 0, columns, np.array(numbers, np.int64))


def _rows(path: Path, lines: Iterable[str], layout: _Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line that it starts on."""
    reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    width, line = len(layout.keys), layout.header_line + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                if len(cells) != width and (len(cells) < width or any(map(str.strip, cells[width:]))):
                    raise UserError(
                        f"{path}, line {line}: expected {width} cells, found {len(cells)}. "
                        f"Complete or remove the row, and quote any cell that holds {layout.delimiter!r}."
                    )
                yield line, cells
            line = layout.header_line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}. Look for a quote that is not closed.") from error

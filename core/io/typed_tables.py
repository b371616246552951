"""A small table with a line of titles, as people type it or save it from a spreadsheet."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from .delimited import NUMBER, Layout, metres_in, name_and_unit, open_text, split
from .tiles import require_file
from .units import metres_per

#: A last row that begins with one of these words sums up the others.
_SUMMING = {"total", "totals", "sum", "mean", "average", "summe", "mittel"}
_NO_VALUE = {"", "-", "nan", "na", "n/a", "#n/a"}
#: A point or a comma parts thousands only where the other mark follows, or where it is repeated.
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_REMARK = re.compile(r"#(?!\d)|```")


@dataclass(frozen=True)
class Table:
    """Rows keep their line numbers."""

    file: str
    layout: Layout
    rows: list[tuple[int, list[str]]]

    @classmethod
    def of(cls, path: Path, known: Collection[str], example: str, fewest: int = 2) -> Table:
        """The line of titles is the one that has most of the `known` ones, and the `fewest` at least."""
        require_file(path)
        layout = Layout.of(path, known, fewest=fewest)
        if not layout.titles:
            raise SplineDeformError(
                f"{path.name} needs a line of column titles, such as: {example}. Save it as UTF-8 text."
            )
        rows, count = _rows(path, layout), len(layout.titles)
        if long := [number for number, row in rows if any(row[count:])]:
            raise SplineDeformError(
                f"{path.name}, line {long[0]}, has more fields than there are titles. Are commas also its "
                f"decimal marks?"
            )
        rows = [(number, row + [""] * count) for number, row in rows]
        if rows and _holds_units(rows[0][1]):
            titles = (_with_unit(title, unit) for title, unit in zip(layout.titles, rows[0][1]))
            layout, rows = replace(layout, titles=tuple(titles)), rows[1:]
        if rows and rows[-1][1][0].lower().rstrip(":") in _SUMMING:
            rows.pop()
        if not rows:
            raise SplineDeformError(f"{path.name} has titles but no rows.")
        return cls(path.name, layout, rows)

    def column(self, names: tuple[str, ...]) -> int | None:
        return self.layout.column(*names)

    def texts(self, column: int) -> list[str]:
        return [row[column] for _, row in self.rows]

    def numbers(self, column: int, unit: float, *, blanks: bool = False) -> Array:
        """In metres; `unit` applies unless the title names one. If there may be `blanks`, they are NaN."""
        return self.plain_numbers(column, blanks=blanks) * metres_in(self.layout.titles[column], self.file, unit)

    def has_numbers(self, column: int) -> bool:
        """Whether any of its fields begins with one."""
        return any(re.match(r"\W?\d", each) for each in self.texts(column))

    def plain_numbers(self, column: int, *, blanks: bool = False) -> Array:
        """As they are written, in whatever unit."""
        values = [_number(row[column]) for _, row in self.rows]
        for value, (number, row) in zip(values, self.rows):
            if not (math.isfinite(value) or (blanks and row[column].lower() in _NO_VALUE)):
                title = name_and_unit(self.layout.titles[column])[0]
                raise SplineDeformError(
                    f"{self.file}, line {number}: {row[column]!r} under '{title}' is not a plain number."
                )
        return np.array(values)

    def lengths(self, column: int) -> Array:
        """Small lengths, which could as well be millimetres as metres, so the title must say."""
        title, unit = name_and_unit(self.layout.titles[column])
        if not unit:
            raise SplineDeformError(f"{self.file}: the column '{title}' has no unit. Title it {title}_mm or {title}_m.")
        return self.numbers(column, 1, blanks=True)


def _rows(path: Path, layout: Layout) -> list[tuple[int, list[str]]]:
    """Those below the titles, without remarks, empty rows and the titles of further pages. #3 is a name."""
    with open_text(path) as stream:
        lines = [each.replace("\0", "").replace("\x1a", "").strip(" \r\n") for each in stream]
    titles = split(lines[layout.skipped - 1], layout.delimiter)
    data = ("\n" if _REMARK.match(each) else f"{each}\n" for each in [*lines[layout.skipped :], ""])
    reader = csv.reader(data, delimiter=layout.delimiter, skipinitialspace=True)
    try:
        rows = [(layout.skipped + reader.line_num, [" ".join(each.split()) for each in row]) for row in reader]
    except csv.Error:
        rows = []
    if not rows or rows[-1][1]:  # the empty line at the end has become a part of a field
        raise SplineDeformError(f"{path.name} is not a table, or has a quotation mark that is not closed.")
    return [(number, row) for number, row in rows if any(row) and row != titles]


def _holds_units(row: list[str]) -> bool:
    return not any(map(NUMBER.fullmatch, row)) and (any(map(metres_per, row)) or set(row) <= _NO_VALUE)


def _with_unit(title: str, unit: str) -> str:
    """A title with the unit that stands below it, unless it has its own."""
    return (
        f"{title}({''.join(filter(str.isalnum, unit))})" if metres_per(unit) and not name_and_unit(title)[1] else title
    )


def _number(text: str) -> float:
    """NaN for what is none."""
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    if not NUMBER.fullmatch(text) and (grouped := _THOUSANDS.fullmatch(text)):
        text = text.replace(grouped[1], "")
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else math.nan

"""Delimited text as survey software and spreadsheets write it: its separator, titles and units."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from ..base.errors import SplineDeformError
from .units import UNITS, metres_per

#: In the order in which they are tried. A comma comes last, since beside any other it is a decimal mark.
DELIMITERS = (";", "\t", "|", " ", ",")
SAMPLE_LINES = 200
NUMBER = re.compile(r"[-+]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?|nan", re.IGNORECASE)


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")


@dataclass(frozen=True)
class Layout:
    """How a table is written: its delimiter, its column titles if it has any, and the lines before the data."""

    delimiter: str
    titles: tuple[str, ...]
    skipped: int
    first_rows: tuple[tuple[str, ...], ...]

    @classmethod
    def of(cls, path: Path, known: Collection[str], numbers: int = 0, fewest: int = 2) -> Layout:
        """Read the layout from the first lines. The titles are the line that has most of the `known` names, and
        the `fewest` at least.

        With `numbers`, the data are the lines that have at least so many numbers, and titles are optional.
        Without, the data are all that follows the titles, with the same delimiter.
        """
        with open_text(path) as stream:
            lines = [stream.readline(10_000) for _ in range(SAMPLE_LINES)]

        def count_known(row: list[str]) -> int:
            return sum(name_and_unit(each)[0] in known for each in row)

        def titles_above(end: int, delimiters: tuple[str, ...]) -> tuple[int, str, list[str]]:
            rows = ((at, each, split(title_line(lines[at]), each)) for at in range(end)[::-1] for each in delimiters)
            best = max(rows, key=lambda row: (count_known(row[2]), 0 if numbers else -row[0]), default=(0, "", []))
            return best if count_known(best[2]) >= fewest else (0, "", [])

        if not numbers:
            at, delimiter, titles = titles_above(len(lines), DELIMITERS[::-1])
            return cls(delimiter, tuple(titles), at + 1, ())

        def data_lines(delimiter: str) -> list[int]:
            rows = (split(line, delimiter) for line in lines)
            return [at for at, row in enumerate(rows) if sum(bool(NUMBER.fullmatch(each)) for each in row) >= numbers]

        def numbers_in_data(delimiter: str) -> tuple[int, int]:
            found = data_lines(delimiter)
            return len(found), sum(
                bool(NUMBER.fullmatch(each)) for at in found[-1:] for each in split(lines[at], delimiter)
            )

        delimiter = max(DELIMITERS, key=numbers_in_data)
        rows = {at: split(lines[at], delimiter) for at in data_lines(delimiter)}
        if not rows:
            raise SplineDeformError(
                f"{path.name} has no rows of {numbers} or more numbers. It must be plain UTF-8 or ASCII text."
            )
        # A title may hold numbers too, but not in the columns that the data do.
        forms = {at: tuple(bool(NUMBER.fullmatch(each)) for each in row[:4]) for at, row in rows.items()}
        usual = max(set(forms.values()), key=list(forms.values()).count)
        first = next(at for at, form in forms.items() if form == usual or count_known(split(lines[at - 1], delimiter)))
        titles = titles_above(first, (delimiter, *DELIMITERS))[2]
        return cls(delimiter, tuple(titles), first, tuple(tuple(row) for at, row in rows.items() if at >= first))

    def column(self, *names: str) -> int | None:
        """The first column with one of these names, apart from case and a unit."""
        return next(
            (at for name in names for at, title in enumerate(self.titles) if name_and_unit(title)[0] == name), None
        )


def title_line(line: str) -> str:
    """A line of titles without the spaces that do not separate them, as in 'Point ID  X (US ft)'."""
    line = re.sub(r" *[(\[]([^)\]]*)[)\]]", lambda unit: f"({''.join(filter(str.isalnum, unit[1]))})", line)
    return re.sub(r"(?i)\b(point|pt) (?=(id|no|name|number)\b)", "point_", line).lstrip("/#% ")


def metres_in(title: str, name: str, grid: float) -> float:
    """Metres in the unit that a column's title names, or else in that of the `grid`, whose sign they keep."""
    unit = name_and_unit(title)[1]
    if not (metres := metres_per(unit, grid) if unit else grid):
        raise SplineDeformError(f"{name}: the unit of the column {title!r} is not known. Use m, cm, mm, ft or US ft.")
    return math.copysign(metres, grid)


def split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\0", "?").strip() if delimiter == " " else line.replace("\0", "?").strip("\r\n")
    return [each.strip() for each in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def name_and_unit(title: str) -> tuple[str, str]:
    words = re.findall(r"[^\W_]+", title.lower())
    words = [each for each in words if each not in ("coord", "coordinate", "point", "scalar")] or words
    unit = words.pop() if len(words) > 1 and (words[-1] in UNITS or title.endswith(")")) else ""
    return " ".join(words), unit

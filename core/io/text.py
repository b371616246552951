"""Delimited text as survey software and spreadsheets write it, and point clouds in it."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from ..arrays import Array
from ..cloud import Reference
from ..errors import SplineDeformError
from .reader import Chunk, Reader, rounding_steps

#: In the order in which they are tried. A comma comes last, since beside any other it is a decimal mark.
DELIMITERS = (";", "\t", "|", " ", ",")
SAMPLE_LINES = 200
CHUNK_LINES = 200_000
AXIS_NAMES = (
    ("x", "e", "east", "easting", "rechtswert", "ost"),
    ("y", "n", "north", "northing", "hochwert", "nord"),
    ("z", "h", "height", "elevation", "elev", "level", "altitude", "rl", "höhe", "hoehe", "h he"),
)
DEGREE_NAMES = ("lon", "long", "longitude", "lat", "latitude")
UNITS = {
    **dict.fromkeys(("m", "metre", "metres", "meter", "meters"), 1.0),
    **dict.fromkeys(("ft", "feet", "foot"), 0.3048),
    **dict.fromkeys(("usft", "ftus", "usfeet", "ussurveyfeet", "ussurveyfoot", "surveyfeet", "sft"), 1200 / 3937),
    "cm": 0.01,
    "mm": 0.001,
}
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|nan", re.IGNORECASE)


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
    def of(cls, path: Path, numbers: int) -> Layout:
        """The layout in which most of the first lines have at least this many numbers."""
        with open_text(path) as stream:
            lines = [stream.readline(10_000) for _ in range(SAMPLE_LINES)]

        def data_lines(delimiter: str) -> list[int]:
            rows = (split(line, delimiter) for line in lines)
            return [at for at, row in enumerate(rows) if sum(bool(_NUMBER.fullmatch(each)) for each in row) >= numbers]

        delimiter = max(DELIMITERS, key=lambda each: len(data_lines(each)))
        rows = {at: split(lines[at], delimiter) for at in data_lines(delimiter)}
        if not rows:
            raise SplineDeformError(
                f"{path.name} has no rows of {numbers} or more numbers. It must be plain UTF-8 or ASCII text."
            )
        # A title may hold numbers too, but not in the columns that the data do.
        forms = {at: tuple(bool(_NUMBER.fullmatch(each)) for each in row[:4]) for at, row in rows.items()}
        usual = max(set(forms.values()), key=list(forms.values()).count)
        first = next(
            at for at, form in forms.items() if form == usual or any(map(_column_kind, split(lines[at - 1], delimiter)))
        )
        above = [title_line(line) for line in reversed(lines[:first])]
        headers = (split(line, each) for line in above for each in (delimiter, *DELIMITERS))
        titles = next((row for row in headers if sum(_column_kind(each) is not None for each in row) >= 2), [])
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


def metres_in(title: str, name: str) -> float | None:
    """Metres per unit, if a column's title names one."""
    unit = name_and_unit(title)[1]
    if unit and unit not in UNITS:
        raise SplineDeformError(f"{name}: the unit of the column {title!r} is not known. Use m, cm, mm, ft or US ft.")
    return UNITS.get(unit)


def split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\0", "?").strip() if delimiter == " " else line.replace("\0", "?").strip("\r\n")
    return [each.strip() for each in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def name_and_unit(title: str) -> tuple[str, str]:
    words = re.findall(r"[^\W_]+", title.lower())
    words = [each for each in words if each not in ("coord", "coordinate", "point", "scalar")] or words
    unit = words.pop() if len(words) > 1 and (words[-1] in UNITS or title.endswith(")")) else ""
    return " ".join(words), unit


def _column_kind(title: str) -> str | None:
    name = name_and_unit(title)[0]
    return name if name in DEGREE_NAMES or any(name in names for names in AXIS_NAMES) else None


def open_text_cloud(path: Path, stated: Reference | None) -> Reader:
    """Columns are found by their titles; without titles, x, y and z come first."""
    layout = Layout.of(path, 3)
    columns = _coordinate_columns(layout, path.name)
    reference = stated or Reference()
    units = [metres_in(layout.titles[each], path.name) if layout.titles else None for each in columns]
    scale = np.array([(named or unit) / unit for named, unit in zip(units, reference.units)])
    classes = layout.column("classification", "class")
    if classes is not None and not all(_has_numbers(row, [classes]) for row in layout.first_rows):
        classes = None  # words, not LAS codes
    wanted = columns if classes is None else [*columns, classes]

    def tables() -> Iterator[tuple[Array, float]]:
        with open_text(path) as stream:
            lines, size = enumerate(stream, 1), path.stat().st_size
            for _ in itertools.islice(lines, layout.skipped):
                pass
            while batch := list(itertools.islice(lines, CHUNK_LINES)):
                yield _parsed(batch, layout, wanted, path), stream.buffer.tell() / size

    def chunks() -> Iterator[Chunk]:
        for table, done in tables():
            table = table[:, np.isfinite(table).all(axis=0)]
            yield table[:3] * scale[:, None], None if classes is None else table[3].astype(np.uint8), done

    sample = np.array(
        [
            [float(row[at].replace(",", ".")) for at in columns]
            for row in layout.first_rows
            if _has_numbers(row, columns)
        ]
    )
    return Reader(chunks(), reference, rounding_steps(sample.reshape(-1, 3).T) * scale)


def _has_numbers(row: tuple[str, ...] | list[str], columns: list[int]) -> bool:
    return all(at < len(row) and _NUMBER.fullmatch(row[at]) for at in columns)


def _coordinate_columns(layout: Layout, name: str) -> list[int]:
    named, rows = [layout.column(*names) for names in AXIS_NAMES], layout.first_rows
    remedy = "Give it a first line with one title for each column, such as: id x y z"
    fields, titles = len(rows[-1]), sum(map(bool, layout.titles))
    # Whole numbers before three decimals are a point's number; so is anything that is no number at all.
    numbered = all(row[0].isdecimal() for row in rows) and all(
        any(not row[at].isdecimal() for row in rows if len(row) > at) for at in (1, 2, 3)
    )
    numbered |= not _has_numbers(rows[-1], [0])
    if None not in named:
        if titles > fields or (titles < fields and numbered and 0 in named):
            raise SplineDeformError(f"{name} has {titles} titles over {fields} columns. {remedy}")
        return [each for each in named if each is not None]
    if layout.column(*DEGREE_NAMES) is not None:
        raise SplineDeformError(f"{name} is in degrees. Project it to a system in metres or feet first.")
    if layout.titles:
        raise SplineDeformError(
            f"{name} has no column titled {AXIS_NAMES[named.index(None)][0]}. Title the coordinates x, y and z."
        )
    if numbered or not _has_numbers(rows[-1], [0, 1, 2]):
        raise SplineDeformError(
            f"{name} seems to begin each line with a point name, so its columns are ambiguous. {remedy}"
        )
    if (
        layout.delimiter == ","
        and len(rows[-1]) >= 6
        and all(re.fullmatch(r"-?\d+", each) for row in rows for each in row[:6])
    ):
        raise SplineDeformError(
            f"{name} seems to use commas both between columns and as decimal marks. Export it with another separator."
        )
    return [0, 1, 2]


def _parsed(batch: list[tuple[int, str]], layout: Layout, columns: list[int], path: Path) -> Array:
    """The wanted columns as rows. Blank lines, comments and the point counts of a PTS file are no data."""
    blank = f'{layout.delimiter} \t\r\n"\x1a'
    counts = path.suffix.lower() == ".pts"
    batch = [
        (at, line)
        for at, line in batch
        if (text := line.strip(blank)) and text[0] not in "#/" and not (counts and text.isdecimal())
    ]
    if not batch:
        return np.zeros((len(columns), 0))
    try:
        if layout.delimiter == "," and '"' in batch[0][1]:
            lines = (";".join(split(line, ",")).replace(",", ".") for _, line in batch)
            return np.loadtxt(lines, delimiter=";", usecols=columns, ndmin=2, comments=None).T
        lines = (line if layout.delimiter == "," else line.replace(",", ".") for _, line in batch)
        delimiter = None if layout.delimiter == " " else layout.delimiter
        return np.loadtxt(lines, delimiter=delimiter, usecols=columns, ndmin=2, comments=None, quotechar='"').T
    except ValueError as error:
        at, line = next(
            ((at, line) for at, line in batch if not _has_numbers(split(line, layout.delimiter), columns)), batch[0]
        )
        raise SplineDeformError(
            f"{path.name}, line {at}: {line.strip()[:60]!r} lacks a plain number for x, y, z or the class."
        ) from error

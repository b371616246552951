"""Monitoring points and their readings, from CSV files."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import NAME_TITLES, SITE_WKT, UNROLLED_WKT, Places
from ..monitoring.points import Readings
from .dates import parse_date
from .delimited import Layout, metres_in, name_and_unit, open_text, split
from .text import AXIS_NAMES
from .tiles import require_file

TABLE_SUFFIXES = (".csv", ".txt", ".tsv")
CHANGE_TITLES = ("change", "deformation", "displacement", "movement", "reading", "value")
DATE_TITLES = ("date", "time", "datetime", "epoch", "datum")
SIGMA_TITLES = ("sigma", "sd", "std")
SHIFT_TITLES = (("dx", "de"), ("dy", "dn"), ("dz", "dh"))
_KNOWN = {
    *NAME_TITLES,
    *CHANGE_TITLES,
    *DATE_TITLES,
    *SIGMA_TITLES,
    "u",
    "v",
    *(each for names in SHIFT_TITLES for each in names),
    *(each for names in AXIS_NAMES for each in names),
}


@dataclass(frozen=True)
class _Table:
    """A small table with a line of titles. Rows keep their line numbers."""

    file: str
    layout: Layout
    rows: list[tuple[int, list[str]]]

    @classmethod
    def of(cls, path: Path, example: str) -> _Table:
        require_file(path)
        layout = Layout.of(path, _KNOWN)
        if not layout.titles:
            raise SplineDeformError(
                f"{path.name} needs a line of column titles, such as: {example}. Save it as UTF-8 text."
            )
        with open_text(path) as stream:
            lines = list(stream)
        header, delimiter, at = layout.titles, layout.delimiter, layout.skipped - 1
        rows = [
            (number, split(line, delimiter))
            for number, line in enumerate(lines[at + 1 :], at + 2)
            if not line.startswith("#")
        ]
        rows = [
            (number, row)
            for number, row in rows
            if any(each.strip("\x1a") for each in row) and row != split(lines[at], delimiter)
        ]
        if long := [number for number, row in rows if any(row[len(header) :])]:
            raise SplineDeformError(
                f"{path.name}, line {long[0]}, has more fields than there are titles. Are commas also its "
                f"decimal marks?"
            )
        if not rows:
            raise SplineDeformError(f"{path.name} has titles but no rows.")
        return cls(path.name, layout, [(number, row + [""] * len(header)) for number, row in rows])

    def column(self, names: tuple[str, ...]) -> int | None:
        return self.layout.column(*names)

    def texts(self, column: int) -> list[str]:
        return [row[column] for _, row in self.rows]

    def numbers(self, column: int, unit: float, *, blanks: bool = False) -> Array:
        """In metres; `unit` applies unless the title names one."""
        values = []
        for number, row in self.rows:
            try:
                values.append(float((row[column] or "nan").replace(",", ".").replace("\u2212", "-")))
            except ValueError:
                values.append(math.inf)
            if math.isinf(values[-1]) or (math.isnan(values[-1]) and not blanks):
                title = name_and_unit(self.layout.titles[column])[0]
                raise SplineDeformError(
                    f"{self.file}, line {number}: {row[column]!r} under '{title}' is not a plain number."
                )
        return np.array(values) * metres_in(self.layout.titles[column], self.file, unit)

    def lengths(self, column: int) -> Array:
        """Small lengths, which could as well be millimetres as metres, so the title must say."""
        title, unit = name_and_unit(self.layout.titles[column])
        if not unit:
            raise SplineDeformError(f"{self.file}: the column '{title}' has no unit. Title it {title}_mm or {title}_m.")
        return self.numbers(column, 1, blanks=True)


def read_marks(path: Path, units: Array) -> Places:
    """Points with the columns x, y and perhaps z in the clouds' `units`, or u and v on the unrolled map."""
    table = _Table.of(path, "name,x,y,z")
    title, columns, wkt = table.column(NAME_TITLES), [table.column(each) for each in AXIS_NAMES], SITE_WKT
    if None in columns[:2]:
        columns, wkt, units = [table.column((each,)) for each in "uv"], UNROLLED_WKT, np.ones(2)
    if None in columns[:2]:
        raise SplineDeformError(f"{path.name} needs the columns x and y (and z on a wall), or u and v.")
    coordinates = np.column_stack(
        [table.numbers(at, unit) / unit for at, unit in zip(columns, units) if at is not None]
    )
    names = [str(k + 1) for k in range(len(coordinates))] if title is None else table.texts(title)
    return Places(names, list(coordinates[:, None]), wkt)


def read_readings(path: Path, units: Array) -> Readings:
    """Rows of a name, a date, and a change along the normal, changes in x, y and z, a height, or x, y and z."""
    table = _Table.of(path, "name,date,change_mm")
    title, when, sigma = (table.column(each) for each in (NAME_TITLES, DATE_TITLES, SIGMA_TITLES))
    change, clock = table.column(CHANGE_TITLES), table.column(("time",))
    shifts, axes = ([table.column(each) for each in titles] for titles in (SHIFT_TITLES, AXIS_NAMES))
    relative = change is not None or shifts != [None] * 3
    if title is None or (not relative and axes[2] is None):
        raise SplineDeformError(
            f"{path.name} needs a column 'name', and one of: change_mm; dx_mm, dy_mm, dz_mm; height; x, y, z."
        )
    values = np.zeros((len(table.rows), 4))
    if change is not None:
        values[:, 3] = table.lengths(change)
    else:
        for axis, (at, unit) in enumerate(zip(shifts if relative else axes, units)):
            if at is not None:
                values[:, axis] = table.lengths(at) if relative else table.numbers(at, unit, blanks=True)
    given = (
        [] if change is not None else [axis for axis, at in enumerate(shifts if relative else axes) if at is not None]
    )
    times = [""] * len(values) if clock is None or clock == when else table.texts(clock)
    try:
        dates = None if when is None else [parse_date(f"{day} {time}") for day, time in zip(table.texts(when), times)]
    except SplineDeformError as error:
        raise SplineDeformError(f"{path.name}: {error}") from None
    sigmas = np.zeros(len(values)) if sigma is None else np.nan_to_num(table.lengths(sigma))
    return Readings(path.name, table.texts(title), dates, values, sigmas, not relative, given)

"""Monitoring points and their readings, from CSV files."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.dates import parse_dates
from ..base.errors import SplineDeformError
from ..base.geodata import NAME_TITLES, SITE_WKT, UNROLLED_WKT, Places
from ..monitoring.points import Readings
from .text import AXIS_NAMES
from .typed_tables import Table

TABLE_SUFFIXES = (".csv", ".txt", ".tsv")
CHANGE_TITLES = ("change", "deformation", "displacement", "movement", "reading", "value")
DATE_TITLES = ("date", "time", "datetime", "epoch", "datum", "date time", "timestamp", "survey date", "scan date")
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


def read_marks(path: Path, units: Array) -> Places:
    """Points with the columns x, y and perhaps z in the clouds' `units`, or u and v on the unrolled map."""
    table = Table.of(path, _KNOWN, "name,x,y,z")
    title, columns, wkt = table.column(NAME_TITLES), [table.column(each) for each in AXIS_NAMES], SITE_WKT
    if None in columns[:2]:
        columns, wkt, units = [table.column((each,)) for each in "uv"], UNROLLED_WKT, np.ones(2)
    if None in columns[:2]:
        raise SplineDeformError(f"{path.name} needs the columns x and y (and z on a wall), or u and v.")
    coordinates = np.column_stack(
        [table.numbers(at, unit) / unit for at, unit in zip(columns, units) if at is not None]
    )
    names = [""] * len(coordinates) if title is None else table.texts(title)
    return Places([name or str(k) for k, name in enumerate(names, 1)], list(coordinates[:, None]), wkt)


def read_readings(path: Path, units: Array) -> Readings:
    """Rows of a name, a date, and a change along the normal, changes in x, y and z, a height, or x, y and z."""
    table = Table.of(path, _KNOWN, "name,date,change_mm")
    title, change, sigma = (table.column(each) for each in (NAME_TITLES, CHANGE_TITLES, SIGMA_TITLES))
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
    sigmas = np.zeros(len(values)) if sigma is None else np.nan_to_num(table.lengths(sigma))
    return Readings(path.name, table.texts(title), dates_of(table), values, sigmas, not relative, given)


def dates_of(table: Table) -> list[datetime] | None:
    """The date of each row, if the table has them. The time of day may have a column of its own."""
    when, clock = table.column(DATE_TITLES), table.column(("time",))
    if when is None:
        return None
    times = [""] * len(table.rows) if clock is None or clock == when else table.texts(clock)
    try:
        return parse_dates([f"{day} {time}" for day, time in zip(table.texts(when), times)])
    except SplineDeformError as error:
        raise SplineDeformError(f"{table.file}: {error}") from None

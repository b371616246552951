"""The loads at the epochs of a series, from a CSV file: a water level, a temperature, a test load."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time
from pathlib import Path

import numpy as np

from ..base.errors import SplineDeformError
from ..monitoring.record import date_label
from .delimited import name_and_unit
from .readings import DATE_TITLES, dates_of
from .typed_tables import Table

MOST_LOADS = 8
#: Columns with these titles count or describe the rows.
_LABELS = {"", "no", "nr", "id", "index", "number", "row", "stage", "step", "scan", "survey", "file", "name", "year"}
_LABELS |= {"remark", "remarks", "note", "notes", "comment", "comments", "description", "unnamed 0", *DATE_TITLES}

#: For each load's name, its value at each epoch, by the label of its date.
Loads = dict[str, dict[str, float]]


def read_loads(path: Path | None, dates: Sequence[datetime], kept: Loads | None) -> Loads:
    """Each load at each date. A date that the file lacks may have been `kept` from an earlier run."""
    loads = {name: dict(values) for name, values in (kept or {}).items()}
    if path:
        loads = {name: loads.get(name, {}) | values for name, values in _read(path, dates).items()}
    for name, values in loads.items():
        if missing := [each for each in map(date_label, dates) if each not in values]:
            more = f", nor for {len(missing) - 3} more" * (len(missing) > 3)
            source, advice = (path.name, "Add a row") if path else ("The series", "Give --loads a file with a row")
            raise SplineDeformError(
                f"{source} has no '{name}' for {', '.join(missing[:3])}{more}. {advice} for the day of each scan."
            )
    return {name: {each: values[each] for each in map(date_label, dates)} for name, values in loads.items()}


def _read(path: Path, dates: Sequence[datetime]) -> Loads:
    table = Table.of(path, DATE_TITLES, "date,water level", fewest=1)
    titles = table.layout.titles
    columns = [at for at, each in enumerate(titles) if name_and_unit(each)[0] not in _LABELS and table.has_numbers(at)]
    if not 0 < len(columns) <= MOST_LOADS:
        raise SplineDeformError(
            f"{path.name} needs from 1 to {MOST_LOADS} columns of numbers beside the date, and has {len(columns)}."
        )
    names = [" ".join(titles[at].replace("(", " (").split()) for at in columns]
    if len(set(names)) < len(names):
        raise SplineDeformError(f"{path.name} has two columns named '{max(names, key=names.count)}'.")
    scanned = {each.date() for each in dates}
    rows = [(when, row) for when, row in zip(dates_of(table) or [], table.rows) if when.date() in scanned]
    times, table, loads = [when for when, _ in rows], replace(table, rows=[row for _, row in rows]), {}
    for name, at in zip(names, columns):
        days: dict[date, dict[datetime, set[float]]] = defaultdict(lambda: defaultdict(set))
        for when, value in zip(times, table.plain_numbers(at, blanks=True).tolist()):
            if np.isfinite(value):
                days[when.date()][when].add(value)
        loads[name] = {
            date_label(each): _value(days[each.date()], each, dates, f"{path.name} has", name)
            for each in dates
            if each.date() in days
        }
    return loads


def _value(day: dict[datetime, set[float]], epoch: datetime, dates: Sequence[datetime], start: str, name: str) -> float:
    """The reading of that day that is nearest in time. An epoch without a time of day takes the day's mean."""
    others = [each for each in dates if each.date() == epoch.date() and each != epoch]
    whole_day = epoch.time() == time() and not others
    chosen = list(day) if whole_day else [min(day, key=lambda each: abs(each - epoch))]
    if twice := [each for each in chosen if len(day[each]) > 1]:
        raise SplineDeformError(
            f"{start} more than one '{name}' for {date_label(twice[0])}. Add the time of day, or keep one row."
        )
    if any(abs(chosen[0] - each) < abs(chosen[0] - epoch) for each in others) and len(day) <= len(others):
        raise SplineDeformError(
            f"{start} no '{name}' for {date_label(epoch)}. Scans of one day each need a row with their time of day."
        )
    return float(np.mean([next(iter(day[each])) for each in chosen]))

"""Between tables of arrays and the typed rows of a summary."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from ..base.arrays import Array

Row = TypeVar("Row", bound=Mapping[str, object])
Value = TypeVar("Value")


def records(table: Mapping[str, Array], kind: type[Row]) -> list[Row]:
    """Rows of plain values, with None for a missing number. Only a test can check that they are of this `kind`."""
    rows = zip(*(each.tolist() for each in table.values()))
    return [
        kind(**{name: None if isinstance(x, float) and math.isnan(x) else x for name, x in zip(table, row)})
        for row in rows
    ]


def columns(rows: Sequence[Mapping[str, object]]) -> dict[str, Array]:
    """The reverse of `records`, without the entries that are lists or groups. A missing text is empty."""
    table = {key: [row.get(key) for row in rows] for key in dict.fromkeys(key for row in rows for key in row)}
    texts = {key for key, values in table.items() if any(isinstance(each, str) for each in values)}
    return {
        key: np.array([each or "" for each in values], dtype=str)
        if key in texts
        else np.array(values, dtype=int if all(type(each) is int for each in values) else float)
        for key, values in table.items()
        if not any(isinstance(each, (list, dict)) for each in values)
    }


def part(whole: Row, kind: type[Row]) -> Row:
    """The entries that a smaller `kind` of row has, in the order of that."""
    return kind(**{key: whole[key] for key in kind.__annotations__ if key in whole})


def known(value: Value | None) -> Value:
    """A figure that is never None where it is read, such as the error bar of a peak that was found."""
    if value is None:
        raise ValueError("A figure that must be there is missing from the summary.")
    return value

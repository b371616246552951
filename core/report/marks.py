"""The rows of a summary as numbered marks on a map."""

from __future__ import annotations

import math
from typing import Union

from ..schema.account import AccountFigures
from ..schema.annexes import PointRow
from ..schema.findings import Place, Position
from ..schema.series import EventRow
from ..schema.tracking import BodyRow

#: A row that can be marked on the map of its sheet.
OnSheet = Union[Place, BodyRow, EventRow]


def on_map(row: OnSheet | PointRow, in_plan: bool) -> list[float]:
    """Where a row lies on its sheet's map, which is in plan or unrolled."""
    return [math.nan if each is None else each for each in ((row["x"], row["y"]) if in_plan else (row["u"], row["v"]))]


def missing_marks(summary: AccountFigures) -> list[tuple[str, Position]]:
    return [(f"M{each['patch']}", each) for each in summary["missing"][:4]]
